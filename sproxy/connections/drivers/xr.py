"""The `iosxr` driver's XML agent, in a terminal of its own on our SSH layer."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from netmiko.base_connection import BaseConnection

from sproxy.connections import readonly
from sproxy.connections.drivers import api_patches, netmiko_sessions
from sproxy.core.errors import DeviceError
from sproxy.platforms import cisco_iosxr

if TYPE_CHECKING:
    from sproxy.connections.link import Link

#: Config mode runs these at once, or they leave it.
_ESCAPES = ("commit", "do", "run", "save", "load", "clear", "admin", "show")
_NO_AGENT = "0x24319600"


def carry(link: Link, driver: Any) -> None:
    session = netmiko_sessions.connect(link, "cisco_xr", driver.netmiko_optional_args)
    api_patches.carry_iosxr(driver, _Agent(link, session))


class _Agent:
    """What pyIOSXR takes for a netmiko session. A request may span lines, so it is judged whole."""

    def __init__(self, link: Link, session: Any) -> None:
        self._link, self._session = link, session
        session.cleanup = lambda: None  # there is no CLI left to log out of
        transport = SimpleNamespace(is_active=lambda: session.remote_conn.transport.is_active())
        self.remote_conn = SimpleNamespace(transport=transport)

    def __getattr__(self, name: str) -> Any:
        if self._link.dry_run and name not in ("find_prompt", "read_channel_timing", "disconnect"):
            raise readonly.refuse(f"what goes through netmiko's {name!r}")
        return getattr(self._session, name)

    def send_command_timing(self, command: str, **_: Any) -> str:
        reply = self._send("xml", expect_string=f"XML>|{_NO_AGENT}|% Invalid", strip_prompt=False)
        if "XML>" not in reply:
            raise DeviceError("the XML agent is off; configure `xml agent tty iteration off`")
        return reply

    def send_command(self, command: str, **options: Any) -> str:
        with self._link.noting_failure():
            if self._link.dry_run:
                _guard(command)
            return self._send(command, **options)

    def _send(self, text: str, **options: Any) -> str:
        self._link.phase = "waiting for the XML agent"
        options.update(read_timeout=self._link.timeout, cmd_verify=False)
        with self._session.trusted():
            reply = str(BaseConnection.send_command(self._session, text, **options))
        self._link.phase = "running the function"
        self._link.note_reply()
        return reply


def _guard(text: str) -> None:
    try:
        request = ElementTree.fromstring(text)
    except ElementTree.ParseError:
        raise readonly.refuse(repr(text[:80])) from None
    for operation in request:
        if operation.tag == "CLI":
            for part in operation:
                for line in "".join(part.itertext()).splitlines():
                    if part.tag != "Configuration" or readonly.starts_as(line, _ESCAPES):
                        readonly.check_command(line, cisco_iosxr.PLATFORM)
        elif operation.tag not in ("Lock", "Unlock", "Clear") and operation.tag[:3] != "Get":
            raise readonly.refuse(f"the XML request <{operation.tag}>")
