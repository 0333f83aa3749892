"""A real terminal for a child process."""

import contextlib
import fcntl
import os
import struct
import subprocess
import termios


@contextlib.contextmanager
def terminal(copy, columns=80):
    """Give a terminal's descriptor. All that is written to it ends up in the file `copy`."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with subprocess.Popen(["cat"], stdin=ours, stdout=copy, stderr=subprocess.DEVNULL) as reader:
        os.close(ours)
        try:
            yield theirs
        finally:
            os.close(theirs)
            with contextlib.suppress(subprocess.TimeoutExpired):  # a server may still hold it
                reader.wait(5)
            reader.kill()
