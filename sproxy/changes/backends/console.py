"""Types config lines at a device's prompt, and tells whether it took each."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sproxy.configtree.parser import Line
from sproxy.configtree.text import EXIT
from sproxy.connections.terminal.questions import Answers, Asked
from sproxy.core.errors import Refused, Rejected
from sproxy.platforms.definition import Platform, compiled
from sproxy.platforms.verdict import refusal, rejection

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

_PROMPT = r"[#>\]$]\s*$"
#: In config mode silence is consent, and a reply that starts like this is not.
_COMPLAINT = re.compile(
    r"%|bad |cannot |can't |(?:command )?failed|error|invalid|please |duplicate |wrong password"
    r"|.*\b(?:is already running|overlaps|not allowed|not permitted|not supported)",
    re.IGNORECASE,
)
#: What devices say about a line that they did take.
_REMARK = re.compile(
    r"%?\s*(?:warning|note|info|portfast|applying|generating|the (?:name|key modulus)"
    r"|default route without|ospf: reference bandwidth|login disabled on|command accepted"
    r"|you already have|interface \S+ set to default"
    r"|please (?!.*\bfirst\b|(?:un)?configure|define|remove|delete|disable|enable|specify))"
    r"|.*%[A-Z][\w-]*-[0-7]-\w+"
    r"|(?!%?\s*(?:cannot|can't|failed|unable)).*(?:creating vlan|will |take effect|not installed"
    r"|(?:removed|disabled) due to|priority (?:set to|unchanged))",
    re.IGNORECASE,
)
_ABSENT = re.compile(
    r"not (?:found|exist|configured)|n't (?:find|exist)|(?:not|to) find|no such", re.IGNORECASE
)
#: In the reply to a commit or a save. A count of none, or a word in a path, is no failure.
_FAILURE = re.compile(
    r"(?<![\w/-])(?<!\b0 )(?<!no )(?<!without )(?:errors?|fail(?:ed|ure)|aborted)(?![\w/-])",
    re.IGNORECASE,
)
_DELIMITERS = "^~@%&*|`=+"


class Console:
    """One CLI session. The link decides which, so a new console follows a new login."""

    def __init__(self, ctx: DeviceContext, platform: Platform) -> None:
        self.session: Any = ctx.netmiko.sproxy_target
        self._link, self._platform = ctx.link, platform
        self._prompt = ""
        #: What was typed in config mode, with the prompts and replies.
        self.transcript: list[str] = []
        self._top: str | None = None
        #: The mode in which the last line at each indentation was typed.
        self._modes: dict[int, str | None] = {}
        self._last = 0
        #: What entered config mode, and the pattern that the prompt fits there.
        self._entry, self._config_prompt = "", platform.terminal.config_prompt
        changes = platform.changes
        #: The answers to questions that a user's line causes, and to those of our own commands.
        self.routine_answers: Answers = tuple(changes.routine_questions.items())
        self.own_answers: Answers = (*changes.questions.items(), *self.routine_answers)
        self._answers = self.own_answers

    @contextlib.contextmanager
    def previewing(self) -> Iterator[None]:
        """Let commands through in a dry run. They must do no more than edit a private candidate."""
        before, self.session.previewing = self.session.previewing, True
        try:
            yield
        finally:
            self.session.previewing = before

    @contextlib.contextmanager
    def answering(self, answers: Answers) -> Iterator[None]:
        before, self._answers = self._answers, answers
        try:
            yield
        finally:
            self._answers = before

    def say(self, command: str) -> str:
        """Send a command that may change the prompt, and give the reply."""
        return self._send(command, is_config=False)

    def _say_config(self, line: str) -> str:
        return self._send(line, is_config=True)

    def _send(self, command: str, is_config: bool) -> str:
        session = self.session
        if session._at_prompt() is not None:
            send = session.send_config_line if is_config else session.send_command
            try:
                with session.answering(self._answers):
                    reply = str(send(command))
            finally:
                self._prompt = session.shell.prompt
                if self._platform.terminal.mode_above:
                    self._prompt = "\n".join([*session.shell.above, self._prompt])
            if is_config and session.shell.answered:  # what came before it was a warning
                reply = reply.rpartition(session.shell.answered)[2]
        else:
            text = session.send_command(command, expect_string=_PROMPT, strip_prompt=False)
            reply, _, prompt = str(text).rstrip().rpartition("\n")
            self._prompt = prompt.strip()
            session._rebase(self._prompt)
        self._link.exchanges.clear()
        rows, is_noise = reply.split("\n"), compiled(self._platform.terminal.above_prompt).fullmatch
        count = len(rows)
        while rows and (is_noise(rows[-1].strip()) or (len(rows) < count and not rows[-1].strip())):
            rows.pop()
        return "\n".join(rows)

    def run(self, command: str) -> str:
        reply = self.say(command)
        if (cause := refusal(command, reply, self._platform)) is not None:
            raise Rejected(command, cause)
        return reply

    def demand(self, command: str, good: str = "", answers: Answers = ()) -> str:
        """Run a commit, a save or the like. `good` is a pattern that the reply must hold."""
        with self.answering((*answers, *self.own_answers)):
            reply = self.say(command)
        if cause := rejection(command, reply, self._platform):
            raise Rejected(command, cause)
        if not compiled(good).search(reply) if good else reads_as_failure(reply):
            raise Rejected(command, " ".join(reply.split())[-2000:] or "it gave no reply")
        return reply

    @property
    def _mode(self) -> str | None:
        """The name of the mode, on a platform whose prompt shows one."""
        found = compiled(self._platform.terminal.config_prompt).search(self._prompt)
        return found[1] if found and found.groups() else None

    @property
    def in_config_mode(self) -> bool:
        return compiled(self._platform.terminal.config_prompt).search(self._prompt) is not None

    @property
    def is_entered(self) -> bool:
        """Whether this console has entered config mode, and is still there."""
        return bool(self._entry) and self.in_config_mode

    def enter(self, command: str = "", prompt: str = "") -> None:
        """`prompt` is a pattern that the prompt must then fit, in place of the usual one."""
        self._entry, self._config_prompt = command, prompt or self._platform.terminal.config_prompt
        if command := command or self._platform.changes.enter:
            reply = self.say(command)
            if not compiled(self._config_prompt).search(self._prompt):
                raise Refused(f"the device refused {command!r}: {' '.join(reply.split())}")
        else:
            self.session.config_mode()
            self._prompt = self.session.find_prompt()
        self._top, self._modes = self._mode, {}

    def leave(self) -> None:
        if not self._platform.changes.leave:
            self.session.exit_config_mode()
        elif self.in_config_mode:
            self.say(self._platform.changes.leave)

    def to_top(self, quietly: bool = False) -> None:
        """With `quietly`, a section that is rejected as it is left is no error."""
        with contextlib.suppress(*([Refused] if quietly else [])):
            self._climb(self._top)
        if self._platform.changes.top:
            self._say_config(self._platform.changes.top)
        self._modes = {}

    def _climb(self, mode: str | None) -> None:
        for _ in range(8):
            if mode is None or self._mode in (mode, self._top, None):
                return
            try:  # a VLAN, for one, is made only as its section is left
                self._judged(self._platform.changes.up, self._say_config(self._platform.changes.up))
            except Rejected as exc:
                raise Refused(
                    f"the section that ends at line {self._last} was rejected: {exc.reply}"
                ) from None

    def type(self, line: Line) -> str:
        """Type a line, and give the device's remark on it. A rejection is raised."""
        if EXIT.fullmatch(line.text) and self._top is not None and self._mode == self._top:
            return ""  # it would leave config mode
        if not EXIT.fullmatch(line.text):
            # Under a root, any line may have opened an empty section.
            is_inner = line.indent > min(self._modes, default=line.indent)
            is_sibling = bool(self._platform.config.root) and is_inner
            if is_sibling or any(indent > line.indent for indent in self._modes):
                self._climb(self._modes.get(line.indent))
            self._modes = {i: mode for i, mode in self._modes.items() if i < line.indent}
            self._modes[line.indent] = self._mode
        text = line.text.replace("\t", " ")
        self.transcript.append(self._prompt + text)
        self._last = line.number
        if line.is_banner:
            reply = self._banner(text, line.body or "")
        elif line.body is not None and compiled(self._platform.config.promptless).match(text):
            reply = self._unprompted(text, text, line.body)
        elif line.body is not None:
            rows = [text, *line.body.replace("\t", " ").split("\n")]
            reply = "\n".join(self._judged(row, self._say_config(row)) for row in rows)
        else:
            try:
                reply = self._say_config(text)
            except Asked:
                self._return(line)
                raise
        self.transcript += reply.splitlines()
        if compiled(self._platform.terminal.renames).match(text) and not reply.strip():
            self._top, self._modes = self._mode, {}
        self._return(line)
        return self._judged(text, reply)

    def _return(self, line: Line) -> None:
        """Go back to config mode, if the line has left it."""
        if self._platform.changes.candidate is not None and self._entry:
            if not compiled(self._config_prompt).search(self._prompt):
                raise line.refused("left the candidate")
        elif self._left(line):
            self.enter()

    def _left(self, line: Line) -> bool:
        if self._top is not None:
            return self._mode is None
        return bool(EXIT.fullmatch(line.text)) and not self.session.check_config_mode()

    def _judged(self, text: str, reply: str) -> str:
        said = [row.strip() for row in reply.splitlines() if row.strip(" ^-")]
        said = [row for row in said if not re.fullmatch(r"\[edit.*\]|\{\w+(:\d+)?\}.*", row)]
        if text.startswith(self._platform.meaning.negation) and _ABSENT.search(reply):
            return ""
        complaints = [row for row in said if _COMPLAINT.match(row) and not _REMARK.match(row)]
        if cause := rejection(text, reply, self._platform) or " ".join(complaints[:8]):
            raise Rejected(text, cause)
        return " ".join(said)

    def _banner(self, command: str, body: str) -> str:
        if self._platform.config.banners == "eof":
            first, rest = command, f"{body}\nEOF"
        else:
            mark = delimiter(body)
            first, newline, rest = f"{command} {mark}{body}{mark}".partition("\n")
            if not newline:
                return self.say(first)
        return self._unprompted(command, first, rest)

    def _unprompted(self, command: str, first: str, rest: str) -> str:
        """The rest is typed only once the device asks for it: otherwise it would be commands."""
        self._link.phase = f"typing {command!r}"
        self.session.write_channel(first + self.session.RETURN)
        asked = r"(?i:enter text|end with|quit with).*\n"
        heard = self.session.read_until_pattern(
            rf"(?:{asked}|\n(?:> ?|.*\) ?# ?|\[.*\])$)", read_timeout=self._link.timeout
        )
        if not re.search(rf"{asked}|\n> ?$", heard):
            return "\n".join(heard.splitlines()[1:-1]) or "% it did not ask for the text"
        self._finish(rest)
        return ""

    def _finish(self, text: str) -> str:
        """Send several lines, of which only the last is sure to be followed by a prompt."""
        session = self.session
        if session.shell is None:
            session.write_channel(text.replace("\n", session.RETURN) + session.RETURN)
            return str(session.read_until_pattern(r"\) ?# ?$", read_timeout=self._link.timeout))
        session.shell.settled = True
        reply = str(session.shell.send(text))
        self._prompt = session.shell.prompt
        return reply


def filled(command: str, seconds: int = 0, **values: object) -> str:
    """A definition's command with its blanks filled in. Other braces are the device's."""
    clock = time.strftime("%H:%M:%S", time.gmtime(seconds))
    values = {"seconds": seconds, "minutes": seconds // 60, "clock": clock, **values}
    return re.sub(r"\{(\w+)\}", lambda blank: str(values.get(blank[1], blank[0])), command)


def reads_as_failure(reply: str) -> bool:
    return _FAILURE.search(reply) is not None


def is_known_remark(reply: str) -> bool:
    return _REMARK.match(reply) is not None


def delimiter(body: str) -> str:
    for mark in _DELIMITERS:
        if mark not in body:
            return mark
    raise Refused(f"a banner cannot hold all of {_DELIMITERS}: one of them has to end it")
