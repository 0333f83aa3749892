"""One login that a pool may hand on, and how to tell that this is safe."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.connections.drivers.api_patches import forget_facts
from sproxy.connections.readonly import is_read_only
from sproxy.core.errors import DeviceError

if TYPE_CHECKING:
    from sproxy.connections.link import Link
    from sproxy.connections.transport.loop import SessionLoop
    from sproxy.plugins.function import Call

#: The kinds of session on our own SSH layer. Only these can be checked, and so reused.
_KINDS = re.compile(r"(?:endpoint|ssh)\d*|terminal|cli|netconf|napalm|netmiko|unix")
_COMMAND_FUNCTIONS = ("net.cli", "netmiko.send_command")


def only_reads(call: Call) -> bool:
    if call.function.name in _COMMAND_FUNCTIONS:
        plain = call.args and call.kwargs.keys() <= {"use_textfsm", "textfsm_parse"}
        shows = (text.startswith("sh") and is_read_only(text) for text in map(str, call.args))
        return bool(plain) and all(shows)
    return call.function.trait("read_only") is True


class Handle:
    """Sessions hold this in place of a link. It forwards to the link that is using them now."""

    sproxy_link: Link

    def __init__(self, link: Link) -> None:
        self.point_at(link)

    def point_at(self, link: Link) -> None:
        self.__dict__["sproxy_link"] = link

    def __getattr__(self, name: str) -> Any:
        return getattr(self.sproxy_link, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.sproxy_link, name, value)


@dataclass(eq=False)
class Login:
    """A device's sessions."""

    handle: Any
    #: The settings and files behind the login. A job may reuse it only if its own are equal.
    key: object = field(repr=False)
    #: Call this when the login ends, so that its jump hosts can be closed.
    release: Callable[[], None]
    #: The CLI's prompt right after the login.
    prompt: str | None = None
    #: What was on record about the keys of the device and its jump hosts, at the login.
    host_keys: list[object] = field(default_factory=list)
    #: Which of the device's `credentials` got in.
    position: int = 0
    opened: float = field(default_factory=time.monotonic)
    used: float = 0.0

    def note_prompt(self) -> None:
        cli = self.handle._sessions.get("cli")
        if self.prompt is None and cli is not None and cli.shell is not None and not cli.stock:
            self.prompt = cli.find_prompt()

    def is_clean(self) -> bool:
        """Whether it is open, as the login left it, and has nothing unread."""
        sessions = self.handle._sessions
        cli, netconf, driver = (sessions.get(kind) for kind in ("cli", "netconf", "napalm"))
        if not all(map(_KINDS.fullmatch, sessions)):
            return False
        if "unix" in sessions:
            return not sessions["unix"].is_closed()
        if netconf is not None:
            if not netconf.is_pristine:
                return False
        elif cli is None:
            return False
        elif (
            driver is not None and getattr(driver.sproxy_target, "_netmiko_device", None) is not cli
        ):
            return False  # the driver has a transport of its own
        if cli is None:
            return True
        if cli.stock:
            return False
        shell = cli.shell
        at_home = shell is not None and shell.settled and shell.prompt == self.prompt
        return bool(at_home and not cli._typed and cli._stream.is_quiet)

    def answers(self, patience: float) -> bool:
        """Ask something harmless. A device that has restarted does not close its old sessions."""
        cli, netconf, unix = map(self.handle._sessions.get, ("cli", "netconf", "unix"))
        with contextlib.suppress(DeviceError):
            if unix is not None:
                from sproxy.connections.transport.asyncssh_patches import answers

                return bool(self.handle.wait(answers(unix, patience)))
            if cli is not None:
                cli.shell.settled = False
                cli.shell.sync(patience)
            return (netconf is None or netconf.answers(patience)) and self.is_clean()
        return False

    def keys_in(self, loop: SessionLoop) -> list[object]:
        records = []
        for kind, endpoint in self.handle._sessions.items():
            while kind.startswith("endpoint") and endpoint is not None:
                from sproxy.connections.transport.identity import identity_of

                records.append(identity_of(loop, endpoint).state)
                endpoint = endpoint.via
        return records

    def move(self, link: Link) -> None:
        old = self.handle.sproxy_link
        link._sessions, old._sessions = old._sessions, {}
        # The old link's clean-up steps go in front of the new link's own.
        link._farewells[:0], old._farewells = old._farewells, []
        link._cuts[:0], old._cuts = old._cuts, []
        self.handle.point_at(link)
        if driver := link._sessions.get("napalm"):
            forget_facts(driver.sproxy_target)

    def end(self) -> None:
        self.handle.cut()
        self.release()
