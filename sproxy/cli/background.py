"""`--async`: the job runs in a child that outlives the command and its terminal."""

from __future__ import annotations

import contextlib
import os
import signal
import traceback
from collections.abc import Callable

from sproxy.cli import process
from sproxy.cli.streams import Stream
from sproxy.core import exit_codes

#: Given a function that lets go of the caller, it runs the whole command and returns its code.
Work = Callable[[Callable[[], None]], int]


def in_background(work: Work, stdout: Stream, interrupts: process.Interrupts) -> int:
    """Return once the job has been accepted, or with the code of the child if it never is.

    Until then the child keeps the terminal, to ask for a password and to tell what is wrong.
    """
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        code = exit_codes.NOT_OK
        try:
            os.close(reading)
            interrupts.pid = os.getpid()
            code = work(lambda: _detach(stdout, writing))
        except KeyboardInterrupt:
            code = exit_codes.INTERRUPTED
        except BaseException:
            traceback.print_exc()
        finally:
            process.leave(code)
    os.close(writing)
    interrupts.cancel = lambda: os.kill(pid, signal.SIGTERM)
    with open(reading, "rb", buffering=0) as accepted:
        if accepted.read(1):
            return exit_codes.INTERRUPTED if interrupts.seen else exit_codes.OK
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return code if code >= 0 else exit_codes.NOT_OK


def _detach(stdout: Stream, accepted: int) -> None:
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2, stdout.fd):  # whoever reads our output must see its end
        os.dup2(nowhere, fd, inheritable=fd <= 2)
    os.close(nowhere)
    with contextlib.suppress(OSError):
        os.write(accepted, b"+")
    os.close(accepted)
