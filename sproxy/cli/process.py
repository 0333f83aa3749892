"""The life of the process: how it starts, takes signals and ends."""

from __future__ import annotations

import atexit
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from sproxy.core.exit_codes import INTERRUPTED

_EXIT_HANDLER_SECONDS = 1


class Interrupts:
    """The first SIGINT or SIGTERM stops the work in good order; a second ends the process."""

    def __init__(self) -> None:
        self.seen = False
        #: What stops the job. Until there is one, a signal raises KeyboardInterrupt.
        self.cancel: Callable[[], None] | None = None
        self.pid = os.getpid()

    @contextmanager
    def handled(self) -> Iterator[None]:
        before = {n: signal.signal(n, self._handle) for n in (signal.SIGINT, signal.SIGTERM)}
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
        if self.seen:
            os._exit(INTERRUPTED)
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
    for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM):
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
