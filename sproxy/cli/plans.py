"""The command line's part in `--save-plan`, `--apply-plan`, `--confirm` and `--atomic`."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from sproxy.core.errors import UsageError
from sproxy.jobs.observer import Observer
from sproxy.jobs.request import Delivery
from sproxy.jobs.review import steps_of

if TYPE_CHECKING:
    from sproxy.cli.logs import Logs
    from sproxy.cli.options import Request
    from sproxy.cli.streams import Messages
    from sproxy.core.results import Result
    from sproxy.core.terms import Step
    from sproxy.jobs.request import Request as JobRequest


def delivery_of(request: Request) -> Delivery:
    planning = bool(request.save_plan or request.confirm)
    return Delivery(
        request.comment, planning, None, request.atomic, request.verify, request.verify_on
    )


class Announcing(Observer):
    """Says which phase is running, as a job that has phases gives no result until the last."""

    def __init__(self, messages: Messages, logs: Logs) -> None:
        self._messages, self._logs = messages, logs

    def on_phase(self, doing: str) -> None:
        self._messages.say(f"sproxy: {self._logs.shown(doing)}")


class Review(Observer):
    """Collects the steps of the dry run that `--confirm` shows, and then asks about them."""

    def __init__(self, is_terminal: bool) -> None:
        if not (is_terminal and sys.stdin and sys.stdin.isatty()):
            raise UsageError("--confirm asks on a terminal; in a script, use --save-plan")
        self._steps: dict[str, list[Step]] = {}

    def on_result(self, result: Result) -> None:
        self._steps[result.device] = [step for step in steps_of(result) if step["digest"]]

    @property
    def changing(self) -> int:
        return sum(map(bool, self._steps.values()))

    def is_approved(self, messages: Messages) -> bool:
        devices = "1 device" if self.changing == 1 else f"{self.changing} devices"
        messages.write(f"Apply this to {devices}? Type yes to go on: ")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def applying(self, asked: JobRequest) -> JobRequest:
        """The request that applies what was shown, to the devices that it was shown for."""
        delivery = asked.delivery.reviewing(self._steps)
        return replace(asked, target=list(self._steps), tgt_type="list", delivery=delivery)
