"""Keeps a wrong shared password from locking an account out."""

from __future__ import annotations

import hashlib
import queue
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from sproxy.core.errors import LoginWithheld

if TYPE_CHECKING:
    from sproxy.connections.link import Link

_LONGEST_TURN = 15.0


def credential(username: str | None, password: str) -> bytes:
    """A name for one user name and password. It lives in memory only."""
    return hashlib.sha256(f"{username}\0{password}".encode(errors="replace")).digest()


class Guard(Protocol):
    def proven(self, key: bytes) -> bool:
        """Whether this password may be tried freely: it has worked, or there is no limit."""

    def ask(self, key: bytes, answer: Callable[[bool], None]) -> None:
        """Call `answer`, now or later, with whether this password may be tried."""

    def tell(self, key: bytes, accepted: bool | None, frees_turn: bool) -> None:
        """Report a permitted attempt. None means that there is no verdict."""


@dataclass
class _Record:
    proven: bool = False
    refusals: int = 0
    trying: int = 0
    waiting: deque[Callable[[bool], None]] = field(default_factory=deque)


class LoginGuard:
    """Until a password has worked once, no more than `limit` devices ever get to refuse it."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._records: dict[bytes, _Record] = {}
        self._lock = threading.Lock()

    def proven(self, key: bytes) -> bool:
        return not self._limit or (key in self._records and self._records[key].proven)

    def ask(self, key: bytes, answer: Callable[[bool], None]) -> None:
        with self._lock:
            self._records.setdefault(key, _Record()).waiting.append(answer)
        self._release(key)

    def tell(self, key: bytes, accepted: bool | None, frees_turn: bool) -> None:
        with self._lock:
            record = self._records.setdefault(key, _Record())
            if frees_turn:
                record.trying -= 1
            if accepted:
                record.proven = True
            elif accepted is False:
                record.refusals += 1
        self._release(key)

    def _release(self, key: bytes) -> None:
        answers = []
        with self._lock:
            record = self._records[key]
            while record.waiting:
                if self.proven(key) or record.refusals + record.trying < self._limit:
                    record.trying += 1
                    answers.append((record.waiting.popleft(), True))
                elif record.refusals >= self._limit:
                    answers.append((record.waiting.popleft(), False))
                else:
                    break
        for answer, allowed in answers:
            answer(allowed)


class Attempt:
    """One device's turn at a password. Ask, then send the password, then `end`."""

    def __init__(self, link: Link, username: str | None, password: str) -> None:
        self._link = link
        self._username = username
        self._key = credential(username, password)
        self._granted = self._ended = False
        #: Whether this is the device's own password, and not a jump host's.
        self._is_own = password == link.settings.password
        self._lock = threading.Lock()

    def ask(self, answer: Callable[[bool], None]) -> None:
        """`answer` may be called in any thread."""

        def answered(allowed: bool) -> None:
            with self._lock:
                self._granted, late = allowed, self._ended
            if allowed and late:
                self._release()
            elif allowed and not loop.guard.proven(self._key):
                # If this device is slow to answer, pass its turn on before the others time out.
                patience = min(_LONGEST_TURN, self._link.timeout / 3)
                loop.soon(loop.event_loop.call_later, patience, self._release)
            tell(allowed)

        def tell(allowed: bool) -> None:
            if allowed and self._is_own:
                self._link.access.unanswered = True
            answer(allowed)

        loop = self._link.loop
        if loop.guard.proven(self._key):
            tell(True)
        else:
            loop.guard.ask(self._key, answered)

    def wait(self) -> None:
        """`ask`, for a library that blocks. Raises `Skipped` if the answer is no."""
        inbox: queue.SimpleQueue[bool | None] = queue.SimpleQueue()
        self.ask(inbox.put)
        self._link.on_cut(lambda: self.end(None))
        with self._link.waking(inbox):
            allowed = inbox.get()
        self._link.check()
        if not allowed:
            raise self.skipped()

    def end(self, accepted: bool | None) -> None:
        with self._lock:
            granted, self._granted, self._ended = self._granted, False, True
        if accepted is not None and self._is_own:
            self._link.access.unanswered = False
        guard = self._link.loop.guard
        if granted or (accepted is not None and not guard.proven(self._key)):
            guard.tell(self._key, accepted, granted)

    def _release(self) -> None:
        with self._lock:
            granted, self._granted = self._granted, False
        if granted:
            self._link.loop.guard.tell(self._key, None, True)

    def skipped(self) -> LoginWithheld:
        limit = self._link.loop.ctx.config.max_auth_failures
        return LoginWithheld(
            f"not tried, to avoid a lock-out: the password of {self._username!r} was refused "
            f"{limit} times and never accepted; correct it, or raise max_auth_failures"
        )
