"""The sources of data that a job has to do without. Reads still run, and changes do not."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sproxy.core.errors import Refused

if TYPE_CHECKING:
    from sproxy.context import Context


class MissingSources:
    """A default such as `pillar.get('ntp', [])` would turn missing data into a removal."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        #: The first source that is missing and why, for a device or, under None, for all.
        self._first: dict[str | None, tuple[str, str]] = {}

    def note(self, source: str, why: str, device: str | None = None) -> None:
        """Warn of a missing source. `source` is its name in the key `unused_sources`."""
        if source not in self._ctx.config.unused_sources:
            self._ctx.notice(why)
            self._first.setdefault(device, (source, why))

    def refuse_change(self, device: str) -> None:
        if missing := self._first.get(None) or self._first.get(device):
            source, why = missing
            raise Refused(
                f"no change is made while a source of data is missing: {why}. If no device's "
                f"config depends on it, set 'unused_sources: [{source}]'"
            )
