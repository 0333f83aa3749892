"""The life of the process: how it starts, takes signals and ends."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from sproxy.core.exit_codes import INTERRUPTED

_EXIT_HANDLER_SECONDS = 1
#: A SIGTERM this soon after a SIGTERM or SIGHUP is its echo: `timeout` sends two, for example.
_ECHO_SECONDS = 1.0
#: What a resident process says when it is ended at once.
UNFINISHED = "a change may be half made; `sproxyctl jobs rollback JID` takes back what is left"


def stop_signals() -> list[signal.Signals]:
    """The signals that act as Ctrl-C. Under `nohup`, SIGHUP stays ignored."""
    hangs_up = signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hangs_up else [])]


class Presses:
    """Tells a second Ctrl-C from an echo of the first. A terminal that closes sends two SIGHUPs."""

    def __init__(self) -> None:
        #: Once there has been a signal: until when a SIGTERM is only its echo.
        self._echo_ends: float | None = None

    def insists(self, number: int) -> bool:
        """Count a signal, and say whether it asks to end at once."""
        if self._echo_ends is None:
            self._echo_ends = 0 if number == signal.SIGINT else time.monotonic() + _ECHO_SECONDS
            return False
        if number == signal.SIGTERM:
            return time.monotonic() > self._echo_ends
        return number == signal.SIGINT


def end_at_once(last_words: str) -> NoReturn:
    if last_words:
        with suppress(OSError):
            os.write(2, f"\nsproxy: {last_words}\n".encode())
    os._exit(INTERRUPTED)


class Interrupts:
    """The first signal stops the work in good order; a second ends the process."""

    def __init__(self) -> None:
        self.seen = False
        #: What stops the job. Until there is one, a signal raises KeyboardInterrupt.
        self.cancel: Callable[[], None] | None = None
        #: What ends the job at once, and gives the last words.
        self.abandon: Callable[[], str] = str
        self.pid = os.getpid()
        self._presses = Presses()

    @contextmanager
    def handled(self) -> Iterator[None]:
        before = {number: signal.signal(number, self._handle) for number in stop_signals()}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        if os.getpid() != self.pid:
            # A forked worker hears the terminal's Ctrl-C too, but takes its orders from us.
            if number == signal.SIGTERM:
                os._exit(INTERRUPTED)
            return
        if self._presses.insists(number):
            end_at_once(self.abandon())
        if self.seen:
            return
        self.seen = True
        if self.cancel is None:
            raise KeyboardInterrupt
        self.cancel()


def fill_standard_descriptors() -> None:
    """If one of 0, 1 and 2 is closed, a socket would take its number and be sent our output."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(fd, True)
    os.close(fd)


def leave(code: int) -> NoReturn:
    """Exit without waiting for stuck threads, or for the interpreter to free every object."""
    if sys.getprofile() or sys.gettrace() or "cProfile" in sys.modules:
        sys.exit(code)  # profilers and debuggers report on the way out
    for number in (signal.SIGALRM, *stop_signals()):
        signal.signal(number, lambda *_: os._exit(code))
    signal.alarm(_EXIT_HANDLER_SECONDS)
    with suppress(Exception):
        sys.stdout.flush()
    os.dup2(2, 1)
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    os._exit(code)
