"""Changes on Junos, through NETCONF."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from sproxy.changes import history
from sproxy.changes.backends.candidate import Candidate, refusing
from sproxy.changes.options import check_minutes
from sproxy.changes.plan import ChangePlan, Intent
from sproxy.configtree import device_diff
from sproxy.configtree.diff import NO_DIFF, Diff
from sproxy.connections.drivers.api_patches import take_lock
from sproxy.core.errors import Refused

#: How many earlier configs Junos keeps.
_KEPT = 49


class Junos(Candidate):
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
            plan = super().plan(intent)
        if plan.diff and not self.link.dry_run:
            self.before = self.before or self.read()
        return plan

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

    def remember(self, intent: Intent) -> None:
        history.write_digest(self.ctx, intent, self.before, self.read())

    def rollback(self) -> tuple[Diff, Diff]:
        """`rollback 1` is not always it: confirming, cancelling and reverting are commits too."""
        self._lock()
        wanted = history.read_digest(self.ctx, self.read())["digest"]
        for number in range(1, _KEPT + 1):
            self._load_earlier(number)
            if history.digest(self.read("candidate")) == wanted:
                break
        else:
            raise Refused("the device no longer keeps the config from before the last change")
        diff = str(self.driver.compare_config())
        if not self.link.dry_run:
            self.link.changing = "the rollback may have been committed"
            self.commit_candidate()
        return device_diff.read(diff), NO_DIFF

    def _load_earlier(self, number: int) -> None:
        self._loaded = self.driver
        with refusing("the rollback"):
            if self.driver.config_private and number == 1:
                self.driver.device.rpc.open_configuration(private=True, ignore_warning=True)
            self.driver.device.cu.rollback(rb_id=number, ignore_warning=True)
