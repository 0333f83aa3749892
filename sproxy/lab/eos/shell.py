"""The command line over SSH."""

from __future__ import annotations

import json
import re

from sproxy.lab import flash
from sproxy.lab.eos import show
from sproxy.lab.eos.commands import Interpreter, complaint
from sproxy.lab.eos.system import Eos
from sproxy.lab.ios.grammar import Refusal
from sproxy.lab.ios.system import Interrupted
from sproxy.lab.terminal import DEFAULT_PAGE, Reply

#: SCP reaches the flash by its Linux path.
_FLASH = "/mnt/flash/"


class EosShell:
    hide_input = False

    def __init__(self, system: Eos) -> None:
        self._cli, self._device = Interpreter(system), system.device
        self._banner: list[str] = []  # the command, and the lines so far
        self.page_length = DEFAULT_PAGE

    @property
    def takes_text(self) -> bool:
        return bool(self._banner)

    def greeting(self) -> str:
        return ""

    def prompt(self) -> str:
        cli, name = self._cli, self._device.model.hostname
        if not cli.editor:
            return f"{name}#"
        parts = ("config", cli.session and f"s-{cli.session[:6]}", cli.editor.mode)
        return "" if self._banner else f"{name}({'-'.join(filter(None, parts))})#"

    def run(self, line: str) -> Reply:
        line, body = line.strip(), ""
        if self._banner and line == "EOF":
            line, body, self._banner = self._banner[0], "\n".join(self._banner[1:]), []
        elif self._banner or (self._cli.editor and line in ("banner login", "banner motd")):
            asking = "Enter TEXT message. Type 'EOF' on its own line to end.\n"
            self._banner.append(line)
            return Reply(asking if len(self._banner) == 1 else "")
        if setting := re.fullmatch(r"terminal (length|width) (\d{1,5})", line):
            if setting[1] == "width":
                return Reply(f"Width set to {setting[2]} columns.\n")
            self.page_length = int(setting[2])
            return Reply("" if self.page_length else "Pagination disabled.\n")
        if line in ("exit", "logout") and not self._cli.editor:
            return Reply(then="close")
        command = re.sub(r"\s*\| *json$", "", line)
        try:
            output = self._cli.run(command, as_text=command == line, body=body)
        except Refusal as refusal:
            return Reply(f"% {complaint(refusal, command)}\n")
        except Interrupted as fault:
            return Reply(then="drop" if fault.drop else "hang")
        if isinstance(output, dict):
            output = json.dumps(output, indent=4)
        elif output and command != line and not isinstance(output, show.Canned | show.Said):
            output = "% This is an unconverted command"
        return Reply(output.removesuffix("\n") + "\n" if output else "", line.startswith("sh"))

    def interrupt(self) -> None:
        self._banner = []
        self._cli.editor = self._cli.session = None

    def log_message(self) -> str:
        return "Jan  1 00:00:00 ConfigAgent: %SYS-5-CONFIG_I: Configured from console"

    def scp_allowed(self) -> bool:
        return not self._device.faults.no_scp

    def read_file(self, path: str) -> bytes | None:
        return self._cli.system.flash.get(path.replace(_FLASH, "flash:", 1))

    def write_file(self, path: str, data: bytes) -> bool:
        name = path.replace(_FLASH, "flash:", 1)
        return path.startswith(_FLASH) and flash.store(self._cli.system, name, data)
