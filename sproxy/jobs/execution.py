"""Runs one call on one device. This is the one place that catches everything."""

from __future__ import annotations

import contextlib
import logging
import traceback
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.config.secrets import is_secret_key
from sproxy.context import Context, DeviceContext
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, SproxyError, TimedOut
from sproxy.core.plain import plain
from sproxy.core.results import Result, Status, failure, printed
from sproxy.jobs.redaction import sealed
from sproxy.platforms.definition import UNDEFINED, Platform
from sproxy.platforms.sanitize import sanitized_message
from sproxy.plugins.function import Function

if TYPE_CHECKING:
    from sproxy.connections.link import Link
    from sproxy.plugins.function import Call

log = logging.getLogger("sproxy")


def run_call(ctx: DeviceContext, call: Call) -> Result:
    if ctx.own_link and ctx.own_link.access.call is None:
        ctx.own_link.access.call = call
    if ctx.own_link:
        ctx.own_link.keeps_to_plan = ctx.terms.reviewed is not None
    try:
        if ctx.device.problem:
            raise DeviceError(ctx.device.problem)
        if ctx.terms.noting:
            call = replace(
                call, function=Function(call.function.name, call.function.trait("baseline"))
            )
        value = plain(ctx.invoke(call))
        cause = judge(ctx, value)
        if cause is None and ctx.own_link and ctx.own_link.last_step:
            ctx.own_link.last_step()
    except (Exception, SystemExit) as exc:
        return from_error(ctx, ctx.name, exc, call, ctx.own_link)
    key = ""
    if call.function.trait("masked"):
        # The key that a value was asked for by may say that it is a secret.
        path = str(call.args[0] if call.args else call.kwargs.get("key")).split(":")
        key = next(filter(is_secret_key, path), path[-1])
        value = ctx.secrets.mask_data({key: value})[key]
    elif cause is not None:
        value = ctx.secrets.mask_data(value)
    effect = ctx.own_link.effect if ctx.own_link else Effect.UNCHANGED
    if cause is None:
        steps = tuple(ctx.own_link.steps) if ctx.own_link else ()
        result = Result(ctx.name, Status.OK, value, effect=effect, _steps=steps)
    else:
        if ctx.own_link:
            ctx.own_link.access.on_failure()
        result = Result(ctx.name, Status.FAILED, value, ctx.secrets.mask(cause), effect=effect)
        if _is_change(ctx, call, None):
            result = with_outcome(result)
    return sealed(ctx.secrets, _with_fallback(ctx, result, ctx.own_link), call, key, _platform(ctx))


def _with_fallback(ctx: Context, result: Result, link: Link | None) -> Result:
    if link is None or link.access.fallback is None:
        return result
    return replace(result, fallback=ctx.secrets.hide(link.access.fallback))


def _platform(ctx: Context) -> Platform:
    """The platform of a device that the job has had dealings with. This fetches no setting."""
    if isinstance(ctx, DeviceContext) and ctx.has_settings:
        with contextlib.suppress(SproxyError):
            return ctx.platform
    return UNDEFINED


def judge(ctx: Context, value: Any) -> str | None:
    """Why a call that returned `value` is a failure, if it is one."""
    cause = failure(value)
    scope = vars(ctx).get("_scope")  # there only if Salt-style code ran
    return scope.failure() if cause is None and scope and scope.ctx is ctx else cause


def from_error(
    ctx: Context,
    name: str,
    error: BaseException,
    call: Call | None = None,
    link: Link | None = None,
    *,
    stopped: bool = False,
) -> Result:
    """`stopped` says that the runner gave the device up while its function was running."""
    if log.isEnabledFor(logging.DEBUG):
        trace = ctx.secrets.mask("".join(traceback.format_exception(error)))
        shown = trace if ctx.secrets.shown else sanitized_message(trace, _platform(ctx))
        log.debug("%s: %s", name, shown)
    status, value = Status.FAILED, None
    effect = link.effect if link else Effect.UNCHANGED
    if isinstance(error, DeviceError):
        status, value = Status(error.status), ctx.secrets.mask_data(plain(error.value))
        effect = effect.then(error.effect)
        if (
            call
            and link
            and (stopped or _is_cut_off(error, link))
            and _may_have_acted(call, error, link)
        ):
            effect = Effect.UNKNOWN
    if link:
        link.access.on_failure()
    cause = describe(error)
    if isinstance(error, TimedOut) and link and link.logging_in:
        cause += link.access.explain_timeout(link.settings)
    result = Result(name, status, value, ctx.secrets.mask(cause), effect=effect)
    result = _with_fallback(ctx, result, link)
    if _is_change(ctx, call, link):
        result = with_outcome(result)
    return sealed(ctx.secrets, result, call, platform=_platform(ctx))


def _is_change(ctx: Context, call: Call | None, link: Link | None) -> bool:
    if ctx.config.test or (call and call.test):
        return False
    is_known = call and (call.function.trait("notes_effects") or call.function.trait("changes"))
    return bool(is_known or (link and link.was_in_change))


def with_outcome(result: Result) -> Result:
    """Make the value of a failed change say what became of the device."""
    value = result.value
    if isinstance(value, dict) and value.get("result") is False and "outcome" not in value:
        return replace(result, value=value | {"outcome": result.effect.value})
    if value is not None:
        return result
    return replace(result, value=printed(result) | {"outcome": result.effect.value})


def _is_cut_off(error: DeviceError, link: Link) -> bool:
    from sproxy.connections.transport.stream import ConnectionLost

    return isinstance(error, (TimedOut, ConnectionLost)) or link.error is not None


def _may_have_acted(call: Call, error: DeviceError, link: Link) -> bool:
    """A function that is cut off in mid-session may have sent what the link knows nothing of."""
    if link.dry_run or call.test or call.function.trait("read_only"):
        return False
    if "effect" in vars(error) or call.function.trait("notes_effects"):
        return False  # the code that was cut off has said what it did
    return not link.logging_in


def describe(error: BaseException) -> str:
    """One line for an error. One that nobody expected also gets its kind and its place."""
    if isinstance(error, SproxyError):
        return str(error)
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    if frames := list(traceback.walk_tb(error.__traceback__)):
        users = [f for f in frames if str(f[0].f_globals.get("__name__")).startswith("sproxy.ext.")]
        frame, line = (users or frames)[-1]
        text += f" ({frame.f_code.co_filename}, line {line})"
    return text


def ordinary_failure(ctx: DeviceContext, error: Exception) -> str:
    """Describe an error of a read. Raise a timeout or a lost login, so that it keeps its status."""
    if ctx.can_connect:
        ctx.link.check()
    if isinstance(error, SproxyError) and getattr(error, "status", None) != "failed":
        raise error
    if isinstance(error, NotImplementedError):
        detail = f" ({error})" if str(error) else ""
        return f"NAPALM's {ctx.settings.driver} driver does not implement this{detail}"
    return describe(error)
