"""What the engine needs from each way of changing a device."""

from __future__ import annotations

import contextlib
import hashlib
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sproxy.configtree import tree as trees
from sproxy.configtree.diff import NO_DIFF, Diff, between
from sproxy.configtree.sharing import parse_shared
from sproxy.connections.whole_config import whole_config
from sproxy.core.errors import DeviceError, Refused
from sproxy.platforms.volatile import without_ciphers

if TYPE_CHECKING:
    from sproxy.changes.journal.entry import Record
    from sproxy.changes.options import Intent
    from sproxy.changes.plan import ChangePlan
    from sproxy.configtree.parser import Line
    from sproxy.connections.link import Link
    from sproxy.context import DeviceContext
    from sproxy.platforms.definition import Platform

#: Seconds for which the states of one run share a config that has been read.
_FRESH = 30.0
#: A timer that fires this many seconds late was held up by our own process.
_LATE = 1.0


class NoReplace(Refused):
    """The device has no way of its own to replace its whole config."""

    def __init__(
        self,
        why: str = "this platform has no way to replace its config",
        fix: str = "merge instead",
    ) -> None:
        super().__init__(why, fix)
        self.why, self.fix = why, fix

    def __str__(self) -> str:
        return f"{self.why}; {self.fix}"


class Config:
    """A config as it was read. Nobody may alter its tree, as several plans share it."""

    def __init__(self, text: str, platform: Platform | None, earlier: Config | None = None) -> None:
        """`platform` is None where the syntax is not known. `earlier` is of the same device."""
        self._packed = zlib.compress(text.encode(errors="surrogatepass"), 1)
        self._platform = platform
        self._earlier = earlier._tree if earlier else None
        self.read_at = time.monotonic()
        self._tree: trees.Tree | None = None

    @property
    def text(self) -> str:
        """It is seldom wanted again, and a job may hold several large ones for each device."""
        return zlib.decompress(self._packed).decode(errors="surrogatepass")

    @property
    def tree(self) -> trees.Tree | None:
        if self._tree is None and self._platform is not None:
            self._tree = parse_shared(self.text, self._platform, self._earlier or {})
            self._earlier = None
        return self._tree

    @property
    def sections(self) -> trees.Tree:
        """The tree, for code that knows the syntax."""
        return self.tree or {}

    @cached_property
    def digest(self) -> str:
        text = without_ciphers(self.text, self._platform) if self._platform else self.text
        return hashlib.sha256(text.encode(errors="replace")).hexdigest() if text else ""


#: Stands for a config that was not needed, or that the driver cannot read.
UNREAD = Config("", None)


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
    #: Whether the config can be parsed, so that a way back can be computed.
    knows_syntax = True

    def __init__(self, ctx: DeviceContext) -> None:
        self.ctx, self.link, self.platform = ctx, ctx.link, ctx.platform
        self.began = time.monotonic()
        #: Whether the device is known to have started its timer.
        self.armed = False
        #: What the device remarked on lines that it took.
        self.remarks: list[str] = []
        #: The lines that the device took, and whose effect no config has shown so far.
        self.unseen: list[str] = []
        self._configs: dict[tuple[type, str], Config] = {}
        self._first: Config | None = None

    def open(self) -> None:
        self.link.napalm()

    @abstractmethod
    def read(self, source: str = "running") -> str:
        """Ask the device for a config."""

    def config(self, source: str = "running") -> Config:
        """A whole config as it was last read, by this change or an earlier state of the run."""
        key, shared = (type(self), source), self._shared_configs()
        found = self._configs.get(key)
        if found is None:
            found = shared.get(key)
            if found is None or time.monotonic() - found.read_at > _FRESH:
                found = self._fetch(source)
            self._configs[key] = shared[key] = found
        return found

    def _fetch(self, source: str) -> Config:
        if not self.knows_syntax:
            return Config(self.read(source), None)
        text = whole_config(self.link, lambda: self.read(source), source)
        config = Config(text, self.platform, self._first)
        self._first = self._first or config
        return config

    def running(self) -> Config:
        return self.config()

    def reread(self) -> Config:
        self.forget("running")
        return self.running()

    def forget(self, source: str) -> None:
        """Call this before anything that may change that config."""
        self._configs.pop((type(self), source), None)
        shared = self._shared_configs()
        for key in [key for key in shared if key[1] == source]:
            del shared[key]

    def _shared_configs(self) -> dict[tuple[type, str], Config]:
        memory = self.link.memory
        return memory.setdefault("configs", {}) if memory.get("share configs") else {}

    def startup(self) -> trees.Tree | None:
        """The startup config, if the device keeps one apart and shows the whole of it."""
        return None

    def _startup_if_readable(self) -> trees.Tree | None:
        try:
            return self.config("startup").tree
        except Refused:
            key = (type(self), "startup")  # so that it is not asked for again
            self._configs[key] = self._shared_configs()[key] = Config("", None)
            return None

    def compare(self, old: Config, new: Config) -> Diff:
        return between(old.sections, new.sections, self.platform)

    def observe(self, plan: ChangePlan) -> Diff:
        """Read the config, and tell how it differs from the one that the plan was made from."""
        return self.compare(plan.base, self.reread())

    @abstractmethod
    def plan(self, intent: Intent) -> ChangePlan:
        """Tell what the change would do. The running config stays as it is."""

    def check_time(self, plan: ChangePlan) -> None:
        """Refuse a plan that is sure to outlast the timeout that the user gave."""
        return

    @abstractmethod
    def commit(self, plan: ChangePlan) -> None:
        """Apply the last plan. `Refused` is a definite no; after any other error, who knows."""

    @abstractmethod
    def discard(self) -> None:
        """Leave no candidate and no lock."""

    def clear_leftovers(self) -> None:
        """Remove what an earlier run that was killed has left in the way. The device is locked."""
        return

    @abstractmethod
    def send_back(self, lines: list[Line]) -> None:
        """Apply as many of these lines as the device will take."""

    def restore_kept(self, record: Record, commits: int) -> bool:
        """Return to the config before our last `commits`, if the device has kept it."""
        return False

    def restore_checkpoint(self) -> None:
        """Return to the whole config as it was before the first line, if the device has a copy."""
        return

    def typed(self) -> list[list[Line]]:
        """The lines of each text that the device took one by one, or may have."""
        return []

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

    def save(self) -> None:
        """Make the running config the startup config, where those are two things."""
        return

    def saved(self) -> None:
        """Note that the startup config is now the running one."""
        self.forget("startup")
        if running := self._configs.get((type(self), "running")):
            self._shared_configs()[type(self), "startup"] = running


@contextlib.contextmanager
def silence_limit(link: Link, wanted: bool = True) -> Iterator[None]:
    """Give up on a silent device after a third of the timeout, to keep time for what follows."""
    limit, waiting = link.timeout / 3, [wanted]

    def look_after(seconds: float) -> None:
        due = time.monotonic() + seconds
        link.loop.soon(link.loop.event_loop.call_later, seconds, look, due)

    def look(due: float) -> None:
        if not waiting[0]:
            return
        now = time.monotonic()
        if now - due > _LATE:  # this process was suspended, which is not the device's silence
            look_after(limit)
        elif now < link.progressed + limit:
            look_after(link.progressed + limit - now)
        else:
            error = DeviceError(f"the device was silent for {limit:.3g} s while {link.phase}")
            link.interrupt(error, final=False)

    if wanted:
        look_after(limit)
    try:
        yield
    finally:
        waiting[0] = False
