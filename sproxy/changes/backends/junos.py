"""Changes on Junos, through NETCONF."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from sproxy.changes.backends.base import Config
from sproxy.changes.backends.candidate import Candidate, refusing
from sproxy.changes.journal.entry import Record
from sproxy.changes.options import Intent, check_minutes
from sproxy.changes.plan import ChangePlan
from sproxy.configtree.parser import Line
from sproxy.configtree.tree import Tree, parse
from sproxy.connections.drivers.api_patches import take_lock
from sproxy.core.errors import Refused

#: How many earlier configs Junos keeps.
_KEPT = 49


class Junos(Candidate):
    knows_syntax = True

    @property
    def driver(self) -> Any:
        return self.ctx.napalm.sproxy_target

    def read(self, source: str = "running") -> str:
        """What is committed is also what the device starts with."""
        return super().read("running" if source == "startup" else source).strip()

    def plan(self, intent: Intent) -> ChangePlan:
        check_minutes(intent.timer, 65535)
        self._lock()
        with self._past_warnings():
            return super().plan(intent)

    def expected(self, intent: Intent, base: Config) -> Tree | None:
        return parse(self.read("candidate"), self.platform)

    def send_back(self, lines: list[Line]) -> None:
        self._lock()
        with self._past_warnings():
            super().send_back(lines)

    def commit_options(self) -> dict[str, Any]:
        return {"message": self.ctx.terms.comment} if self.ctx.terms.comment else {}

    def commit_candidate(self, seconds: int = 0) -> None:
        with self._past_warnings():
            super().commit_candidate(seconds)

    @contextlib.contextmanager
    def _past_warnings(self) -> Iterator[None]:
        """PyEZ raises on a warning, though the device has loaded, or committed, all the same."""
        driver = self.driver
        chosen, driver.ignore_warning = driver.ignore_warning, True
        try:
            yield
        finally:
            driver.ignore_warning = chosen

    def _lock(self) -> None:
        """Somebody's uncommitted edits must be neither committed nor discarded with ours."""
        driver = self.driver
        if driver.config_private:
            return
        if not driver.lock_disable:
            with refusing("the lock on its config"):
                take_lock(driver)
        elif driver.compare_config():
            raise Refused("the candidate holds somebody's uncommitted changes")
        self._loaded = driver

    def no_timer(self) -> str:
        return ""

    def pending(self) -> bool:
        return bool(self.driver.has_pending_commit())

    def confirm(self) -> None:
        self._lock()
        self.commit_candidate()

    def cancel(self) -> None:
        self._lock()
        self._load_earlier(1)
        self.commit_candidate()

    def restore_kept(self, record: Record, commits: int) -> bool:
        """`rollback 1` is not always it: confirming, cancelling and reverting are commits too."""
        self._lock()
        for number in range(1, _KEPT + 1):
            try:
                self._load_earlier(number)
            except Refused:  # the device has made fewer commits
                break
            if Config(self.read("candidate"), None).digest == record.before_digest:
                self.commit_candidate()
                return True
        self.discard()
        return False

    def _load_earlier(self, number: int) -> None:
        self._loaded = self.driver
        with refusing("the rollback"):
            if self.driver.config_private and number == 1:
                self.driver.device.rpc.open_configuration(private=True, ignore_warning=True)
            self.driver.device.cu.rollback(rb_id=number, ignore_warning=True)
