"""The `drift` beacon: a config has changed, or differs from what the states describe."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from sproxy.core import drift
from sproxy.core.data import line_diff
from sproxy.platforms.sanitize import sanitized
from sproxy.server.beacons.base import COMMON
from sproxy.server.beacons.devices import TARGET, DeviceBeacon
from sproxy.server.section import Section

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext

_ENDS = (".sls", "/init.sls")


class Drift(DeviceBeacon):
    interval = 300.0

    def __init__(self, ctx: Context, name: str, section: Section, given: dict[str, Section]):
        super().__init__(ctx, name, section, given)
        section.entries("tgt: 'router*'", ("state", *TARGET, *COMMON))
        #: The SLS names to compare with; none for the top file's, and None for the last poll.
        self.states: list[str] | None = None
        if (state := given.get("state")) and state.value is not False:
            self.states = [] if state.value is True else list(state.read(tuple[str, ...]))
            for sls in self.states:
                stem = sls.replace(".", "/")
                files = (f"{root}/{stem}{end}" for root in ctx.config.file_roots for end in _ENDS)
                if not any(map(os.path.isfile, files)):
                    raise state.error(f"there is no {stem}.sls in the file roots")

    def poll(self) -> None:
        if self.states is None:
            for result in self.ask(self._read):
                self._compare(result.device, result.value)
            return
        for result in self.ask(self._dry_run):
            before, self.memory[result.device] = self.memory.get(result.device), result.value
            if result.value and result.value != before:
                self.fire("drifted", result.value, result.device)
            elif before and not result.value:
                self.fire("cleared", {"states": before["states"], "diff": ""}, result.device)

    def _dry_run(self, ctx: DeviceContext) -> dict[str, Any] | None:
        value = ctx.call("state.apply", self.states or None)
        states = [s["__id__"] for s in drift.state_results(value) or [] if drift.state_changed(s)]
        diff = "\n".join(_clean(ctx, text) for text in drift.diffs(value))
        return {"states": states, "diff": diff} if states else None

    def _read(self, ctx: DeviceContext) -> dict[str, str]:
        from sproxy.changes.backends.base import Config
        from sproxy.checks.configs import read_whole

        text = read_whole(ctx)
        return {"digest": Config(text, None).digest, "text": _clean(ctx, text)}

    def _compare(self, device: str, now: dict[str, str]) -> None:
        before, self.memory[device] = self.memory.get(device, now), now
        if before["digest"] != now["digest"]:
            diff = line_diff(before["text"].split("\n"), now["text"].split("\n"), 1)
            self.fire("changed", {"diff": diff}, device)


def _clean(ctx: DeviceContext, text: str) -> str:
    return sanitized(ctx.secrets.hide(text), ctx.platform)
