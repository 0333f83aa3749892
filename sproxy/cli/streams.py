"""Standard output, standard error and files, written so that no fault stops a running job."""

from __future__ import annotations

import codecs
import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from sproxy.core.errors import UsageError

ERASE_LINE = "\r\x1b[K"


class Stream:
    """An unbuffered writer, safe to share with threads and forked workers. It never raises."""

    def __init__(self, fd: int, name: str, encoding: str = "utf-8") -> None:
        self.fd, self.name = fd, name
        self.encoding = codecs.lookup(encoding).name
        self.is_terminal = os.isatty(fd)
        #: The fault that ended writing. What is written after it is dropped.
        self.error: OSError | None = None
        self._encoder = codecs.getincrementalencoder(encoding)("backslashreplace")

    @property
    def is_pipe(self) -> bool:
        mode = os.fstat(self.fd).st_mode
        return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)

    @property
    def width(self) -> int:
        """The terminal's columns, or 0 for a pipe or a file."""
        try:
            return os.get_terminal_size(self.fd).columns or 80
        except OSError:
            return 0

    def wants_color(self, choice: bool | None) -> bool:
        if choice is not None:
            return choice
        return self.obeys_escapes and not os.environ.get("NO_COLOR")

    @property
    def obeys_escapes(self) -> bool:
        return self.is_terminal and os.environ.get("TERM") != "dumb"

    def write(self, text: str) -> None:
        data = memoryview(self._encoder.encode(text) if text else b"")
        while data and self.error is None:
            try:
                data = data[os.write(self.fd, data) :]
            except BlockingIOError:
                import select

                select.select([], [self.fd], [])
            except OSError as error:
                self.error = error


class Messages(Stream):
    """Standard error. Its last line may hold a progress bar, which messages write over."""

    def __init__(self) -> None:
        super().__init__(2, "standard error", _encoding(sys.stderr))
        self.has_bar = False

    def say(self, text: str) -> None:
        from sproxy.output.text import clean_block  # most runs have nothing to say

        self.write(f"{ERASE_LINE if self.has_bar else ''}{clean_block(text)}\n")

    def tell_problem(self, stream: Stream) -> bool:
        """Say whether and why a stream lost text, unless its reader had merely seen enough."""
        if stream.error is None or stream.error.errno == errno.EPIPE:
            return False
        self.say(f"sproxy: cannot write to {stream.name}: {stream.error.strerror}")
        return True


def _encoding(stream: object) -> str:
    return getattr(stream, "encoding", None) or "utf-8"


@contextmanager
def reserved_stdout() -> Iterator[Stream]:
    """Keep standard output for results: whatever modules or their children print goes to stderr."""
    stream = Stream(os.dup(1), "standard output", _encoding(sys.stdout))
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield stream
    finally:
        os.dup2(stream.fd, 1)
        os.close(stream.fd)


@contextmanager
def opened(path: str, *, append: bool, mode: int = 0o666) -> Iterator[Stream]:
    flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else os.O_TRUNC)
    try:
        stream = Stream(os.open(path, flags, mode), path)
    except OSError as error:
        raise UsageError(f"cannot write to {path}: {error.strerror}") from None
    try:
        yield stream
    finally:
        try:
            os.close(stream.fd)
        except OSError as error:  # a network file system may report a full disk only now
            stream.error = stream.error or error
