"""Changes on IOS XR, with what NAPALM's two drivers leave unchecked."""

from __future__ import annotations

from typing import Any
from xml.sax.saxutils import escape

from sproxy.changes import history
from sproxy.changes.backends.base import Undone
from sproxy.changes.backends.candidate import Candidate, refusing
from sproxy.changes.plan import ChangePlan, Intent
from sproxy.configtree import device_diff
from sproxy.configtree import tree as trees
from sproxy.configtree.diff import NO_DIFF, Diff, between
from sproxy.connections.drivers.xr_patches import in_config_mode, no_second_commit
from sproxy.core.errors import Refused
from sproxy.platforms.verdict import refusal


class _Xr(Candidate):
    """The device's rollback undoes its last commit, whoever made it, and is a commit itself."""

    def plan(self, intent: Intent) -> ChangePlan:
        plan = super().plan(intent)
        if plan.diff and not self.link.dry_run:
            self.before = self.read()
        return plan

    def undo(self) -> Undone:
        history.forget(self.ctx)
        return super().undo()

    def remember(self, intent: Intent) -> None:
        after = self.read()
        history.write_digest(
            self.ctx, intent, self.before, after, diff=str(device_diff.of_texts(after, self.before))
        )

    def rollback(self) -> tuple[Diff, Diff]:
        self.before = self.read()
        record = history.read_digest(self.ctx, self.before)
        if not self.link.dry_run:
            self.link.changing = "the rollback may have been committed"
            self.take_back()
            if history.digest(now := self.read()) != record["digest"]:
                self.remarks.append("The device's last commit was not this change, and is undone.")
                return device_diff.of_texts(self.before, now), device_diff.read(record["diff"])
        return device_diff.read(record["diff"]), NO_DIFF


class XrNetconf(_Xr):
    def fill(self, text: str, replace: bool) -> None:
        """The driver pastes CLI text into its XML as it is."""
        super().fill(escape(text) if self.driver.config_encoding == "cli" else text, replace)


class Xr(_Xr):
    """Through the XML agent."""

    @property
    def driver(self) -> Any:
        return self.ctx.napalm.sproxy_target

    def fill(self, text: str, replace: bool) -> None:
        """The driver's load sees no rejection but "Invalid input", and forgets a replace."""
        driver = self.driver
        with refusing("the lock on its config"):
            driver.device.lock()
        driver.replace = replace or (driver.pending_changes and driver.replace)
        driver.pending_changes = True
        reply = in_config_mode(driver.device, text)
        if any(row.lstrip().startswith("%") and refusal("", row) for row in reply.splitlines()):
            raise Refused(f"the device rejected the config: {' '.join(reply.split())}")

    def compare(self, intent: Intent) -> str:
        if not intent.replace:  # the driver's diff of the same two runs the last lines together
            return str(device_diff.of_texts(self.read(), self.read("candidate")))
        if diff := super().compare(intent):
            return diff
        # The device's diff of a replace can miss that a set or a policy is gone.
        texts = self.read(), in_config_mode(self.driver.device, "show configuration")
        running, candidate = (trees.parse(text, self.platform) for text in texts)
        return str(between(running, candidate, self.platform))

    def commit(self, plan: ChangePlan) -> None:
        error = Refused("another session has committed meanwhile; run the change again")
        with no_second_commit(self.driver.device, error):
            super().commit(plan)

    def take_back(self) -> None:
        """The driver's request starts by unlocking, and ends by locking."""
        self._loaded = self.driver
        with refusing("the lock on its config"):
            self.driver.device.lock()
        super().take_back()
        self.discard()
