"""Decides when a reaction runs, and whether: debouncing, order, and the guards against storms."""

from __future__ import annotations

import threading
from collections import Counter, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sproxy.server.reactor.reactions import Reaction
    from sproxy.server.reactor.rules import Rule

MAX_WAITING = 10_000
MAX_CHAIN = 8
#: A reaction whose event keeps coming waits at most this many times its debounce.
PATIENCE = 10
#: With differing arguments, a reaction may run on one target this many times its limit.
VARIETY = 10
WINDOW = 60.0

#: The reactions that led to an event, in order.
Chain = tuple[str, ...]


@dataclass
class Waiting:
    reaction: Reaction
    rule: Rule
    tag: str
    chain: Chain
    first: float
    last: float
    events: int = 1
    #: What its target selects, once that has been looked up.
    devices: Collection[str] | None = None

    @property
    def lane(self) -> str:
        """Reactions on one target run one after another."""
        target = self.reaction.target
        return ",".join(target) if isinstance(target, list) else target

    @property
    def due(self) -> float:
        return min(self.last + self.rule.debounce, self.first + PATIENCE * self.rule.debounce)


class Guard:
    """Holds no clock and no thread. A refusal is returned, as its reason."""

    def __init__(self) -> None:
        #: In the order of each one's latest event, so that a flap ends on its last state.
        self._waiting: dict[str, Waiting] = {}
        self._runs: deque[tuple[float, tuple[str, str]]] = deque()
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._waiting)

    def offer(self, reaction: Reaction, rule: Rule, tag: str, chain: Chain, now: float) -> str:
        if str(reaction) in chain:
            return "it is a loop: this event came from the reaction's own job"
        if len(chain) >= MAX_CHAIN:
            return f"it is the end of a chain of {MAX_CHAIN} reactions"
        new = Waiting(reaction, rule, tag, (*chain, str(reaction)), now, now)
        with self._lock:
            if old := self._waiting.pop(repr(reaction), None):
                new.first, new.events, new.devices = old.first, old.events + 1, old.devices
                new.chain = tuple(dict.fromkeys(old.chain + new.chain))
            elif len(self._waiting) >= MAX_WAITING:
                return f"{MAX_WAITING} reactions are waiting already"
            self._waiting[repr(reaction)] = new
        return ""

    def take(self, now: float, free: Callable[[Waiting], bool]) -> Waiting | None:
        """The next reaction that is due, `free` to start, and not behind another on its target."""
        held = set()
        with self._lock:
            entries = list(self._waiting.items())
        for key, waiting in entries:
            queue = (waiting.lane, waiting.rule.debounce)
            if waiting.due <= now and queue not in held and free(waiting):
                with self._lock:  # a later event may have put it off meanwhile
                    return self._waiting.pop(key) if self._waiting.get(key) is waiting else None
            held.add(queue)
        return None

    def admit(self, waiting: Waiting, now: float) -> str:
        """Count a run. This catches the loops that pass through a device or a file."""
        while self._runs and self._runs[0][0] <= now - WINDOW:
            for key in self._runs.popleft()[1]:
                self._counts[key] -= 1
                if not self._counts[key]:
                    del self._counts[key]
        keys = (repr(waiting.reaction), f"{waiting.reaction} {waiting.lane}")
        limit = waiting.rule.limit
        for key, most in zip(keys, (limit, limit * VARIETY), strict=True):
            if self._counts[key] >= most:
                return f"it has run {most} times in a minute; raise `limit` if that is meant"
        self._runs.append((now, keys))
        self._counts.update(keys)
        return ""

    def keep(self, files: Collection[str]) -> list[Waiting]:
        """Drop and give the reactions of all other files."""
        with self._lock:
            gone = [key for key, each in self._waiting.items() if each.reaction.file not in files]
            return [self._waiting.pop(key) for key in gone]
