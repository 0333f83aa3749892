"""A platform on which the same command opens a candidate, or on other devices plain config mode."""

from __future__ import annotations

from sproxy.changes.backends.cli_candidate import CliCandidate
from sproxy.core.errors import Refused, Rejected


class TwoStage(CliCandidate):
    _has_timer: bool | None = None

    def _enter(self) -> bool:
        """Only the prompt tells which it is."""
        try:
            return not self._is_plain and super()._enter()
        except Refused:
            if not self.console.in_config_mode:
                raise
        self.console.leave()
        self._is_plain, self.has_candidate = True, False
        return False

    def no_timer(self) -> str:
        timer = self.platform.changes.timer
        assert timer is not None
        if self._has_timer is None:
            try:
                self._has_timer = bool(self.show(timer.show))
            except Rejected:
                self._has_timer = False
        return "" if self._has_timer else "this device has no timer; only two-stage ones do"
