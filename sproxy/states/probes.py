"""The RPM probes of a device."""

from __future__ import annotations

from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import UsageError
from sproxy.platforms import probes as lines
from sproxy.platforms.probes import Probes
from sproxy.states.engine.candidate import Candidate, Piece, config_state


@config_state
def managed(ctx: DeviceContext, name: str, probes: Any, defaults: Any = None) -> Candidate:
    """Make the probes and their tests exactly these. A probe may have `defaults` of its own."""
    wanted = _expanded(lines.read(probes), defaults)
    lines.text(ctx, wanted)

    def build() -> Piece:
        present: Probes = ctx.call("probes.config")["out"]
        add: Probes = {}
        changes: dict[str, Probes] = {}

        def report(verb: str, probe: str, test: str, settings: dict[str, Any]) -> None:
            changes.setdefault(verb, {}).setdefault(probe, {})[test] = settings

        for probe, tests in present.items():
            for test in tests.keys() - wanted.get(probe, {}).keys():
                report("removed", probe, test, _given(tests[test]))
        for probe, tests in wanted.items():
            for test, settings in tests.items():
                old = _given(present.get(probe, {}).get(test, {}))
                if _as_text(old) != _as_text(settings):
                    add.setdefault(probe, {})[test] = dict.fromkeys(old) | settings
                    report("updated" if old else "added", probe, test, settings)
        removed = changes.get("removed", {})
        remove = {probe: removed[probe] if probe in wanted else {} for probe in removed}
        return Piece(lines.text(ctx, add, remove), changes)

    return Candidate(build, reads=r"\b(rpm|services)\b")


def _expanded(probes: Probes, defaults: Any) -> Probes:
    if not isinstance(defaults, dict | None):
        raise UsageError("defaults must be a map, such as {probe_count: 5}")
    expanded: Probes = {}
    for probe, tests in probes.items():
        shared = (defaults or {}) | tests.pop("defaults", {})
        for test, settings in tests.items():
            own = settings.pop("defaults", None) or {}
            expanded.setdefault(probe, {})[test] = _given(shared | own | settings)
    return expanded


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    """The getter gives "" or 0 for a setting that is absent."""
    return {key: value for key, value in settings.items() if value}


def _as_text(settings: dict[str, Any]) -> dict[str, str]:
    return {key: str(value) for key, value in settings.items()}
