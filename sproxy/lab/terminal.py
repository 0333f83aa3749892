"""A command line on an SSH channel: echo, type-ahead, the pager, and the faults of a reply."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from sproxy.lab.scp import FileStore, ScpTransfer
from sproxy.lab.ssh import asyncssh
from sproxy.lab.wire import Wire

if TYPE_CHECKING:
    from sproxy.lab.device import LabDevice

MAX_LINE = 65536
MAX_TYPE_AHEAD = 1 << 20
DEFAULT_PAGE = 24
MORE = " --More-- "
ERASE_MORE = "\b" * 9 + " " * 9 + "\b" * 9
CTRL_C, CTRL_Z = "\x03", "\x1a"

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass
class Reply:
    """A command's output, in whole lines, and what becomes of the session after it."""

    text: str = ""
    show: bool = False  # the faults that spoil a reply spoil only these
    then: Literal["prompt", "close", "hang", "drop"] = "prompt"


class Shell(FileStore, Protocol):
    """A platform's command interpreter, for one session."""

    page_length: int
    hide_input: bool

    @property
    def takes_text(self) -> bool:
        """Whether Ctrl-C is a character, as it is in a banner."""

    def greeting(self) -> str: ...
    def prompt(self) -> str: ...
    def run(self, line: str) -> Reply: ...
    def interrupt(self) -> None: ...
    def log_message(self) -> str: ...


def encode(text: str) -> bytes:
    """Text as a terminal gets it. Bytes that are not UTF-8 travel in it as surrogates."""
    return text.replace("\n", "\r\n").encode(errors="surrogateescape")


