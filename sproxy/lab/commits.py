"""What the platforms with a candidate config share: a commit, its faults and its timer."""

from __future__ import annotations

import asyncio
import re
import time
from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sproxy.lab import topology
from sproxy.lab.ios.system import Interrupted
from sproxy.lab.platforms import System

if TYPE_CHECKING:
    from sproxy.lab.faults import Faults
    from sproxy.lab.model import Model
    from sproxy.lab.tree import Node


class Timer(NamedTuple):
    config: Node  # what comes back when it runs out
    seconds: int  # on the device's clock, whose minute is the lab's
    since: float
    handle: asyncio.TimerHandle


class CommitSystem(System):
    """The running config is never edited in place: a commit adopts another tree."""

    timer: Timer | None = None
    _running: Node | None = None

    @abstractmethod
    def first_config(self) -> Node:
        """The config that gives the device its initial model."""

    @abstractmethod
    def model_of(self, root: Node) -> Model:
        """What a config means."""

    @cached_property
    def ports(self) -> dict[str, int]:
        return {self.interface_name("port", port): port for port in range(topology.PORTS)}

    @cached_property
    def factory(self) -> Node:
        return self.first_config()

    @property
    def running(self) -> Node:
        return self._running or self.factory

    @property
    def uptime(self) -> float:
        return time.time() - self.device.booted

    def read_model(self) -> Model:
        return self.model_of(self._running) if self._running else self.device.initial_model()

    def adjust(self, before: Faults) -> None:
        """No fault of these platforms lives in the config."""

    def rejects(self, line: str) -> bool:
        """Whether the device's faults reject a config line. They may end the session instead."""
        faults = self.device.faults
        for pattern, drop in ((faults.hang_on_config, False), (faults.drop_on_config, True)):
            if pattern and re.search(pattern, line):
                raise Interrupted(drop)
        return bool(faults.reject_config and re.search(faults.reject_config, line))

    def adopt(self, root: Node) -> None:
        self._running = root
        self.device.config_changed(self.model_of(root).at(topology.MANAGEMENT_PORT))

    def commit(self, root: Node, what: str, revert_in: int | None = None) -> None:
        """Make a tree the running config, for good or for some seconds."""
        self.stop_timer()
        if revert_in is not None:
            delay = revert_in / 60 * self.device.lab.minute
            handle = asyncio.get_running_loop().call_later(delay, self.revert)
            self.timer = Timer(self.running, revert_in, time.time(), handle)
        self.device.record.count("commits")
        self.device.record.note("writes", what)
        self.adopt(root)
        faults = self.device.faults
        if faults.hang_on_commit or faults.drop_on_commit:
            raise Interrupted(faults.drop_on_commit)

    def confirm(self) -> None:
        self.stop_timer()
        self.device.record.note("writes", "confirm")

    def stop_timer(self) -> None:
        if self.timer:
            self.timer.handle.cancel()
            self.timer = None

    def revert(self) -> None:
        if timer := self.timer:
            self.stop_timer()
            self.device.record.count("reverts")
            self.adopt(timer.config)
