"""How the history, events, returners and report files follow a job."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from sproxy.core.results import Result
    from sproxy.jobs.run import Run


class Observer(Protocol):
    """It is called in the thread that reads the run. A subclass overrides what it needs.

    What it raises reaches that reader, so one whose faults must not stop a job catches them.
    """

    def on_start(self, run: Run) -> None:
        """The job is about to contact its first device."""
        return

    def on_phase(self, doing: str) -> None:
        """A job that has phases begins one, such as "planning on 5 devices"."""
        return

    def on_result(self, result: Result) -> None:
        """A device has finished. The result is not masked; `redaction.masked` does that."""
        return

    def on_end(self, run: Run) -> None:
        """Called once, after the last result or when the run is closed, even if it never began."""
        return
