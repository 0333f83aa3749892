"""A device whose timer can be started and confirmed, but neither seen nor cancelled.

The journal says whether one of ours runs. One that somebody else has started is not known.
"""

from __future__ import annotations

import re
import time

from sproxy.changes.backends.cli import Cli
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.plan import ChangePlan
from sproxy.changes.restore import undo
from sproxy.core.errors import Refused, Rejected


class UnseenTimer(Cli):
    #: The plan that this backend has sent under a timer, and when that timer runs out.
    _timed: ChangePlan | None = None
    _ends: float | None = None

    def no_timer(self) -> str:
        timer = self.platform.changes.timer
        if timer and timer.releases and not re.search(timer.releases, self.running().text):
            return "this release has no timer that reverts a change"
        return ""

    def commit(self, plan: ChangePlan) -> None:
        self._timed = plan
        super().commit(plan)

    def _start_timer(self, command: str, seconds: int) -> None:
        began = time.time()
        super()._start_timer(command, seconds)
        self._ends = began + seconds

    def pending(self) -> bool:
        if self._ends is not None:
            return time.time() < self._ends
        if self._timed is not None:  # its timer did not start
            return False
        last = DeviceJournal(self.ctx).entries()[-1:]
        return any(entry.timer and time.time() < entry.time + entry.timer for entry in last)

    def confirm(self) -> None:
        timer = self.platform.changes.timer
        assert timer is not None
        if not self.pending():
            raise Refused("the device's timer has already run out")
        with self.settling():
            for command in timer.confirm:
                try:
                    self.console.demand(command)
                except Rejected as exc:
                    raise Refused(str(exc)) from None
        self._ends = 0.0

    def cancel(self) -> None:
        """The timer is stopped only once the config is as it was; otherwise it has work to do."""
        if self._timed is None:
            raise Refused("this device reverts a change only when its timer runs out")
        now = self.reread()
        if self.compare(self._timed.base, now) and undo(self, self._timed, None).left:
            raise Refused("the change could not be undone before the device's timer runs out")
        self.confirm()
