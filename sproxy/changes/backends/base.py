"""What the engine needs from each way of changing a device."""

from __future__ import annotations

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sproxy.changes import history
from sproxy.changes.plan import ChangePlan, Intent
from sproxy.configtree import device_diff, remediation
from sproxy.configtree import tree as trees
from sproxy.configtree.diff import NO_DIFF, Diff, between
from sproxy.configtree.parser import Line
from sproxy.core.errors import DeviceError, Refused

if TYPE_CHECKING:
    from sproxy.connections.link import Link
    from sproxy.context import DeviceContext

_PASSES = 3


@dataclass(frozen=True)
class Undone:
    """What undoing a change came to. Each part is a diff from the config before it."""

    #: What could not be taken back.
    left: Diff = NO_DIFF
    #: What was left alone, as the change does not reach it.
    spared: Diff = NO_DIFF
    #: What was taken back although the change was not expected to make it.
    unexpected: Diff = NO_DIFF


class Backend(ABC):
    """One change to one device. It keeps no session, as the link may replace those."""

    #: Whether the device holds a candidate, and gives the diff itself.
    has_candidate = True

    def __init__(self, ctx: DeviceContext) -> None:
        self.ctx, self.link = ctx, ctx.link
        self.platform = ctx.platform
        self.began = time.monotonic()
        #: The running config before the change, where it is needed.
        self.before = ""
        #: Whether the device is known to have started its timer.
        self.armed = False
        #: Whether sproxy, and not the timer, has set about taking the change back.
        self.undoing = False
        #: What the device remarked on lines that it took.
        self.remarks: list[str] = []

    def open(self) -> None:
        self.link.napalm()

    @abstractmethod
    def read(self, source: str = "running") -> str: ...

    @abstractmethod
    def plan(self, intent: Intent) -> ChangePlan:
        """Tell what the change would do. The running config stays as it is."""

    @abstractmethod
    def commit(self, plan: ChangePlan) -> None:
        """Apply the last plan. `Refused` is a definite no; after any other error, who knows."""

    @abstractmethod
    def discard(self) -> None:
        """Leave no candidate and no lock."""

    @abstractmethod
    def rollback(self) -> tuple[Diff, Diff]:
        """Take back the last change. Give the diff, and what could not be taken back."""

    def planned(
        self,
        intent: Intent,
        diff: Diff,
        shares: Iterable[Diff],
        commands: Iterable[Iterable[Line]] = (),
    ) -> ChangePlan:
        base = history.digest(self.before) if self.before else ""
        return ChangePlan(intent, diff, tuple(shares), tuple(map(tuple, commands)), base)

    def no_timer(self) -> str:
        """Why the device cannot revert a change by itself, or "" if it can."""
        return "this platform has no timer that reverts a change"

    def pending(self) -> bool:
        """Whether a timer is running."""
        return False

    def confirm(self) -> None:
        raise Refused(self.no_timer())

    def cancel(self) -> None:
        raise Refused(self.no_timer())

    def await_check(self) -> None:
        """Note what undoing the change will need, if its check fails and no timer runs."""
        return

    def save(self) -> None:
        """Make the running config the startup config, where those are two things."""
        return

    def drift(self) -> Diff:
        """How the running config now differs from `before`."""
        return device_diff.of_texts(self.before, self.read())

    @abstractmethod
    def undo(self) -> Undone:
        """Go back to `before` after a failure."""

    def remember(self, intent: Intent) -> None:
        """Note what a later job needs, to confirm the change or to roll it back."""
        if intent.provisional:
            history.note(self.ctx, intent, {})


class Indented(Backend):
    """A platform whose config is the commands that make it, so that a way back can be computed."""

    after: trees.Tree | None = None

    @abstractmethod
    def send_back(self, lines: list[Line]) -> None:
        """Apply as many of these lines as the device will take."""

    def parsed(self, text: str) -> trees.Tree:
        return trees.parse(text, self.platform)

    def diff(self, old: trees.Tree, new: trees.Tree) -> Diff:
        return between(old, new, self.platform)

    def drift(self) -> Diff:
        self.after = self.parsed(self.read())
        return self.diff(self.parsed(self.before), self.after)

    def undo(self) -> Undone:
        wanted = self.parsed(self.before)
        return Undone(self.diff(wanted, self._restore(self.parsed(self.read()), lambda _: wanted)))

    def _restore(self, now: trees.Tree, goal: Callable[[trees.Tree], trees.Tree]) -> trees.Tree:
        for attempt in range(_PASSES):
            if not self.diff(now, wanted := goal(now)):
                break
            self.send_back(remediation.commands(now, wanted, self.platform, again=attempt == 1))
            now = self.parsed(self.read())
        return now

    def remember(self, intent: Intent) -> None:
        after = self.after or self.parsed(self.read())
        history.write(self.ctx, intent, self.parsed(self.before), after)

    def rollback(self) -> tuple[Diff, Diff]:
        now = self.parsed(self.read())
        wanted = history.earlier(self.ctx, now)
        if self.link.dry_run:
            return self.diff(now, wanted), NO_DIFF
        self.link.changing = "the rollback may be partly applied"
        reached = self._restore(now, lambda _: wanted)
        return self.diff(now, reached), self.diff(wanted, reached)


@contextlib.contextmanager
def silence_limit(link: Link, wanted: bool = True) -> Iterator[None]:
    """Give up on a silent device after a third of the timeout, to keep time for what follows."""
    limit, waiting = link.timeout / 3, [wanted]

    def give_up() -> None:
        if waiting[0]:
            error = DeviceError(f"the device was silent for {limit:.3g} s while {link.phase}")
            link.interrupt(error, final=False)

    if wanted:
        link.loop.soon(link.loop.event_loop.call_later, limit, give_up)
    try:
        yield
    finally:
        waiting[0] = False
