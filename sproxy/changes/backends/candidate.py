"""Changes through a NAPALM driver whose device has a candidate config."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from sproxy.changes import history
from sproxy.changes.backends.base import Backend, Preview, Undone, silence_limit
from sproxy.changes.request import Change, check_minutes
from sproxy.configtree.shares import shares_of
from sproxy.configtree.text import Refused, check_size, checked
from sproxy.connections.drivers.api_patches import take_lock
from sproxy.core.errors import DeviceError
from sproxy.platforms.volatile import steady

#: The libraries' errors that carry the device's own no. Any other may be a broken session.
_REFUSALS = re.compile(
    r"(?:Merge|Replace)ConfigException|Commit(?:Error|ConfirmException)|CommandError"
    r"|ConfigLoadError|LockError|SessionLockedException|InvalidInputError|RPCError"
)
#: pyIOSXR ends the device's own errors with this, and then the whole request.
_XR_REQUEST = "\nOriginal call was: "
#: How many earlier configs Junos keeps.
_KEPT = 49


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

    _loaded: Any = None
    #: The config as a commit left it, where a check follows with no timer.
    _committed = ""

    @property
    def driver(self) -> Any:
        return self.ctx.napalm

    def read(self, source: str = "running") -> str:
        text = steady(str(self.ctx.napalm.get_config(retrieve=source)[source]))
        if not text.strip():
            raise Refused(f"the device has no {source} config")
        return text

    def check(self, text: str) -> None:
        check_size(text)
        if self.dialect.name:
            checked(text, self.dialect)

    def load(self, change: Change) -> Preview:
        for text in change.texts:
            self.check(text)
        if change.timer or change.verify:
            self.before = self.read()
        self._loaded, diffs = self.driver, []
        with refusing("the config"):
            for at, text in enumerate(change.texts):
                if text.strip() or (change.replace and not at):
                    self.fill(text, replace=change.replace and not at)
                diffs.append(self.compare(change))
        return Preview(diffs[-1], shares_of(diffs))

    def fill(self, text: str, replace: bool) -> None:
        load = self.driver.load_replace_candidate if replace else self.driver.load_merge_candidate
        load(config=text)

    def compare(self, change: Change) -> str:
        return str(self.driver.compare_config() or "")

    def commit(self, change: Change) -> None:
        timer = {"revert_in": change.timer} if change.timer else {}
        with refusing("the commit"), silence_limit(self.link, bool(timer)):
            self.driver.commit_config(**timer)
        self._loaded, self.armed = None, bool(timer)

    def await_check(self) -> None:
        self._committed = self.read()

    def discard(self) -> None:
        # The candidate and the lock of an earlier session have ended with it.
        if self._loaded is not None and self._loaded is self.driver:
            self.driver.discard_config()
        self._loaded = None

    def undo(self) -> Undone:
        """The driver takes back the last commit, which by now may be somebody else's."""
        if self._committed in ("", self.read()):
            self.take_back()
        return Undone(self.drift())

    def take_back(self) -> None:
        with refusing("the rollback"):
            self.driver.rollback()

    def rollback(self) -> tuple[str, str]:
        self.before = self.read()
        self.take_back()
        return self.drift(), ""


class Junos(Candidate):
    @property
    def driver(self) -> Any:
        return self.ctx.napalm.sproxy_target

    def read(self, source: str = "running") -> str:
        """What is committed is also what the device starts with."""
        return super().read("running" if source == "startup" else source).strip()

    def check(self, text: str) -> None:
        """NETCONF loads it as data, so no line can be a command."""
        check_size(text)

    def load(self, change: Change) -> Preview:
        check_minutes(change.timer, 65535)
        self._lock()
        with self._past_warnings():
            preview = super().load(change)
        if preview.diff and not self.link.dry_run:
            self.before = self.before or self.read()
        return preview

    def commit(self, change: Change) -> None:
        with self._past_warnings():
            super().commit(change)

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
        self.commit(Change(()))

    def cancel(self) -> None:
        self._lock()
        self._load_earlier(1)
        self.commit(Change(()))

    def remember(self, change: Change) -> None:
        history.write_digest(self.ctx, change, self.before, self.read())

    def rollback(self) -> tuple[str, str]:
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
            self.commit(Change(()))
        return diff, ""

    def _load_earlier(self, number: int) -> None:
        self._loaded = self.driver
        with refusing("the rollback"):
            if self.driver.config_private and number == 1:
                self.driver.device.rpc.open_configuration(private=True, ignore_warning=True)
            self.driver.device.cu.rollback(rb_id=number, ignore_warning=True)
