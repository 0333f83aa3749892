"""Runs commands at a device's prompt, and finds where each reply ends."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import dropwhile

from sproxy.connections.terminal.answering import Answerer
from sproxy.connections.terminal.prober import DOUBT, PATIENCE, PAUSE, MixedReply, Terminal
from sproxy.connections.terminal.prompts import (
    MARK,
    PASSWORD,
    QUESTION,
    REPEATED,
    cleaned,
    familiar,
    is_prompt,
    last_text,
    promptlike,
    shape,
    torn,
    trimmed,
)
from sproxy.connections.terminal.questions import Answers, Asked, Dialogue
from sproxy.connections.terminal.reading import Doubt, Echo, Reading
from sproxy.connections.terminal.screen import Screen
from sproxy.core.errors import AuthFailed, DeviceError

#: These tables hold no free text that could imitate the prompt, so their end needs no probe.
_TABLE = re.compile(r"show (?:ip )?(?:arp|mac[ -]address-table)\b")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class NoPrompt(DeviceError):
    """The device did not show a prompt that the shell could confirm."""


def one_line(command: str) -> str:
    """Refuse text that a device would take as more than one command."""
    if found := _CONTROL.search(command):
        raise DeviceError(
            f"{command!r} holds the control character {found[0]!r}; pass one command at a time"
        )
    return command


class Shell(Answerer):
    """One interactive session."""

    def __init__(self, terminal: Terminal, newline: str = "\n") -> None:
        super().__init__(terminal, newline)
        self.lock = threading.RLock()
        #: Commands that were typed without a wait for their echo.
        self.typed: Sequence[str] = ()
        #: The last question that the last command asked and had answered, or "".
        self.answered = ""
        #: A question at which the device was left waiting, or "".
        self.open_question = ""
        self._knows_tables = False
        #: Whether the device shows its prompt and a command again before it runs the command.
        self._repaints = False

    @property
    def above(self) -> list[str]:
        """The lines that the device prints above its prompt, with their numbers blanked."""
        return [line for line in self._gap if line]

    def learn_newline(self, patience: float) -> None:
        """Behind a console server, a device may take CR LF for two lines. It then gets CR alone."""
        if self.newline != "\r\n":
            return
        began, screen = time.monotonic(), Screen()
        while self._listen(Screen(), PAUSE) and time.monotonic() - began < patience:
            pass
        self._terminal.write(self.newline)
        while self._listen(screen, PAUSE) or not promptlike(last_text(screen)):
            if time.monotonic() - began > 2 * patience:
                return
        if any(is_prompt(line, last_text(screen)) for line in screen.lines):
            self.newline = "\r"

    def login(self, setup: Sequence[str], greetings: Mapping[str, str] | None = None) -> None:
        """Wait out the banner, then send all of `setup` in one round trip."""
        screen = Screen()
        nudges = 2
        self.typed = setup
        self._knows_tables = True
        unanswered = dict(greetings or {})
        while not promptlike(last_text(screen)) or (unanswered and self._listen(screen, PAUSE)):
            for pattern in [each for each in unanswered if re.search(each, screen.tail)]:
                self._terminal.write(unanswered.pop(pattern))
            if promptlike(last_text(screen)):
                continue
            if self._listen(screen, PATIENCE) or not (screen.lines or screen.tail or nudges):
                continue
            if PASSWORD.search(screen.tail):
                raise AuthFailed(f"the device asks {screen.tail.strip()!r} after the SSH login")
            if nudges:  # "Press RETURN to get started"
                nudges -= 1
                self._terminal.write(self.newline)
        if not setup:
            self.sync()
            return
        self._terminal.write("".join(command + self.newline for command in setup))
        echo, seen, scanned = None, False, 0
        while self._listen(screen, PATIENCE) or not promptlike(last_text(screen)):
            for line in screen.lines[scanned:]:
                if line.rstrip().endswith(setup[-1]):
                    echo, seen = line.rstrip().removesuffix(setup[-1]).strip(), True
            scanned = len(screen.lines)
            if echo and screen.tail.strip() == echo and promptlike(echo):
                self.prompt = echo
                self.settled = self.echoes = True
                return
            if seen and promptlike(last_text(screen)) and not promptlike(echo or ""):
                break
        self.sync(screen=screen if seen else None)
        if not seen:  # some devices drop what is typed during the banner
            for command in setup:
                self.run(command, repeatable=lambda command: True)

    def sync(self, patience: float | None = None, screen: Screen | None = None) -> str:
        """Get to a fresh prompt from wherever the session is, and return it."""
        with self.lock:
            reading, dialogue = Reading(screen or Screen()), Dialogue("", only_shows=True)
            question, self.open_question = self.open_question, ""
            if question:
                reading.screen.feed(question)
                self._decline(reading.screen, dialogue, question)
            else:
                self._probe(reading)
            self._finish(reading, dialogue, patience=patience)
            return self.prompt

    def run(
        self,
        command: str,
        *,
        secret: str | None = None,
        asking: bool = False,
        answers: Answers = (),
        escape: str = "",
        repeatable: Callable[[str], bool] = lambda command: False,
        usually_silent: bool = False,
    ) -> str:
        """Send one command and return its reply. `secret` answers one password question.

        A question that none of the `answers` fits is declined, and raises `Asked`. With `asking`,
        it ends the reply instead, and is left for the caller. `escape` is typed before each `?`.
        A `repeatable` command is sent again if its reply may be wrong. For one that is
        `usually_silent`, such as a config line, a prompt right after the echo needs no probe.
        """
        earlier: list[str] = []
        for tries_left in (2, 1, 0):
            try:
                dialogue = Dialogue(one_line(command), answers, secret, asking, repeatable(command))
                raw = self._exchange(dialogue, usually_silent, escape)
            except MixedReply:
                if tries_left and repeatable(command):
                    continue
                raise
            reply = cleaned(command, raw)
            if self._doubt is Doubt.STAINED and not repeatable(command):
                raise MixedReply(command)
            doubtful = self._doubt is not Doubt.NONE or torn(command, raw)
            if reply in earlier or not (doubtful and self.settled and repeatable(command)):
                return reply
            earlier.append(reply)
        raise DeviceError(
            f"log messages or prompts broke into the reply to {command!r} three times; "
            "turn off `monitor` on the device's terminal lines, or set `logging synchronous`"
        )

    def send(self, text: str) -> str:
        """Like `run`, for a command that the device reads over several lines, such as a banner."""
        return cleaned(text, self._exchange(Dialogue(text, only_shows=True)))

    def _exchange(self, dialogue: Dialogue, silent: bool = False, escape: str = "") -> str:
        text = dialogue.command
        with self.lock:
            if not self.settled:
                self.sync()
            self.settled, self._doubt = False, Doubt.NONE
            keys = text.replace("\n", self.newline).replace("?", f"{escape}?")
            self._terminal.write(keys + self.newline)
            echo = Echo(text.partition("\n")[0], self.prompt)
            reading = Reading(Screen(), echo)
            table = self._knows_tables and bool(_TABLE.match(text))
            lines = self._finish(reading, dialogue, table=table, silent=silent)
            self._repaints |= echo.is_repeated
            if dialogue.declined:
                raise Asked(text, dialogue.declined)
            self.answered = ""
            for at, question in dialogue.answered.items():  # the echo of a reply may be a secret
                if 0 <= at - reading.start < len(lines):
                    lines[at - reading.start] = self.answered = question.rstrip()
            return "\n".join(lines)

    def _finish(
        self,
        reading: Reading,
        dialogue: Dialogue,
        *,
        table: bool = False,
        silent: bool = False,
        patience: float | None = None,
    ) -> list[str]:
        """Read up to a confirmed prompt, and return the lines between the echo and it."""
        screen, echo = reading.screen, reading.echo
        began = time.monotonic()
        if echo is None:
            dialogue.last_line = len(screen.lines)
        while True:
            self._learn(reading)
            tail, last, start = screen.tail, last_text(screen), reading.start
            early = echo is not None and not start and self.echoes
            if (
                table
                and echo
                and echo.is_past
                and tail.strip() == self.prompt
                and not reading.probes
            ):
                self.settled = True
                return trimmed(screen.lines[start:], self.prompt, [], False)
            if silent and self._said_nothing(reading):
                self.prompt, self.settled = tail.strip(), True
                return []
            if reading.probes and self._promptlike(last):
                lines = self._confirmed(reading)
                if lines is not None:
                    self.prompt = last if start else REPEATED.sub(r"\1", last)
                    self.settled = True
                    if echo and not (start or echo.other):
                        raise DeviceError("the device dropped the command, without an echo of it")
                    return lines
            question = "" if early else self._possible_question(reading, dialogue)
            in_dialogue = dialogue.declined or (echo and (start or not self.echoes))
            if question and (in_dialogue or QUESTION.search(question)):
                if self._converse(reading, dialogue, question):
                    self.open_question = question
                    return [*screen.lines[start:], tail]
            elif echo and not (start or self._echoes_mark):
                due = (
                    self._promptlike(last) and not reading.late and (echo.other or not self.echoes)
                )
                if due and (lines := self._unechoed(reading, last)) is not None:
                    self._confirm_unechoed(echo.command)
                    return lines
            elif self._due(reading, last):
                self._probe(reading)
            if patience is not None and self._gives_up(reading, time.monotonic() - began, patience):
                raise NoPrompt(f"found no prompt; the last text was {last[-80:]!r}")
            if early and not (reading.probes or screen.lines):
                self._lag = max(self._lag, reading.silence)
            reading.bare = reading.bare or bool(reading.probes and screen.at_pager)
            reading.silence = 0.0 if self._listen(screen, PAUSE) else reading.silence + PAUSE

    def _said_nothing(self, reading: Reading) -> bool:
        """Whether the prompt directly follows the echo. No reply to config begins with a prompt."""
        lines, start, tail = reading.screen.lines, reading.start, reading.screen.tail.strip()
        if not start or reading.probes or self._repaints or len(lines) - start > len(self._gap) + 2:
            return False
        return (
            [shape(line) for line in lines[start:] if line.strip()] == [*filter(None, self._gap)]
            and familiar(tail, self.prompt)
            and tail.endswith(self.prompt[-1:])
            and not QUESTION.search(tail)
        )

    def _gives_up(self, reading: Reading, waited: float, patience: float) -> bool:
        """Whether to stop waiting for a prompt.

        The first prompt gets eight times the patience, unless the device has gone quiet after
        text that is no prompt.
        """
        if self.prompt or waited > 8 * patience:
            return waited > patience
        screen = reading.screen
        shown = [text for line in (*screen.lines[-5:], screen.tail) if (text := line.strip())]
        rested = reading.silence >= patience * (1 if screen.tail.strip() else 3)
        return rested and bool(shown) and not any(map(self._promptlike, shown))

    def _learn(self, reading: Reading) -> None:
        """Look for the command's echo, and for any sign that the device echoes at all."""
        echo, lines = reading.echo, reading.screen.lines
        if not (self._echoes_mark or reading.start) and self.typed:
            typed = tuple(self.typed)
            reading.late = any(line.rstrip().endswith(typed) for line in lines[:20])
            self.echoes = reading.late or self.echoes
        if echo and not echo.is_past:
            echo.scan(lines, bool(self.echoes))
            if echo.end and lines[echo.end - 1].strip():
                self.echoes = True
            if self._echoes_mark is None and self._unanswered:  # a probe that `sync` gave up on
                late = (line for line in lines[: echo.end or 5] if line.endswith(MARK))
                if any(line.strip() in ("", self.prompt) for line in late):
                    self.echoes = self._echoes_mark = True

    def _unechoed(self, reading: Reading, last: str) -> list[str] | None:
        """The reply of a device that echoes nothing. It is complete once the device goes quiet."""
        usual = bool(self.prompt) and last.endswith(self.prompt)
        known = self.echoes is False and (usual or familiar(last, self.prompt))
        if reading.silence < (PAUSE if known else DOUBT):
            return None
        rest = REPEATED.sub(r"\1", last).removesuffix(self.prompt) if usual else ""
        if not usual:
            self.prompt = last
        self.settled = True
        self.echoes = self._echoes_mark = False
        lines = [*dropwhile(lambda line: not line.strip(), reading.screen.lines)]
        if not reading.screen.tail.strip():  # log messages followed the prompt
            return trimmed(lines, self.prompt, [], False)
        return [*lines, rest] if rest else lines
