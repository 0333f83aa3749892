"""A job's events, with salt-sproxy's tags and payloads. Nothing here knows how they travel."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sproxy.config.arguments import Word
from sproxy.core.plain import plain
from sproxy.core.results import Result, Status, printed
from sproxy.jobs.history.recording import local_user
from sproxy.jobs.redaction import masked, redact

if TYPE_CHECKING:
    from sproxy.jobs.client import Run

Publish = Callable[[str, dict[str, Any]], object]


def announced(
    run: Run,
    publish: Publish,
    target: object,
    tgt_type: str = "glob",
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    jid: str | None = None,
    user: str | None = None,
    summary: bool = False,
) -> Iterator[Result]:
    """Pass on a run's results, and call `publish(tag, data)` for its start and for each of them."""
    jid = jid or run.jid
    prefix = f"proxy/runner/{jid}"
    arg = [_value(item) for item in args]
    if kwargs:
        arg.append({"__kwarg__": True} | {key: _value(item) for key, item in kwargs.items()})
    arg = redact(run.secrets, plain(arg))
    dry: dict[str, Any] = {"test": True} if run.test else {}
    job = {"fun": run.function, "jid": jid} | dry
    request = job | {"tgt": plain(target), "tgt_type": tgt_type, "user": user or local_user()}
    names: dict[Status, list[str]] = {status: [] for status in Status}

    publish(jid, {"minions": run.devices} | dry)
    publish(f"{prefix}/new", request | {"arg": arg, "minions": run.devices})
    for result in run:
        names[result.status].append(result.device)
        if result._seal and result._seal.typed:  # secrets that only the device's run has revealed
            for secret in result._seal.typed:
                run.secrets.add(secret)
            arg = redact(run.secrets, arg)
        value = printed(masked(result))
        outcome = {"return": value, "retcode": int(not result.ok), "success": result.ok}
        device = {"id": result.device, "fun_args": arg, "status": result.status.value}
        publish(f"{prefix}/ret/{result.device}", job | device | outcome)
        yield result
    if summary:
        counts = {
            "fun_args": arg,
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
        publish(f"{prefix}/summary", request | counts)


def _value(argument: Any) -> Any:
    return argument.value if isinstance(argument, Word) else argument
