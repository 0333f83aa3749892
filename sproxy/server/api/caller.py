"""What one token may do and see. It knows nothing of HTTP, and its methods block."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sproxy.config.arguments import parse_words
from sproxy.core.errors import SproxyError, UsageError
from sproxy.core.results import Result
from sproxy.jobs.checking import read_call
from sproxy.jobs.history.reading import History, NoSuchJob
from sproxy.jobs.redaction import as_asked, masked
from sproxy.jobs.request import Delivery
from sproxy.jobs.selection import select
from sproxy.server.api.confinement import Confinement
from sproxy.server.api.targets import restrict
from sproxy.server.api.tokens import Forbidden, Token, listed_tokens
from sproxy.server.bus import SERVER_ID, Event

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.server.api.schemas import JobRequest, TargetRequest
    from sproxy.server.jobs import ServerJob
    from sproxy.server.process import Server

log = logging.getLogger("sproxy")
#: In a token's `functions`, this name lets it see the events that are not a job's.
FOLLOW = "event.follow"


class Caller:
    """It reads the roster at most once, so make a new one for each request."""

    def __init__(self, server: Server, token: Token) -> None:
        self._server, self.token, self.mask = server, token, server.mask

    def submit(self, asked: JobRequest) -> ServerJob:
        token, (args, kwargs) = self.token, _arguments(asked)

        def vet(ctx: Context) -> Collection[str] | None:
            confinement = Confinement(ctx, token)
            confinement.check(asked.fun, args, kwargs, asked.test)
            if asked.verify is not None:
                confinement.check(*read_call(asked.verify), True)
            return restrict(ctx, token, asked.tgt, asked.kind)

        job = self._server.jobs.submit(
            asked.tgt,
            asked.fun,
            args,
            kwargs,
            tgt_type=asked.kind,
            user=token.user,
            vet=vet,
            is_allowed=self._is_still_listed,
            delivery=Delivery(
                asked.comment, False, None, asked.atomic, asked.verify, asked.verify_on
            ),
            # Beneath a read-only token's functions, the dry-run guard stands as well.
            test=asked.test or token.read_only or None,
            show_secrets=False,
            skip_missing=asked.skip_missing,
            timeout=asked.timeout,
            batch_size=asked.batch_size,
            batch_wait=asked.batch_wait,
            failhard=asked.failhard,
            canary=asked.canary,
            max_failures=asked.max_failures,
            one_at_a_time_by=asked.one_at_a_time_by,
        )
        log.info("%s: %s runs %s on %d", job.jid, token.user, job.function, len(job.devices))
        return job

    def _is_still_listed(self) -> bool:
        """Whether the config has the token as it was. One that cannot be read allows nothing."""
        try:
            listed = listed_tokens(self._server.load_config())
            return any(token == self.token for _, token in listed)
        except SproxyError:
            return False

    def preview(self, asked: TargetRequest) -> list[str]:
        ctx = self._server.client().context(skip_missing=asked.skip_missing)
        allowed = restrict(ctx, self.token, asked.tgt, asked.kind)
        return [device.name for device in select(ctx, asked.tgt, asked.kind, ":", allowed).devices]

    @cached_property
    def _ctx(self) -> Context:
        return self._server.client().context()

    @cached_property
    def devices(self) -> frozenset[str] | None:
        return None if self.token.targets is None else self.token.devices(self._ctx)

    def prepared(self) -> Caller:
        """Read the roster now, so that `sees_event` need not."""
        self.devices  # noqa: B018
        return self

    def _sees(self, function: str, devices: Sequence[str], user: str) -> bool:
        """Whether the job lies wholly within the limits."""
        token = self.token
        if not token.may_call(function):
            return False
        if self.devices is not None and not self.devices.issuperset(devices):
            return False
        try:
            if token.read_only and user != token.user:
                return bool(self._ctx.loader.function(function).trait("read_only"))
        except SproxyError:
            return False
        return True

    def reads_whole(self, job: ServerJob) -> bool:
        """Whether it gets the device's own secrets in what the job read, as for a backup."""
        return not self.token.read_only and job.user == self.token.user

    def sees_event(self, event: Event) -> bool:
        if event.job is not None:
            job = self._server.jobs.get(str(event.data.get("jid", event.tag)))
            return self._sees(*event.job, job.user if job else "")
        within = self.devices is None or (event.id != SERVER_ID and event.id in self.devices)
        return within and self.token.may_call(FOLLOW)

    def jobs(self) -> list[ServerJob]:
        """Newest first."""
        every = reversed(self._server.jobs.all())
        return [job for job in every if self._sees(job.function, job.devices, job.user)]

    def job(self, jid: str) -> ServerJob:
        job = self._server.jobs.get(jid)
        if job is None or not self._sees(job.function, job.devices, job.user):
            raise _no_such(jid)
        return job

    def stored(self, jid: str) -> dict[str, Any]:
        """A job of this config folder that the server does not hold, from the job store."""
        history = History(self._ctx.config)
        try:
            record = history.job(jid)
        except NoSuchJob:
            raise _no_such(jid) from None
        devices = history.devices(jid)
        ours = record.folder and os.path.realpath(record.folder) == self._server.address.folder
        if not (ours and self._sees(record.function, devices, record.user)):
            raise _no_such(jid)
        state = "running" if record.status == "running" else "finished"
        # `follow` also gives a result to each device that a killed process left without one.
        results = history.results(jid) if state == "running" else list(history.follow(jid))
        summary = _summary(jid, record.function, record.user, state, devices, results)
        summary |= {"test": record.test, "cancelled": record.status == "interrupted"}
        return summary | _details(devices, results)

    def cancel(self, jid: str) -> ServerJob:
        job = self.job(jid)
        if self.token.is_limited and job.user != self.token.user:
            raise Forbidden("a token with limits can cancel only its own jobs")
        self._server.jobs.cancel(job)
        return job


