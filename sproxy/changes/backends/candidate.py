"""Changes through a NAPALM driver whose device has a candidate config."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from sproxy.changes.backends.base import UNREAD, Backend, Config, silence_limit
from sproxy.changes.journal.entry import Record
from sproxy.changes.options import Intent
from sproxy.changes.plan import ChangePlan
from sproxy.configtree import device_diff
from sproxy.configtree.diff import Diff
from sproxy.configtree.parser import Line
from sproxy.configtree.text import check_size, checked
from sproxy.configtree.tree import Tree, key_of
from sproxy.core.errors import DeviceError, Refused
from sproxy.platforms.volatile import steady

#: The libraries' errors that carry the device's own no. Any other may be a broken session.
_REFUSALS = re.compile(
    r"(?:Merge|Replace)ConfigException|Commit(?:Error|ConfirmException)|CommandError"
    r"|ConfigLoadError|LockError|SessionLockedException|InvalidInputError|RPCError"
)
#: pyIOSXR ends the device's own errors with this, and then the whole request.
_XR_REQUEST = "\nOriginal call was: "


@contextlib.contextmanager
def refusing(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as exc:
        answered = _REFUSALS.fullmatch(type(exc).__name__) or _XR_REQUEST in str(exc)
        if isinstance(exc, DeviceError) or not answered:
            raise
        raise Refused(f"the device rejected {what}: {_said(exc)}") from None


def _said(error: Exception) -> str:
    """PyEZ's errors are lists of maps, which name the word or the place at fault."""
    faults = getattr(error, "errs", None) or (error.args[0] if error.args else None)
    if isinstance(faults, list) and faults and all(isinstance(f, dict) for f in faults):
        return "; ".join(
            " at ".join(
                str(f[key]).strip() for key in ("message", "bad_element", "edit_path") if f.get(key)
            )
            for f in faults
        )
    return " ".join(str(error).partition(_XR_REQUEST)[0].split())


class Candidate(Backend):
    """Any driver, through NAPALM's own methods."""

    knows_syntax = False
    _loaded: Any = None

    @property
    def driver(self) -> Any:
        return self.ctx.napalm

    def read(self, source: str = "running") -> str:
        text = steady(str(self.ctx.napalm.get_config(retrieve=source)[source]), self.platform)
        if not text.strip():
            raise Refused(f"the device has no {source} config")
        return text

    def check(self, text: str) -> None:
        check_size(text)
        if self.platform.driver(self.ctx.settings.driver).runs_text:
            checked(text, self.platform)

    def plan(self, intent: Intent) -> ChangePlan:
        for text in intent.texts:
            self.check(text)
        self._loaded, diffs = self.driver, []
        with refusing("the config"):
            for at, text in enumerate(intent.texts):
                if text.strip() or (intent.replace and not at):
                    self.fill(text, replace=intent.replace and not at)
                diffs.append(self.candidate_diff(intent))
        diff, shares = device_diff.read(diffs[-1]), device_diff.shares(diffs)
        if not diff or self.link.dry_run:
            return ChangePlan(intent, diff, shares)
        base = self.running()
        return ChangePlan(intent, diff, shares, (), base, self.expected(intent, base))

    def running(self) -> Config:
        try:
            return super().running()
        except NotImplementedError:
            return UNREAD

    def expected(self, intent: Intent, base: Config) -> Tree | None:
        """The config that committing the candidate will give, if its syntax is known."""
        return None

    def compare(self, old: Config, new: Config) -> Diff:
        return device_diff.of_texts(old.text, new.text)

    def fill(self, text: str, replace: bool) -> None:
        load = self.driver.load_replace_candidate if replace else self.driver.load_merge_candidate
        load(config=text)

    def candidate_diff(self, intent: Intent) -> str:
        return str(self.driver.compare_config() or "")

    def commit(self, plan: ChangePlan) -> None:
        self.commit_candidate(plan.intent.timer)

    def commit_options(self) -> dict[str, Any]:
        """Further keywords for the driver's `commit_config`."""
        return {}

    def commit_candidate(self, seconds: int = 0) -> None:
        timer = {"revert_in": seconds} if seconds else {}
        with refusing("the commit"), silence_limit(self.link, bool(timer)):
            self.driver.commit_config(**timer, **self.commit_options())
        self._loaded, self.armed = None, bool(timer)

    def discard(self) -> None:
        # The candidate and the lock of an earlier session have ended with it.
        if self._loaded is not None and self._loaded is self.driver:
            self.driver.discard_config()
        self._loaded = None

    def restore_kept(self, record: Record, commits: int) -> bool:
        """The driver's rollback takes back one commit, and a second would take back the first."""
        if commits == 1:
            self.take_back()
        elif record.config:
            self._commit_text(record.config, replace=True)
        return commits == 1 or bool(record.config)

    def take_back(self) -> None:
        with refusing("the rollback"):
            self.driver.rollback()

    def send_back(self, lines: list[Line]) -> None:
        rows = (" " * line.indent + key_of(line) for line in lines)
        try:
            self._commit_text("\n".join(rows), replace=False)
        except Refused as exc:  # reading the config back shows what this leaves
            self.remarks.append(str(exc))
            self.discard()

    def _commit_text(self, text: str, replace: bool) -> None:
        self._loaded = self.driver
        with refusing("the rollback"):
            self.fill(text, replace)
        self.commit_candidate()
