"""A job's events, with salt-sproxy's tags and payloads. Nothing here knows how they travel."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from sproxy.config.arguments import value_of
from sproxy.core.plain import plain
from sproxy.core.results import Result, Status, printed
from sproxy.jobs.history.recording import local_user
from sproxy.jobs.observer import Observer
from sproxy.jobs.redaction import masked, redact

if TYPE_CHECKING:
    from sproxy.jobs.run import Run

Publish = Callable[[str, dict[str, Any]], object]


class Events(Observer):
    """Calls `publish(tag, data)` for a job's start and for each of its results.

    `labels` replace the `jid`, `target`, `tgt_type` or `user` that the events show.
    """

    def __init__(
        self, publish: Publish, *, summary: bool = False, labels: Mapping[str, Any] | None = None
    ) -> None:
        self._publish, self._summary, self._labels = publish, summary, labels or {}
        self._names: dict[Status, list[str]] = {status: [] for status in Status}

    def on_start(self, run: Run) -> None:
        request, labels = run.request, self._labels
        jid = labels.get("jid") or run.jid
        arg = [value_of(item) for item in request.args]
        if kwargs := request.kwargs:
            arg.append({"__kwarg__": True} | {key: value_of(item) for key, item in kwargs.items()})
        dry: dict[str, Any] = {"test": True} if run.test else {}
        self._secrets, self._prefix = run.secrets, f"proxy/runner/{jid}"
        self._arg = redact(run.secrets, plain(arg))
        self._job = {"fun": run.function, "jid": jid} | dry
        self._asked = self._job | {
            "tgt": plain(labels.get("target", request.target)),
            "tgt_type": labels.get("tgt_type", request.tgt_type),
            "user": labels.get("user") or request.user or local_user(),
        }
        self._publish(jid, {"minions": run.devices} | dry)
        new = self._asked | {"arg": self._arg, "minions": run.devices}
        self._publish(f"{self._prefix}/new", new)

    def on_result(self, result: Result) -> None:
        self._names[result.status].append(result.device)
        if result._seal and result._seal.typed:  # secrets that only the device's run has revealed
            for secret in result._seal.typed:
                self._secrets.add(secret)
            self._arg = redact(self._secrets, self._arg)
        value = printed(masked(result))
        outcome = {"return": value, "retcode": int(not result.ok), "success": result.ok}
        device = {"id": result.device, "fun_args": self._arg, "status": result.status.value}
        self._publish(f"{self._prefix}/ret/{result.device}", self._job | device | outcome)

    def on_end(self, run: Run) -> None:
        if not (self._summary and run.finished):
            return
        names = self._names
        counts = {
            "fun_args": self._arg,
            "retcode": int(len(names[Status.OK]) < len(run.devices)),
            "matched_minions": run.devices,
            "sproxy_minions": run.devices,
            "existing_minions": [],
            "down_minions": [],
            "timeout_minions": names[Status.TIMEOUT],
            "unreachable_devices": names[Status.UNREACHABLE] + names[Status.AUTH_FAILED],
            "failed_minions": names[Status.FAILED],
            "skipped_minions": names[Status.SKIPPED],
        }
        self._publish(f"{self._prefix}/summary", self._asked | counts)
