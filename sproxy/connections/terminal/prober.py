"""Tells a real prompt from text that looks like one.

Text that looks like a prompt proves nothing: a banner or a config may hold the same text, and
the stream may pause right after it. So on seeing one, the shell types a few spaces and a
newline. Only a real prompt echoes them and then appears again. Where that echo is missing or proves
nothing, the prompt alone must answer several probes in a row.
"""

from __future__ import annotations

from typing import Protocol

from sproxy.connections.terminal.prompts import (
    MARK,
    cleaned,
    familiar,
    last_text,
    promptlike,
    shape,
    unlogged,
)
from sproxy.connections.terminal.reading import Doubt, Reading, without_probes
from sproxy.connections.terminal.screen import Screen, render
from sproxy.core.errors import DeviceError

#: Seconds of silence before the shell acts on a doubtful tail. A healthy exchange never waits.
PAUSE = 0.25
PATIENCE = 1.5
#: Silence that shows a device to echo nothing, and not just to be slow.
DOUBT = 10.0
#: How many probes in a row the prompt must answer, where one proves too little.
_ROUNDS = 3


class Terminal(Protocol):
    def write(self, text: str) -> None: ...
    def read(self, wait: float | None = None) -> str | None: ...
    def close(self) -> None: ...


class MixedReply(DeviceError):
    """Text came after what had seemed to be the end of a reply."""

    def __init__(self, command: str) -> None:
        super().__init__(
            f"the device was sent {command!r}, but its reply went on after a prompt, so it may be "
            "cut or mixed with another; to say where it ends, use netmiko.send_command with "
            "expect_string"
        )


