"""Takes a change from text to a verdict: load, compare, commit, verify, and clean up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sproxy.changes import history, request
from sproxy.changes.backends.base import Backend, silence_limit
from sproxy.changes.backends.candidate import Candidate, Junos
from sproxy.changes.backends.cli import Cli
from sproxy.changes.backends.eos import Eos
from sproxy.changes.backends.ios import Ios
from sproxy.changes.backends.iosxr import Xr, XrNetconf
from sproxy.changes.recovery import Outcome, at_stake, recover, release
from sproxy.changes.request import Change
from sproxy.changes.verify import verify as run_check
from sproxy.configtree.text import Refused, check_replacement
from sproxy.core.errors import DeviceError
from sproxy.jobs.execution import describe
from sproxy.platforms.dialects import IOS, dialect_of

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

Envelope = dict[str, Any]
PENDING = "an earlier change awaits net.confirm_commit or net.cancel_commit; settle that first"
_STAGED = (
    "Not committed. Nothing stays on the device: this is dropped when the job ends, unless the "
    "same job commits, with net.commit or a later change."
)


@dataclass(frozen=True)
class Staged:
    text: str
    replace: bool
    #: What a dry run loaded is never committed by a call outside it.
    dry: bool


def backend_for(ctx: DeviceContext) -> Backend:
    settings = ctx.settings
    driver = settings.driver if settings.proxytype == "napalm" else ""
    if driver == "junos":
        return Junos(ctx)
    if driver == "eos" and settings.optional_args.get("transport") != "ssh":
        return Eos(ctx)
    if driver not in ("", "ios", "eos", "nxos", "nxos_ssh"):
        return {"iosxr": Xr, "iosxr_netconf": XrNetconf}.get(driver, Candidate)(ctx)
    return cli_backend(ctx)


def cli_backend(ctx: DeviceContext) -> Cli:
    return Ios(ctx) if dialect_of(ctx.settings).name == IOS.name else Cli(ctx)


def read_config(ctx: DeviceContext, source: str = "running") -> str:
    return backend_for(ctx).read(source)


def staged(ctx: DeviceContext) -> list[Staged]:
    return [each for each in ctx.link.staged if ctx.test or not each.dry]


def blank() -> Envelope:
    return {
        "result": True,
        "comment": "",
        "already_configured": False,
        "loaded_config": "",
        "diff": "",
    }


def apply(
    ctx: DeviceContext,
    text: str | Sequence[str],
    *,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = False,
    save: bool = True,
    revert_in: object = None,
    verify: str | None = None,
    backend: Backend | None = None,
    commit_in: object = None,
    commit_at: object = None,
    revert_at: object = None,
) -> Envelope:
    """Apply one text, or several as one commit, after whatever this job has left uncommitted.

    A failure is returned, unless it has a status of its own or stops the job: that is raised,
    with the envelope as its value.
    """
    if (commit_in is not None or commit_at is not None) and revert_at is None:
        scheduled: Envelope = request.scheduler().schedule(
            ctx, text, commit_in, commit_at, test=test, commit=commit, debug=debug,
            replace=replace, save=save, revert_in=revert_in, verify=verify,
        )  # fmt: skip
        return scheduled
    link, envelope = ctx.link, blank()
    texts = [text] if isinstance(text, str) else list(text)
    earlier = [] if replace else staged(ctx)
    link.staged = []
    pieces = earlier + [Staged(each, replace, ctx.test) for each in texts]
    change = Change(tuple(each.text for each in pieces), bool(pieces) and pieces[0].replace, save)
    envelope["loaded_config"] = "\n".join(texts) if debug else ""
    shares: list[str] = []
    try:
        request.schedule(ctx, revert_at=revert_at)
        if revert_in is not None:
            change.timer, change.provisional = request.seconds(revert_in), verify is None
        if verify is not None:
            change.verify = request.check_of(ctx, verify)
        if not commit and (change.timer or change.verify):
            raise Refused("revert_in and verify need a commit; give them to net.commit")
        if change.replace:
            check_replacement("\n".join(change.texts))
        with link.dry() if test else link.change(link.changing):
            shares = _run(backend or backend_for(ctx), change, envelope, commit, test)
    except Exception as exc:
        return failed(ctx, envelope, exc)
    if not commit and not test:
        link.staged = pieces
    if not isinstance(text, str):
        envelope["shares"] = [s if envelope["diff"] else "" for s in shares[len(earlier) :]]
    return masked(ctx, envelope)


def masked(ctx: DeviceContext, envelope: Envelope) -> Envelope:
    return dict(ctx.secrets.mask_data(envelope))


def failed(ctx: DeviceContext, envelope: Envelope, error: Exception) -> Envelope:
    """Give the envelope of a failure, or raise it with one if the failure is more than that."""
    begun = "outcome" in envelope
    if not begun:
        error = ctx.link.error or error
        envelope |= {"diff": "", "outcome": "unchanged"}
    stops = ctx.link.stopping is not None and type(error) is type(ctx.link.stopping)
    comment = "\n".join(filter(None, (describe(error), envelope["comment"])))
    envelope = masked(ctx, envelope | {"result": False, "comment": comment})
    if isinstance(error, DeviceError) and (stops or error.status != "failed"):
        if not begun:
            raise error from None
        raised = type(error)(comment)
        raised.value = envelope
        raise raised from None
    return envelope


def _run(
    backend: Backend, change: Change, envelope: Envelope, commit: bool, test: bool
) -> list[str]:
    link = backend.link
    backend.open()
    if change.timer and (why := backend.no_timer()):
        raise Refused(f"revert_in is refused, as {why}")
    if change.verify and not change.timer and not backend.no_timer():
        change.timer = request.default_timer(backend.ctx)
    envelope["diff_kind"] = "device" if backend.has_candidate else "computed"
    with link.change("an uncommitted candidate may be left" if backend.has_candidate else ""):
        try:
            preview = backend.load(change)
            if wanted := bool(preview.diff) and commit and not link.dry_run:
                if backend.pending():
                    raise Refused(PENDING)
                if link.stopping is not None:
                    raise link.stopping
        except Exception as exc:
            error = link.error or exc
            if backend.has_candidate:
                warning = release(backend)
                envelope |= {
                    "outcome": "unchanged",
                    "comment": warning or "Configuration discarded.",
                }
            raise error from None
        envelope |= {"diff": preview.diff, "already_configured": not preview.diff}
        if wanted:
            _commit(backend, change, envelope)
        elif warning := release(backend):
            raise Refused(warning)
        elif test or (link.dry_run and commit):
            envelope["comment"] = "Configuration discarded."
        else:
            envelope["comment"] = _STAGED if preview.diff else "Already configured."
    return preview.shares


def _commit(backend: Backend, change: Change, envelope: Envelope) -> None:
    link, committed = backend.link, False
    link.changing = at_stake(change, backend)
    try:
        backend.commit(change)
        committed = True
        with silence_limit(link, bool(change.timer)):
            if not backend.has_candidate:
                envelope |= {"diff": backend.drift(), "diff_kind": "observed"}
            if change.timer and not backend.pending():
                raise Refused("the device's timer is not running; it may need a longer revert_in")
        if change.verify is not None and envelope["diff"]:
            if not change.timer:
                backend.await_check()
            run_check(backend, change.verify)
        if change.timer and not (change.provisional and envelope["diff"]):
            if not backend.pending():
                raise Refused("the device's timer ran out before the check had passed")
            link.changing = "the change passed its check, and may have been confirmed"
            change.timer = 0
            backend.confirm()
    except Exception as exc:
        lost = link.error is not None or not isinstance(exc, Refused)
        error = link.stopping or link.error or exc
        if lost and link.stopping is None:
            error = DeviceError(f"contact was lost during the change: {describe(error)}")
        if committed and backend.armed and not change.timer:
            outcome = Outcome("unknown", f"The outcome is unknown: {link.changing}.")
        else:
            outcome = recover(backend, change, lost=lost, committed=committed)
        if outcome.name in ("unknown", "left"):  # or a rollback would take back the one before
            history.forget(backend.ctx)
        envelope |= {"outcome": outcome.name, "comment": outcome.text, "diff": outcome.left}
        raise error from None
    _keep(backend, change, envelope)


def _keep(backend: Backend, change: Change, envelope: Envelope) -> None:
    """The change is in place. Save it, and note how to take it back."""
    if not envelope["diff"]:
        envelope["already_configured"] = True
        sent = "Already configured. The lines were sent, and the config reads the same."
        envelope["comment"] = "\n".join([sent, *backend.remarks])
        return
    backend.link.changing = "the change is applied, and may not be saved"
    try:
        history.forget(backend.ctx)
        backend.remember(change)
        if change.save and not change.provisional:
            backend.save()
    except Exception as exc:
        envelope |= {"outcome": "left", "comment": "The change is applied, but may not be saved."}
        raise backend.link.error or exc from None
    notes = list(backend.remarks)
    if change.verify is not None:
        notes.append(f"Verified with {change.verify.function.name} on a new login.")
    if change.provisional:
        envelope["commit_id"] = change.id
        notes.append(
            f"The device reverts this in {request.duration(change.timer)}, unless it is confirmed "
            f"with net.confirm_commit {change.id}"
        )
    envelope["comment"] = "\n".join(notes)
