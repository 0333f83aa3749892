"""One session's IOS-like command interpreter: modes, prompts and questions."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from sproxy.lab.ios import changes, config, files, probes, show_links, show_routing, show_system
from sproxy.lab.ios.editor import Editor
from sproxy.lab.ios.grammar import Grammar, Refusal
from sproxy.lab.ios.system import Interrupted
from sproxy.lab.ios.text import apply_filter
from sproxy.lab.terminal import DEFAULT_PAGE, Reply

if TYPE_CHECKING:
    from sproxy.lab.ios.system import Ios

CONFIG_PROMPT_NAME = 20
ENABLE_ATTEMPTS = 3

Command = Callable[..., str]


class IosShell:
    """A command is a function of the shell and of its pattern's placeholders."""

    def __init__(self, system: Ios) -> None:
        self.system, self.device = system, system.device
        self.page_length = DEFAULT_PAGE
        self.hide_input = False
        self.words: list[str] = []  # the running command, in full
        self._privileged = not self.device.faults.enable
        #: Whether the account is at level 7, where the running config shows next to nothing.
        self.restricted = self.device.faults.low_privilege
        self._editor: Editor | None = None
        self._committed = self._leaving = False
        self._question: tuple[str, Callable[[str], str]] | None = None

    @property
    def takes_text(self) -> bool:
        return bool(self._editor and self._editor.in_banner)

    def greeting(self) -> str:
        return self.system.banner("motd") + self.system.banner("exec")

    def prompt(self) -> str:
        if self._question:
            return self._question[0]
        if self.takes_text:
            return ""
        name = self.system.hostname
        if self._editor:
            name = f"{name[:CONFIG_PROMPT_NAME]}({self._editor.mode})"
        return self.system.prompt_format.format(name + ("#" if self._privileged else ">"))

    def log_message(self) -> str:
        now = time.strftime("%b %d %H:%M:%S.000", time.gmtime())
        return f"*{now}: %SYS-5-CONFIG_I: Configured from console by console"

    def interrupt(self) -> None:
        self._editor, self._question, self.hide_input = None, None, False

    def ask(self, question: str, then: Callable[[str], str], *, hidden: bool = False) -> str:
        """Show a question in place of the prompt. `then` gets the answer."""
        self._question, self.hide_input = (question, then), hidden
        return ""

    def enter_config_mode(self) -> str:
        self._editor = Editor(lambda: self.system.running, self.system.ports)
        self._committed = False
        return "Enter configuration commands, one per line.  End with CNTL/Z.\n"

    def scp_allowed(self) -> bool:
        return self.system.running.get(*config.SCP_SERVER.split()) is not None

    def read_file(self, path: str) -> bytes | None:
        return files.read(self.system, path)

    def write_file(self, path: str, data: bytes) -> bool:
        return files.store(self.system, path, data)

    def run(self, line: str) -> Reply:
        indent = len(self.prompt().lstrip("\r"))
        try:
            if self._question:
                then, self._question, self.hide_input = self._question[1], None, False
                return Reply(then(line.strip()))
            return self._configure(self._editor, line) if self._editor else self._execute(line)
        except Refusal as refusal:
            return Reply(refusal.render(indent))
        except Interrupted as fault:
            return Reply(then="drop" if fault.drop else "hang")

    def _configure(self, editor: Editor, line: str) -> Reply:
        if not editor.in_banner:
            if (canned := self._canned(line.strip())) is not None:
                return Reply(canned)
            self.system.check_faults(line)
        said = editor.feed(line)
        if editor.command:
            return self._execute(editor.command)
        if editor.applied:
            self.device.record.note("writes", editor.applied)
            # NAPALM sets and clears `file prompt quiet` around each change.
            if not self._committed and "file prompt" not in editor.applied:
                self._committed = True
                self.device.record.count("commits")
            self.system.adopt(self.system.running)
        if editor.done:
            self._editor = None
        return Reply(said)

    def _canned(self, command: str) -> str | None:
        text = self.device.reply_to(command) if command else None
        if not text:
            return text
        return text.replace("\r\n", "\n").removesuffix("\n") + "\n"

    def _execute(self, line: str) -> Reply:
        words = line.split()
        if not words or words[0].startswith("!"):
            return Reply()
        show = len(words[0]) > 1 and "show".startswith(words[0].lower())
        if show and self.device.faults.reject_show:
            raise Refusal(column=line.index(words[0]))
        if (text := self._canned(line.strip())) is not None:
            return Reply(text, show)
        command, pipe, _ = line.partition("|") if show or words[0] == "more" else (line, "", "")
        text = self._canned(command.strip()) if pipe else None
        if text is None:
            try:
                match = _grammar(self._privileged).match(command)
            except Refusal as refusal:
                if len(words) == 1 and refusal.column is not None:  # taken for a host to telnet to
                    raise Refusal(_UNKNOWN_COMMAND) from None
                raise
            self.words = match.words
            text = match.target(self, *match.values)
        if pipe:
            text = apply_filter(text, line, len(command) + 1)
        return Reply(text, show, "close" if self._leaving else "prompt")

    def _enable(self, attempts: int = ENABLE_ATTEMPTS) -> str:
        def check(answer: str) -> str:
            if answer == self.device.lab.secret:
                self._privileged, self.restricted = True, False
            return self._enable(attempts - 1)

        if self._privileged and not self.restricted:
            return ""
        return self.ask("Password: ", check, hidden=True) if attempts else "% Bad secrets\n\n"

    def _disable(self) -> str:
        self._privileged = False
        return ""

    def _leave(self) -> str:
        self._leaving = True
        return ""

    def _set_length(self, length: str) -> str:
        self.page_length = int(length)
        return ""

    def _show_privilege(self) -> str:
        level = 7 if self.restricted else 15
        return f"Current privilege level is {level if self._privileged else 1}\n"


_UNKNOWN_COMMAND = "% Unknown command or computer name, or unable to find computer address"


def _nothing(*_: object) -> str:
    return ""


@cache
def _grammar(privileged: bool) -> Grammar[Command]:
    commands: list[tuple[str, Command]] = [
        ("enable [15]", IosShell._enable),
        ("disable", IosShell._disable),
        ("exit|logout|quit", IosShell._leave),
        ("terminal length <0-512>", IosShell._set_length),
        ("terminal width <0-512>", _nothing),
        ("terminal [no] monitor|editing", _nothing),
        ("show privilege", IosShell._show_privilege),
        *show_system.COMMANDS,
        *show_links.COMMANDS,
        *show_routing.COMMANDS,
        *probes.COMMANDS,
    ]
    if privileged:
        commands += [*files.COMMANDS, *changes.COMMANDS]
    return Grammar(commands)
