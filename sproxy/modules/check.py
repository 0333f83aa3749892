"""Ready checks. Each can be a change's `verify=`, and reads the pillar's `checks:` for defaults."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sproxy.checks import compliance, lines, probes
from sproxy.checks.expected import CHECKS, expectations, planned
from sproxy.checks.verdict import Probe, Verdict, cases_of, converge, verdict
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError
from sproxy.plugins.function import read_only, trait

_WasUp = dict[str, list[str]]
_BUILDERS: tuple[tuple[str, Callable[..., Probe]], ...] = (
    ("interfaces", probes.interfaces),
    ("lldp", probes.lldp),
    ("bgp", probes.bgp),
    ("ntp", probes.ntp),
    ("version", probes.version),
    ("config", lines.config),
    ("compliance", compliance.Validation),
)


def _run(ctx: DeviceContext, *chosen: str, **given: Any) -> Verdict:
    was_up = ctx.terms.was_up.get(ctx.name)
    if (given.get("neighbors") or given.get("up")) and given["ignore"] is None:
        given["ignore"] = []  # the pillar must not hide what was asked for by name
    ready, longest = {}, 0.0
    for name, build in _BUILDERS:
        if name in chosen:
            keywords, wait = expectations(ctx, name, build, given)
            if was_up and name in was_up:
                keywords["_was_up"] = was_up[name]
            ready[name], longest = build(ctx, **keywords), max(wait, longest)

    def once() -> Verdict:
        return verdict(ctx, [c for name in ready for c in cases_of(ctx, name, ready[name])])

    return converge(ctx, longest, once)


def _up_now(ctx: DeviceContext, *chosen: str, **given: Any) -> _WasUp:
    """Note what is up now, so that after a change the check also fails for what of it is lost."""
    was_up = {}
    for name, build in _BUILDERS:
        if name in chosen and name in probes.WATCHED:
            keywords, _ = expectations(ctx, name, build, given)
            was_up[name] = probes.up_now(ctx, name, keywords.get("ignore"))
    return was_up


def _bgp_baseline(ctx: DeviceContext, *neighbors: str, ignore: Any = None, **more: Any) -> _WasUp:
    return _up_now(ctx, "bgp", neighbors=neighbors, ignore=ignore, **more)


def _interfaces_baseline(ctx: DeviceContext, *up: str, ignore: Any = None, **more: Any) -> _WasUp:
    return _up_now(ctx, "interfaces", up=up, ignore=ignore, **more)


def _all_baseline(ctx: DeviceContext, wait: float | None = None) -> _WasUp:
    return _up_now(ctx, *_in_pillar(ctx), wait=wait)


def _in_pillar(ctx: DeviceContext) -> list[str]:
    section = planned(ctx)
    for key in section:  # other modules may keep keys here, but they must not seem to pass
        if key not in (*CHECKS, "wait") and section[key] is not False:
            raise DeviceError(f"the pillar's checks has no key {key!r}; it has {', '.join(CHECKS)}")
    chosen = [name for name, _ in _BUILDERS if section.get(name, False) is not False]
    if not chosen:
        raise DeviceError("the pillar names no check; add some, such as 'checks: {bgp: true}'")
    return chosen


@read_only
@trait("baseline", _bgp_baseline)
def bgp(
    ctx: DeviceContext,
    *neighbors: str,
    ignore: str | list[str] | None = None,
    min_prefixes: int | None = None,
    wait: float | None = None,
) -> Verdict:
    """Check that BGP sessions are established: the named ones, or all that are not shut down.

    A neighbour is an address, VRF/address or a glob. `wait` allows that many seconds to converge.

        sproxy 'router*' check.bgp min_prefixes=1 wait=30
    """
    return _run(
        ctx, "bgp", neighbors=neighbors, ignore=ignore, min_prefixes=min_prefixes, wait=wait
    )


@read_only
@trait("baseline", _interfaces_baseline)
def interfaces(
    ctx: DeviceContext, *up: str, ignore: str | list[str] | None = None, wait: float | None = None
) -> Verdict:
    """Check that interfaces are up: the named ones, or all that are not shut down.

    sproxy 'switch*' check.interfaces Gi0/1 'Vlan*'
    """
    return _run(ctx, "interfaces", up=up, ignore=ignore, wait=wait)


@read_only
def lldp(
    ctx: DeviceContext,
    links: dict[str, Any] | None = None,
    strict: bool | None = None,
    wait: float | None = None,
) -> Verdict:
    """Check the cabling against a map of port to HOST:PORT. With strict, allow no other neighbour.

    sproxy router1 check.lldp links='{Gi0/1: "router2:Gi0/1"}'
    """
    return _run(ctx, "lldp", links=links, strict=strict, wait=wait)


@read_only
def ntp(
    ctx: DeviceContext, *servers: str, max_offset: float | None = None, wait: float | None = None
) -> Verdict:
    """Check that the clock follows a server, or one of these, within max_offset milliseconds."""
    return _run(ctx, "ntp", servers=servers, max_offset=max_offset, wait=wait)


@read_only
def version(ctx: DeviceContext, *allowed: str) -> Verdict:
    """Check that the OS version is one of these. Each may be a glob, a bound or a range.

    sproxy '*' check.version '15.9(3)M' '16.12.*' '>=17.9,<18'
    """
    return _run(ctx, "version", allowed=allowed, wait=0)


@read_only
def config(
    ctx: DeviceContext,
    *lines: str,
    present: str | list[Any] | dict[str, Any] | None = None,
    absent: str | list[Any] | dict[str, Any] | None = None,
    regex: bool | None = None,
) -> Verdict:
    """Check that the running config has these whole lines, and none that starts like `absent`.

    A map names a section and the lines within it. With regex=true, each is a regular expression.

        sproxy '*' check.config 'lldp run' absent='ip http server'
    """
    given: dict[str, Any] = {"regex": regex}
    if lines or present or absent:  # a question of its own, which the pillar's lines stay out of
        more = present if isinstance(present, list) else [present] if present else []
        given = {"present": [*lines, *more], "absent": absent or [], "regex": bool(regex)}
    return _run(ctx, "config", wait=0, **given)


@read_only
@trait("baseline", _all_baseline)
def all_(ctx: DeviceContext, wait: float | None = None) -> Verdict:
    """Run every check that the pillar's `checks:` names, on one login."""
    return _run(ctx, *_in_pillar(ctx), wait=wait)