class Terminal(asyncssh.SSHServerSession[bytes]):
    """Reads a line only once the reply to the last has gone, so each echo follows its prompt."""

    def __init__(self, device: LabDevice, shell: Shell) -> None:
        self._device, self._shell = device, shell
        self._command: str | None = None
        self._scp: ScpTransfer | None = None
        self._input, self._read = "", 0
        self._line = ""
        self._after_return = self._ended = False
        self._unpaged: deque[str] = deque()

    def connection_made(self, chan: asyncssh.SSHServerChannel[bytes]) -> None:
        self._channel = chan
        self._connection = chan.get_extra_info("connection")
        self._wire = Wire(chan, self._device, self._take_input)

    def connection_lost(self, exc: Exception | None) -> None:
        self._wire.stop()
        if self._device.faults.single_channel:
            self._connection.close()

    def shell_requested(self) -> bool:
        return True

    def exec_requested(self, command: str) -> bool:
        self._command = command
        return True

    def session_started(self) -> None:
        if self._device.faults.hang:
            self._wire.stop()
        elif self._command is None:
            self._wire.send(encode(f"\n{self._shell.greeting()}{self._prompt()}"))
        elif self._command.startswith("scp "):
            self._scp = ScpTransfer(self._channel, self._device, self._shell, self._command)
        else:
            self._shell.page_length = 0
            self._answer("", self._command, last=True)

    def data_received(self, data: bytes, datatype: int | None) -> None:
        if self._device.cut_off:
            self._wire.stop()
        elif self._scp:
            self._scp.feed(data)
        elif len(self._input) - self._read > MAX_TYPE_AHEAD:
            self._wire.drop()
        else:
            self._input = self._input[self._read :] + data.decode(errors="surrogateescape")
            self._read = 0
            self._take_input()

    def eof_received(self) -> bool:
        self._ended = True
        if self._scp:
            self._close()
        else:
            self._take_input()
        return True

    def pause_writing(self) -> None:
        self._wire.pause()

    def resume_writing(self) -> None:
        self._wire.resume()

    def _close(self) -> None:
        self._channel.exit(0)

    def _prompt(self) -> str:
        prompt, faults = self._shell.prompt(), self._device.faults
        if faults.escapes and prompt:
            return f"\x1b[?25h\x1b[K\x1b[1m{prompt}\x1b[0m"
        return prompt

    def _take_input(self) -> None:
        echo = ""
        while not self._wire.busy and self._read < len(self._input):
            key = self._next_key()
            if not key:
                continue
            if self._unpaged:
                self._turn_page(key[0])
                self._read -= len(key) - 1
            elif key == "\n" or (key in (CTRL_C, CTRL_Z) and not self._shell.takes_text):
                self._enter(echo, key)
                return
            else:
                echo += self._edit(key)
        if echo:
            self._wire.send(encode(echo))
        elif self._ended and not self._wire.busy:
            self._close()

    def _next_key(self) -> str:
        """One control character or a run of plain ones. CR, LF and CRLF are all one newline."""
        control = _CONTROL.search(self._input, self._read)
        end = max(control.start(), self._read + 1) if control else len(self._input)
        key, self._read = self._input[self._read : end], end
        paired, self._after_return = self._after_return and key == "\n", key == "\r"
        return "" if paired or key == "\0" else "\n" if key == "\r" else key

    def _edit(self, key: str) -> str:
        """Apply a key to the line being typed, and return its echo."""
        if key in ("\b", "\x7f", "\x15"):
            erased = len(self._line) if key == "\x15" else min(1, len(self._line))
            self._line, echo = self._line[: len(self._line) - erased], "\b \b" * erased
        elif key == CTRL_C:
            self._line, echo = self._line + key, "^C"
        else:
            echo = "" if _CONTROL.match(key) else key[: max(0, MAX_LINE - len(self._line))]
            self._line += echo
        return "" if self._shell.hide_input else echo

    def _enter(self, echo: str, key: str) -> None:
        line, self._line = self._line, ""
        if key == "\n":
            self._answer(echo + "\n", line)
            return
        text = self._shell.run(line).text if key == CTRL_Z and line else ""
        self._shell.interrupt()
        echo += "^Z\n" if key == CTRL_Z else "\n"
        self._wire.send(encode(echo + text + self._prompt()))

    def _answer(self, echo: str, line: str, *, last: bool = False) -> None:
        faults = self._device.faults
        if line.strip() and not self._shell.hide_input:
            self._device.record.note("commands", line.strip())
        reply = self._shell.run(line)
        text, then, after = reply.text, reply.then, ""
        if reply.show:
            text = self._decorate(text)
            if faults.logs:
                after = f"\n{self._shell.log_message()}\n"
            if faults.hang_mid_reply or faults.drop_mid_reply:
                text = text[: text.rfind("\n", 0, len(text) // 2) + 1 or len(text) // 2]
                then = "hang" if faults.hang_mid_reply else "drop"
        if last and then == "prompt":
            then = "close"
        endings: dict[str, Callable[[], None]] = {
            "close": self._close,
            "hang": self._wire.stop,
            "drop": self._wire.drop,
        }
        if then == "prompt":
            page = self._page_length()
            if page and text.count("\n") > page:
                self._unpaged = deque(re.findall(r"[^\n]*\n", text))
                text = self._page(page)
            else:
                text += self._prompt() + after
        drip = faults.drip if reply.show else 0
        self._wire.send(encode(echo + text), drip=drip, then=endings.get(then))

    def _decorate(self, text: str) -> str:
        if self._device.faults.logs:
            middle = text.rfind("\n", 0, len(text) // 2) + 1
            text = f"{text[:middle]}{self._shell.log_message()}\n{text[middle:]}"
        if self._device.faults.escapes:
            text = "\x1b[32m" + text.replace("\n", "\x1b[0m\x1b[K\n")
        return text

    def _page_length(self) -> int:
        """How many lines of output fit above the pager's own; 0 for no limit."""
        length = DEFAULT_PAGE if self._device.faults.pager else self._shell.page_length
        return max(1, length - 1) if length else 0

    def _page(self, length: int) -> str:
        lines = [self._unpaged.popleft() for _ in range(min(length, len(self._unpaged)))]
        return "".join(lines) + (MORE if self._unpaged else self._prompt())

    def _turn_page(self, key: str) -> None:
        if key not in (" ", "\n"):
            self._unpaged.clear()
        length = 1 if key == "\n" else self._page_length() or len(self._unpaged)
        self._wire.send(encode(ERASE_MORE + self._page(length)))
