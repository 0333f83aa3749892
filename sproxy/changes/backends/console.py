"""Types config lines at a device's prompt, and tells whether it took each."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from sproxy.configtree.parser import Line
from sproxy.configtree.text import EXIT
from sproxy.core.errors import Refused, Rejected
from sproxy.platforms.definition import Platform, compiled
from sproxy.platforms.verdict import refusal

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

    def say(self, command: str) -> str:
        """Send a command that may change the prompt, and give the reply."""
        return self._send(command, is_config=False)

    def _say_config(self, line: str) -> str:
        return self._send(line, is_config=True)

    def _send(self, command: str, is_config: bool) -> str:
        session = self.session
        if session._at_prompt() is not None:
            send = session.send_config_line if is_config else session.send_command
            reply = str(send(command))
            self._prompt = session.shell.prompt
        else:
            text = session.send_command(command, expect_string=_PROMPT, strip_prompt=False)
            reply, _, prompt = str(text).rstrip().rpartition("\n")
            self._prompt = prompt.strip()
            session._rebase(self._prompt)
        self._link.exchanges.clear()
        return reply

    def run(self, command: str) -> str:
        reply = self.say(command)
        if (cause := refusal(command, reply, self._platform)) is not None:
            raise Rejected(command, cause)
        return reply

    @property
    def _mode(self) -> str | None:
        """The name of the mode, on a platform whose prompt shows one."""
        found = compiled(self._platform.terminal.config_prompt).search(self._prompt)
        return found[1] if found and found.groups() else None

    @property
    def _in_config_mode(self) -> bool:
        return compiled(self._platform.terminal.config_prompt).search(self._prompt) is not None

    def enter(self, command: str = "") -> None:
        if command := command or self._platform.changes.enter:
            reply = self.say(command)
            if not self._in_config_mode:
                raise Refused(f"the device refused {command!r}: {' '.join(reply.split())}")
        else:
            self.session.config_mode()
            self._prompt = self.session.find_prompt()
        self._top, self._modes = self._mode, {}

    def leave(self) -> None:
        if not self._platform.changes.leave:
            self.session.exit_config_mode()
        elif self._in_config_mode:
            self.say(self._platform.changes.leave)

    def to_top(self) -> None:
        self._climb(self._top)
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
            if any(indent > line.indent for indent in self._modes):
                self._climb(self._modes.get(line.indent))
            self._modes = {i: mode for i, mode in self._modes.items() if i < line.indent}
            self._modes[line.indent] = self._mode
        text = line.text.replace("\t", " ")
        self.transcript.append(self._prompt + text)
        self._last = line.number
        if line.is_banner:
            reply = self._banner(text, line.body or "")
        elif line.body is not None:
            rows = [text, *line.body.replace("\t", " ").split("\n")]
            reply = "\n".join(self._judged(row, self._say_config(row)) for row in rows)
        elif text.startswith("no username ") and self.session.shell is not None:
            reply = self._finish(f"{text}\n")  # the empty line answers IOS's [confirm]
            reply = reply.replace(self._prompt, "").rpartition("[confirm]")[2]
        else:
            reply = self._say_config(text)
        self.transcript += reply.splitlines()
        if self._left(line):
            self.enter()
        return self._judged(text, reply)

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
        if cause := refusal(text, reply, self._platform) or " ".join(complaints):
            raise Rejected(text, cause)
        return " ".join(said)

    def _banner(self, command: str, body: str) -> str:
        """The text is typed only once the device asks for it: otherwise it would be commands."""
        if self._platform.config.banners == "eof":
            first, rest = command, f"{body}\nEOF"
        else:
            mark = delimiter(body)
            first, newline, rest = f"{command} {mark}{body}{mark}".partition("\n")
            if not newline:
                return self.say(first)
        self._link.phase = f"typing {command!r}"
        self.session.write_channel(first + self.session.RETURN)
        asked = r"(?i:enter text|end with).*\n"
        heard = self.session.read_until_pattern(
            rf"(?:{asked}|\n(?:> ?|.*\) ?# ?)$)", read_timeout=self._link.timeout
        )
        if not re.search(rf"{asked}|\n> ?$", heard):
            return "\n".join(heard.splitlines()[1:-1]) or "% it did not ask for the banner's text"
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


def is_known_remark(reply: str) -> bool:
    return _REMARK.match(reply) is not None


def delimiter(body: str) -> str:
    for mark in _DELIMITERS:
        if mark not in body:
            return mark
    raise Refused(f"a banner cannot hold all of {_DELIMITERS}: one of them has to end it")