class Prober:
    """The lower half of a shell: it listens to a terminal, and tests the prompts there."""

    def __init__(self, terminal: Terminal, newline: str = "\n") -> None:
        self.prompt = ""
        #: False after somebody else has used the terminal, or a reply was left half read.
        self.settled = False
        self.newline = newline
        #: Whether the device echoes commands, so that silence only shows it is slow.
        self.echoes: bool | None = None
        self._terminal = terminal
        self._echoes_mark: bool | None = None
        #: Probes since the last that was answered. Each is longer, so none passes for a later one.
        self._unanswered = 0
        #: The lines between a probe's echo and the next prompt, such as Junos's "{master:0}".
        self._gap: list[str] = []
        #: The longest silence before an echo. A probe's echo may take as long.
        self._lag = 0.0
        self._pages = False
        #: Whether the device ends its lines with a bare carriage return.
        self._returns = False
        #: How the prompt ends, where that is not as prompts usually do.
        self._ending = ""
        #: How far the last reply can be believed.
        self._doubt = Doubt.NONE

    def expect(self, prompt: str) -> None:
        """Take text that ends as `prompt` does for a possible prompt too."""
        self._ending = render(prompt).strip()[-1:]

    def _promptlike(self, text: str) -> bool:
        return promptlike(text) or bool(self._ending and text.endswith(self._ending))

    def _listen(self, screen: Screen, wait: float | None) -> bool:
        """Read once, answering any pager. Returns False after `wait` seconds of silence."""
        if screen.at_pager:
            text = None if self._pages else self._terminal.read(PAUSE)
            if text is None:
                self._pages = True
                key = "q" if screen.tail.rstrip().endswith("(END)") else " "  # `less` stays there
                screen.pager_answered()
                self._terminal.write(key)
        else:
            text = self._terminal.read(wait)
            if text is None:
                if self.prompt or not screen.split_at_returns():
                    return False
                self._returns = True
        if self._returns and text:
            self._returns = "\n" not in text
            text = text.replace("\r", "\n") if self._returns else text
        screen.feed(text or "")
        return True

    def _confirm_unechoed(self, command: str) -> None:
        """At a real prompt, every empty line gets the same answer. The rest of a reply differs."""
        self.settled = False
        answers = []
        for _ in range(_ROUNDS - 1):
            screen = Screen()
            self._terminal.write(self.newline)
            self._read_to_rest(screen, PAUSE)
            shown = cleaned("", "\n".join([*screen.lines, screen.tail]))
            answers.append([shape(line) for line in shown.split("\n")])
            if answers[-1] != answers[0]:
                self._read_to_rest(screen, DOUBT)
                self.settled = True
                raise MixedReply(command)
        self.settled = True

    def _read_to_rest(self, screen: Screen, silence: float) -> None:
        while self._listen(screen, silence) or not self._promptlike(last_text(screen)):
            pass

    def _due(self, reading: Reading, last: str) -> bool:
        """Whether to probe now. A probe that comes too soon could answer a question."""
        usual = bool(self.prompt) and last.endswith(self.prompt)
        if not (usual or self._promptlike(last)):
            return False
        if reading.screen.is_ending_line and reading.silence < DOUBT:
            return False
        if reading.probes:  # a pager or a busy device may have swallowed the last one
            return reading.silence >= max(PATIENCE, self._lag) * (1 << len(reading.probes))
        if reading.echo and not reading.start:  # the echo is late, or beyond recognition
            return reading.silence >= (PATIENCE if reading.echo.other else DOUBT)
        return familiar(last, self.prompt) or reading.silence >= (PAUSE if usual else PATIENCE)

    def _probe(self, reading: Reading) -> None:
        self._unanswered += 1
        mark = MARK * (1 if self._echoes_mark is False else self._unanswered)
        reading.probes.append((len(reading.screen.lines), reading.screen.tail, mark))
        reading.silence = 0.0
        self._terminal.write(mark + self.newline)

    def _confirmed(self, reading: Reading) -> list[str] | None:
        """The reply, if the screen ends with a prompt, the probe's echo and that prompt again."""
        screen, start = reading.screen, reading.start
        probed, _, mark = reading.probes[-1]
        base = max(len(screen.lines) - 60, start)
        window = [*map(unlogged, screen.lines[base:]), unlogged(screen.tail)]
        texts = [(i, line.rstrip()) for i, line in enumerate(window) if line.strip()]
        if not texts or base + texts[-1][0] < probed:
            return None
        end, prompt = texts.pop()
        prompt = prompt.strip()
        preamble: list[str] = []  # the lines above a prompt such as Junos's "{master:0}"
        for at, text in reversed(texts[-8:]):
            if not shape(text).endswith(shape(prompt)):
                preamble.insert(0, text)
                continue
            if base + end <= probed:
                return None
            gap = [shape(line) for line in window[at + 1 : end]]
            spaces = window[at][len(text) :] + "".join(filter(str.isspace, window[at + 1 : end]))
            marked = mark in spaces
            if MARK in spaces:
                self.echoes = self._echoes_mark = True
            alone = shape(text) == shape(prompt)
            agreed = reading.agreed(prompt, preamble)
            if not self._believable(reading, marked, alone and gap == self._gap, agreed):
                return None
            self._gap = gap
            lines = [*screen.lines[start : base + at], text + MARK]
            reading.bare = reading.bare or (not marked and agreed < len(reading.probes))
            lines, self._doubt = without_probes(reading, lines, prompt, preamble, marked)
            return lines
        if reading.echo:
            return None
        # In `sync`, netmiko may already have read the prompt at which the probe was typed.
        spaces = max(filter(str.isspace, window[:end]), key=len, default="")
        if MARK in spaces:
            self.echoes = self._echoes_mark = True
        marked = mark in spaces
        if self._believable(reading, marked, prompt == self.prompt, reading.agreed(prompt, [])):
            return []
        return None

    def _believable(self, reading: Reading, marked: bool, usual: bool, agreed: int) -> bool:
        """Whether this prompt is the device's answer to the probe.

        `marked` means that the probe's spaces were echoed. `usual` means that the prompt and the
        lines above it look as they did last time. The prompt alone has answered `agreed` probes.
        """
        if not marked:
            if self._echoes_mark:
                return False
            unsure = len(reading.probes) < 2 or reading.silence < PATIENCE
            if self._echoes_mark is None and unsure:
                return False
            if reading.start:
                self._echoes_mark = False
        # A Unix terminal echoes at a false prompt, too. With no command, no reply can be cut.
        if not (marked and usual) and agreed < _ROUNDS and (marked or reading.echo):
            self._probe(reading)
            return False
        if marked:
            self._unanswered = 0
        return marked or bool(reading.silence)
