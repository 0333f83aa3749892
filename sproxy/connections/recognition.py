"""`driver: auto`: asks a device which platform it is, on the SSH login that the job will use."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.connections import readonly
from sproxy.connections.terminal import login
from sproxy.connections.terminal.shell import Shell
from sproxy.connections.transport.stream import ConnectionLost, Stream
from sproxy.core.errors import DeviceError
from sproxy.platforms.recognition import is_recognised, offers, version_commands

if TYPE_CHECKING:
    from sproxy.config.settings import Settings
    from sproxy.connections.link import Link
    from sproxy.platforms.definition import Platform
    from sproxy.platforms.registry import Platforms

_ADVICE = "set `driver`, or netmiko's `device_type`, in place of `driver: auto`"
_NETCONF_PORT = 830
_LONGEST_HELLO = 1 << 20


def settled(settings: Settings, platforms: Platforms, name: str) -> Settings:
    """The settings that reach a platform over SSH, in place of `driver: auto`."""
    found = platforms.settings_for(name, ssh=True)
    if "driver" not in found:
        return replace(settings, proxytype="netmiko", driver="", device_type=name, optional_args={})
    options = settings.optional_args | found.get("optional_args", {})
    return replace(settings, driver=found["driver"], optional_args=options)


def recognise(link: Link) -> Platform:
    """Log in and ask. Afterwards the link's settings and platform are the device's own."""
    platforms = link.loop.ctx.platforms
    known = link.load("the platforms", platforms.all)
    platform, terminal = link.session("recognition", lambda: _ask(link, known))
    link.settings = settled(link.settings, platforms, platform.name)
    link.platform = platforms.of(link.settings)
    # Many devices allow one channel for each connection, so the driver gets this very terminal.
    takes_terminal = platform.terminal.setup is not None or link.driver.offers_ssh
    if terminal is not None and takes_terminal and not login.is_stock(link):
        terminal.write("\n")  # the driver starts by waiting for a prompt
        link.session("terminal", lambda: lambda: terminal)
    elif link.driver.transport == "netconf":
        if terminal is not None:
            terminal.close()
    else:  # netmiko's login to the other platforms has steps of its own
        link.disconnect()
    return platform


def _ask(link: Link, known: list[Platform]) -> tuple[Platform, Stream | None]:
    link.load_ssh()
    from sproxy.connections.transport import ssh

    port = link.settings.port
    connected = ssh.login(link, port if port == _NETCONF_PORT else None)

    async def log_in() -> Any:
        return await connected()

    connection = link.wait(log_in())
    terminal = None
    if port != _NETCONF_PORT:
        with contextlib.suppress(DeviceError):
            terminal = link.wait(ssh.open_stream(link, connection, login.SIZE))
    if terminal is None:
        link.check()
        hello = _netconf_hello(link, connection)
        return _only([each for each in known if offers(each, hello)], "its NETCONF hello"), None
    return _from_versions(link, terminal, known), terminal


def _from_versions(link: Link, terminal: Stream, known: list[Platform]) -> Platform:
    link.phase = "waiting for the first prompt"
    shell = Shell(terminal)
    shell.login(())
    replies = []
    for command, candidates in version_commands(known).items():
        readonly.check_command(command, candidates[0])
        link.phase = f"recognising the platform with {command!r}"
        replies.append(shell.run(command, repeatable=lambda command: True))
        if found := [each for each in candidates if is_recognised(each, replies[-1])]:
            return _only(found, f"its reply to {command!r}")
    said = " ".join("".join(replies[:1]).split())[:120]
    raise DeviceError(f"the platform was not recognised, as its version reads {said!r}; {_ADVICE}")


def _netconf_hello(link: Link, connection: Any) -> str:
    from sproxy.connections.transport.asyncssh_patches import asyncssh

    link.phase = "waiting for a NETCONF hello"
    stream, hello = Stream(link), ""
    try:
        link.wait(connection.create_session(lambda: stream, subsystem="netconf"))
        while "]]>]]>" not in hello and len(hello) < _LONGEST_HELLO:
            hello += stream.read() or ""
    except (asyncssh.Error, OSError, ConnectionLost):
        link.check()
        raise DeviceError(f"the device opens neither a shell nor NETCONF; {_ADVICE}") from None
    stream.close()
    return hello


def _only(found: list[Platform], evidence: str) -> Platform:
    if len(found) == 1:
        return found[0]
    fits = " and ".join(sorted(platform.name for platform in found)) or "no definition"
    raise DeviceError(f"the platform was not recognised, as {evidence} fits {fits}; {_ADVICE}")
