"""SLA and RPM probes."""

from __future__ import annotations

from typing import Any

from sproxy.changes.options import ChangeOptions
from sproxy.changes.result import ChangeResult
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, UsageError
from sproxy.modules._envelope import Envelope, getter
from sproxy.modules._net_changes import load
from sproxy.platforms import probes as lines
from sproxy.plugins.function import trait
from sproxy.states.envelope import change_envelope


@getter
def config(ctx: DeviceContext) -> Any:
    """Return the configured probes."""
    return ctx.napalm.get_probes_config()


@getter
def results(ctx: DeviceContext) -> Any:
    """Return the probes' latest results."""
    return ctx.napalm.get_probes_results()


@trait("changes")
def set_probes(
    ctx: DeviceContext, probes: Any, test: bool = False, commit: bool = True
) -> Envelope:
    """Add tests to probes, or change them. This works on Junos.

    sproxy edge1 probes.set_probes '{uplink: {ping: {target: 192.0.2.1, probe_count: 5}}}'
    """
    options = ChangeOptions(test=test, commit=commit)
    return load(ctx, lambda: lines.text(ctx, wanted=_with_tests(probes)), options)


@trait("changes")
def delete_probes(
    ctx: DeviceContext, probes: Any, test: bool = False, commit: bool = True
) -> Envelope:
    """Remove the tests that are listed under each probe."""
    options = ChangeOptions(test=test, commit=commit)
    return load(ctx, lambda: lines.text(ctx, unwanted=_with_tests(probes)), options)


def schedule_probes(
    ctx: DeviceContext, probes: Any, test: bool = False, commit: bool = True
) -> Envelope:
    """Change nothing, as Junos starts a test when it is committed. It fails for an absent one."""
    lines.text(ctx)
    present = ctx.call("probes.config")["out"]
    for probe, tests in _with_tests(probes).items():
        for name in tests.keys() - present.get(probe, {}).keys():
            raise DeviceError(f"the probe {probe} has no test {name}; probes.set_probes adds it")
    return change_envelope(ctx, ChangeResult())


def _with_tests(written: Any) -> lines.Probes:
    probes = lines.read(written)
    if not probes or not all(probes.values()):
        raise UsageError("name at least one probe, and the tests of each")
    return probes
