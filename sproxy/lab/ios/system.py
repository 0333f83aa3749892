"""What an IOS-like device keeps between sessions: its configs, its flash and its revert timer."""

from __future__ import annotations

import asyncio
import re
import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sproxy.core.errors import UsageError
from sproxy.lab import topology
from sproxy.lab.ios import config
from sproxy.lab.ios.editor import Editor
from sproxy.lab.ios.grammar import Refusal
from sproxy.lab.platforms import System
from sproxy.lab.tree import Node

if TYPE_CHECKING:
    from sproxy.lab.faults import Faults
    from sproxy.lab.model import Model
    from sproxy.lab.terminal import Terminal

LONG_HOSTNAME = 34


class Interrupted(Exception):
    """A fault ends the session at this config line."""

    def __init__(self, drop: bool) -> None:
        super().__init__()
        self.drop = drop


class Complaints(dict[str, str]):
    """The rejected lines of a file, each with the device's reply."""

    def __str__(self) -> str:
        return "".join(f"{line}\n{reply}" for line, reply in self.items())


@dataclass
class PendingRevert:
    config: Node
    minutes: int
    since: float
    timer: asyncio.TimerHandle


class Ios(System):
    description = (
        "Cisco IOS Software, Simulated Software (LAB-UNIVERSALK9-M), Version 15.9(3)M, "
        "RELEASE SOFTWARE (fc1)"
    )
    prompt_format = "{}"

    pending: PendingRevert | None = None
    changed_at: float | None = None
    saved_at: float | None = None
    _saved: str | None = None

    def interface_name(self, kind: str, number: int) -> str:
        return {"port": "GigabitEthernet0/", "vlan": "Vlan"}.get(kind, "Loopback") + str(number)

    @cached_property
    def ports(self) -> dict[str, int]:
        return {self.interface_name("port", port): port for port in range(topology.PORTS)}

    @cached_property
    def running(self) -> Node:
        """Built on first use: until then, the initial model answers for the device."""
        root = Node()
        self.load("\n".join(config.first_config(self.device)), root, faulty=False)
        self._saved = config.render(root)
        return root

    @property
    def _touched(self) -> bool:
        return "running" in vars(self)

    @property
    def hostname(self) -> str:
        return config.hostname(self.running) if self._touched else self.device.name

    def read_model(self) -> Model:
        if not self._touched:
            return self.device.initial_model()
        return config.read_model(self.running, self.ports, self.device.role == "switch")

    def ssh_session(self) -> Terminal:
        from sproxy.lab.ios.shell import IosShell
        from sproxy.lab.terminal import Terminal

        return Terminal(self.device, IosShell(self))

    def unfinished(self) -> list[str]:
        return ["timer"] if self.pending else []

    def running_config(self) -> str:
        return config.render(self.running)

    def startup_config(self) -> str:
        _ = self.running  # which sets the first startup config
        return self._saved or ""

    def banner(self, kind: str) -> str:
        """A banner's text. A config that nobody has touched has none, and is not built for this."""
        node = self.running.get("banner", kind) if self._touched else None
        return node.line.partition("^C")[2].removesuffix("^C") + "\n" if node else ""

    @property
    def has_archive(self) -> bool:
        archive = self.running.get("archive")
        return bool(archive and archive.get("path"))

    def configure(self, text: str) -> None:
        draft = self.running.copy()
        if complaints := self.load(text, draft, faulty=False):
            raise UsageError(f"{self.device.name} rejects this config:\n{complaints}".rstrip())
        self.adopt(draft)

    def keep(self) -> None:
        self._saved = self.running_config()

    def boot(self) -> None:
        self.stop_timer()
        self.adopt(self.parse(self.startup_config(), faulty=False)[0])

    def adjust(self, before: Faults) -> None:
        now, name = self.device.faults, self.device.name
        lines = []
        if now.long_hostname != before.long_hostname:
            long = f"{name}-with-a-remarkably-long-host-name"[:LONG_HOSTNAME]
            lines.append(f"hostname {long if now.long_hostname else name}")
        if now.no_scp != before.no_scp:
            lines.append("no " * now.no_scp + config.SCP_SERVER)
        if now.no_archive != before.no_archive:
            lines.append("no archive" if now.no_archive else config.ARCHIVE)
        if now.latin1 != before.latin1:
            place = "Z\udcfcrich" if now.latin1 else self.device.grains["site"]
            port = self.interface_name("port", topology.PORTS - 1)
            lines += [f"snmp-server location {place}", f"interface {port}"]
            lines.append(f"description {place}" if now.latin1 else "no description")
        if lines:
            self.configure("\n".join(lines))
            self.keep()  # the fault is how the device has always been
        if (now.fake_prompts, now.latin1) != (before.fake_prompts, before.latin1):
            host = self.hostname
            text = f"{host}#\n{host}>\n{host}(config)#\n" * now.fake_prompts
            text += "Acc\udce8s r\udce9serv\udce9\n" * now.latin1
            self.configure(f"banner motd ^\n{text}Lab use only\n^" if text else "no banner motd")

    def check_faults(self, line: str) -> None:
        """Raise whatever the device's faults make of a config line."""
        faults, text = self.device.faults, line.strip()
        if text in ("", "end", "exit") or text.startswith("!"):
            return
        for pattern, drop in ((faults.hang_on_config, False), (faults.drop_on_config, True)):
            if pattern and re.search(pattern, text):
                raise Interrupted(drop)
        if (
            (faults.reject_config and re.search(faults.reject_config, text))
            or (faults.no_scp and text.startswith("ip scp"))
            or (faults.no_archive and text == "archive")
        ):
            raise Refusal(column=line.index(text))

    def load(self, text: str, root: Node, *, faulty: bool = True) -> Complaints:
        """Merge a file into a tree. Like IOS, carry on past bad lines; return the complaints."""
        editor, complaints = Editor(lambda: root, self.ports), Complaints()
        for line in re.split(r"\r\n|\r|\n", text):
            if not editor.in_banner and line.startswith(("Building conf", "Current conf")):
                continue
            try:
                if faulty and not editor.in_banner:
                    self.check_faults(line)
                editor.feed(line)
            except Refusal as refusal:
                complaints[line] = refusal.render(0)
            if editor.done and line.strip() != "exit":
                break
            editor.done = False
        return complaints

    def parse(self, text: str, *, faulty: bool = True) -> tuple[Node, Complaints]:
        """A whole config as a tree, and the complaints. The chassis's ports are always in it."""
        root = Node()
        self.load("\n".join(f"interface {name}" for name in self.ports), root, faulty=False)
        return root, self.load(text, root, faulty=faulty)

    def adopt(self, root: Node) -> None:
        """Make this tree the running config, and act on it."""
        self.running, self.changed_at = root, time.time()
        port = topology.MANAGEMENT_PORT
        name = self.interface_name("port", port)
        section = root.get("interface", name) or Node()
        self.device.config_changed(config.read_interface(name, section, port, switch=False))

    def save(self, text: str | None = None) -> None:
        running = self.running_config()
        self._saved, self.saved_at = running if text is None else text, time.time()
        self.device.record.count("saves")
        self.device.record.note("writes", "startup-config")

    def start_timer(self, minutes: int) -> None:
        """Go back to the present config after a while. A running timer keeps its own config."""
        before = self.pending.config if self.pending else self.running.copy()
        self.stop_timer()
        timer = asyncio.get_running_loop().call_later(minutes * self.device.lab.minute, self.revert)
        self.pending = PendingRevert(before, minutes, time.time(), timer)

    def stop_timer(self) -> None:
        if self.pending:
            self.pending.timer.cancel()
            self.pending = None

    def revert(self) -> None:
        if pending := self.pending:
            self.stop_timer()
            self.adopt(pending.config)
            self.device.record.count("reverts")


class NexusLookalike(Ios):
    """NX-OS's prompt on the IOS-like device, for replaying recordings through `replies`."""

    prompt_format = "\r{} "