def _no_such(jid: str) -> NoSuchJob:
    return NoSuchJob(f"there is no job {jid} that this token can see")


def _arguments(asked: JobRequest) -> tuple[list[Any], dict[str, Any]]:
    """salt-sapi reads text in `arg` as the command line does. Without `client`, data is data."""
    if asked.client is None:
        for item in asked.arg:  # it would pass for a dry run, and make a real change
            if isinstance(item, str) and item.startswith(("test=", "commit=")):
                raise UsageError(f"`arg` takes no keywords; give {item.split('=')[0]} in `kwarg`")
        return asked.arg, asked.kwarg
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    for item in asked.arg:
        if isinstance(item, str):
            words, keywords = parse_words([item])
            args, kwargs = args + words, kwargs | keywords
        elif isinstance(item, dict) and item.get("__kwarg__"):
            kwargs |= {key: value for key, value in item.items() if key != "__kwarg__"}
        else:
            args.append(item)
    return args, kwargs | asked.kwarg


def shown_result(result: Result, whole: bool = False) -> dict[str, Any]:
    result = as_asked(result) if whole else masked(result)
    return {
        "device": result.device,
        "status": result.status.value,
        "value": result.value,
        "error": result.error,
        "duration": round(result.duration, 6),
        **({"fallback": result.fallback} if result.fallback else {}),
    }


def shown_job(job: ServerJob, *, details: bool = True, whole: bool = False) -> dict[str, Any]:
    state, results = job.state, list(job.results)  # in this order, so "finished" has them all
    summary = _summary(job.jid, job.function, job.user, state, job.devices, results)
    summary |= {"test": job.dry_run, "cancelled": job.cancelled}
    return summary | _details(job.devices, results, whole) if details else summary


def _summary(
    jid: str, function: str, user: str, state: str, devices: list[str], results: list[Result]
) -> dict[str, Any]:
    ok = sum(result.ok for result in results) == len(devices) if state == "finished" else None
    counts = {"total": len(devices), "done": len(results)}
    return {"jid": jid, "fun": function, "user": user, "state": state, "ok": ok} | counts


def _details(devices: list[str], results: list[Result], whole: bool = False) -> dict[str, Any]:
    found = {result.device: result for result in results}
    shown = {name: shown_result(found[name], whole) for name in devices if name in found}
    return {"devices": devices, "results": shown}
