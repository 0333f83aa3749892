"""Tracks a reply while it arrives. A reply starts after the device's echo of the command."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

from sproxy.connections.terminal.prompts import MARK, is_prompt, mend, shape, trimmed, unlogged
from sproxy.connections.terminal.screen import Screen
from sproxy.platforms.verdict import refusal

#: A scrolled, wrapped or masked echo keeps at least this many of the command's characters in a row.
_RUN = 12


def squash(text: str) -> str:
    return "".join(text.split())


class Echo:
    """Looks through a screen's lines as they come. Each is looked at once."""

    def __init__(self, command: str, prompt: str) -> None:
        #: The index of the reply's first line, once the echo has been seen.
        self.end: int | None = None
        #: Whether the reply has begun, so that `end` is final.
        self.is_past = False
        #: Whether text has come that is no echo, prompt or log message.
        self.other = False
        #: Whether the device showed the command twice, with no log message as a reason.
        self.is_repeated = False
        self.command, self._wanted, self._prompt = command, squash(command), squash(prompt)
        self._heard, self._index = "", 0

    def scan(self, lines: list[str], certain: bool) -> None:
        """If an echo is `certain` to come, it is also looked for after other text."""
        while not self.is_past and self._index < len(lines):
            shown = lines[self._index]
            self._index += 1
            if self.end is None:
                if self._completes(shown, certain or not self.other):
                    self.end, self.is_past = self._index, not self._wanted
            elif (line := squash(unlogged(shown))) == self._prompt + self._wanted:
                self.is_repeated |= not any(map(str.strip, lines[self.end : self._index - 1]))
                self.end = self._index  # shown again, after a log message
            else:
                self.is_past = line not in ("", self._prompt)

    def _completes(self, shown: str, loosely: bool) -> bool:
        wanted, whole = self._wanted, squash(unlogged(shown))
        line = whole.removeprefix(self._prompt)
        if line == wanted:
            return loosely or line != whole
        if not (line and loosely):
            return False
        if line not in wanted and refusal("", shown) and not refusal("", self.command):
            self.other = True  # an error may quote the command
            return False
        # It may go on from the last line, start again after a log message, or follow other text.
        for heard in (self._heard + line, line, line[max(line.find(wanted[:_RUN]), 0) :]):
            if wanted.startswith(heard):
                self._heard = heard
                return heard == wanted
        if self._resembles(self._heard + line):
            return True
        self.other = True
        return False

    def _resembles(self, line: str) -> bool:
        wanted = self._wanted
        if line.endswith(wanted) or (not self.other and wanted in line):
            return True
        if line[0] == wanted[0]:  # a device may complete each word as it is typed
            letters = iter(line)
            if all(letter in letters for letter in wanted):
                return True
        return any(wanted[at : at + _RUN] in line for at in range(len(wanted) - _RUN + 1))


@dataclass
class Reading:
    """What the shell has seen and typed since a command."""

    screen: Screen
    #: None while the shell only looks for a prompt.
    echo: Echo | None = None
    #: For each probe: the line at which it was typed, the text there, and its spaces.
    probes: list[tuple[int, str, str]] = field(default_factory=list)
    silence: float = 0.0
    #: Whether an earlier probe may have left no spaces, as when a pager takes them.
    bare: bool = False
    #: Whether the echo of an earlier command has come, so that this one's is still to come.
    late: bool = False

    @property
    def start(self) -> int:
        """The index of the reply's first line, or 0 until the echo has been seen."""
        if self.echo is None or self.echo.end is None:
            return 0
        return self.echo.end

    def agreed(self, prompt: str, preamble: list[str]) -> int:
        """How many probes in a row have each been answered by a prompt, and by nothing else."""
        first = self.probes[0][0]
        texts = [
            (at, text)
            for at, line in enumerate(self.screen.lines[first:], first)
            if (text := unlogged(line).strip())
        ]
        rounds, since = 0, first
        while len(texts) > len(preamble):
            (at, asked), *answer = texts[-len(preamble) - 1 :]
            same = [shape(text) for _, text in answer] == [*map(shape, preamble)]
            if not (same and is_prompt(asked, prompt)):
                break
            del texts[-len(preamble) - 1 :]
            rounds, since = rounds + 1, at
        return min(rounds, sum(line >= since for line, _, _ in self.probes))


class Doubt(enum.Enum):
    NONE = enum.auto()
    #: A line may have been taken for a prompt, or a prompt for a line.
    POSSIBLE = enum.auto()
    #: A probe was typed while the reply was coming, and its echo seems to be in the text.
    STAINED = enum.auto()


def without_probes(
    reading: Reading, lines: list[str], prompt: str, preamble: list[str], marked: bool
) -> tuple[list[str], Doubt]:
    """Take what the probes caused out of a reply's lines, and say how sure that is."""
    probes, ending = reading.probes, max(len(lines) - 60, 0)
    prompts = sum(is_prompt(line, prompt) for line in lines[ending:])
    lines = trimmed(lines, prompt, preamble, reading.bare or not marked, len(probes))
    removed = prompts - sum(is_prompt(line, prompt) for line in lines[ending:])
    count = len(lines)
    for line, tail, spaces in reversed(probes):
        mend(lines, line - reading.start, tail, spaces)
    if any(line.endswith(MARK) for line in lines[max(probes[0][0] - reading.start, 0) :]):
        return lines, Doubt.STAINED
    unsure = reading.bare or removed > len(probes) or len(lines) < count
    return lines, Doubt.POSSIBLE if unsure else Doubt.NONE
