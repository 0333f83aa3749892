"""The tuned way to a prompt on the platforms that we know well. It needs no netmiko."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sproxy.connections.terminal.shell import Shell
from sproxy.connections.transport.stream import Stream

if TYPE_CHECKING:
    from sproxy.connections.link import Link

SIZE = (511, 1000)
#: Keywords that only paramiko can honour. A device that sets one uses the stock transport.
_STOCK_KEYWORDS = (
    "pkey",
    "sock",
    "sock_telnet",
    "disabled_algorithms",
    "session_log",
    "ssh_strict",
)


def is_stock(link: Link) -> bool:
    return not link.settings.fast or any(map(link.settings.optional_args.get, _STOCK_KEYWORDS))


def begin_stream(link: Link, size: tuple[int, int] = SIZE) -> Callable[[], Stream]:
    """Start to log in and open a terminal, and return a function that waits for it."""
    link.load_ssh()
    from sproxy.connections.transport import ssh

    login = ssh.login(link)

    async def work() -> Stream:
        return await ssh.open_stream(link, await login(), size)

    return link.begin(work())


def prepare(link: Link, stream: Stream, setup: tuple[str, ...]) -> Shell:
    link.phase = "waiting for the first prompt"
    shell = Shell(stream)
    shell.login(setup, link.platform.terminal.greetings)
    return shell
