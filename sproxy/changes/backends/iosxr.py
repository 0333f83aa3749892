"""Changes on IOS XR, with what NAPALM's two drivers leave unchecked."""

from __future__ import annotations

from typing import Any
from xml.sax.saxutils import escape

from sproxy.changes.backends.base import Config
from sproxy.changes.backends.candidate import Candidate, refusing
from sproxy.changes.options import Intent
from sproxy.changes.plan import ChangePlan
from sproxy.configtree import device_diff
from sproxy.configtree import tree as trees
from sproxy.configtree.diff import between
from sproxy.configtree.forecast import forecast
from sproxy.configtree.text import checked
from sproxy.connections.drivers.xr_patches import in_config_mode, no_second_commit
from sproxy.core.errors import Refused
from sproxy.platforms.verdict import refusal


class XrNetconf(Candidate):
    def fill(self, text: str, replace: bool) -> None:
        """The driver pastes CLI text into its XML as it is."""
        super().fill(escape(text) if self.driver.config_encoding == "cli" else text, replace)


class Xr(Candidate):
    """Through the XML agent."""

    knows_syntax = True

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

    def expected(self, intent: Intent, base: Config) -> trees.Tree | None:
        pieces = [checked(text, self.platform) for text in intent.texts]
        return forecast({} if intent.replace else base.sections, pieces, self.platform).after

    def candidate_diff(self, intent: Intent) -> str:
        if not intent.replace:  # the driver's diff of the same two runs the last lines together
            return str(device_diff.of_texts(self.read(), self.read("candidate")))
        if diff := super().candidate_diff(intent):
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
