"""Commands on Unix hosts, each on a channel of its own."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

from sproxy.connections import readonly
from sproxy.connections.guard import uncertain
from sproxy.connections.transport.stream import MAX_REPLY, ConnectionLost
from sproxy.core.errors import DeviceError
from sproxy.core.text import decode_wire

if TYPE_CHECKING:
    from sproxy.connections.link import Link


def log_in(link: Link) -> Any:
    if link.settings.proxytype != "ssh":
        raise DeviceError("this function is for `proxytype: ssh`; on a router, use net.cli")
    return link.unix()


def connect(link: Link) -> Any:
    link.load_ssh()
    from sproxy.connections.transport import ssh

    connected = ssh.login(link)

    async def work() -> Any:
        return await connected()

    return link.wait(work())


def execute(link: Link, command: str, stdin: str | None) -> tuple[int, str, str]:
    """The exit code, standard output and standard error of a shell command."""
    if link.dry_run:
        raise readonly.refuse(f"the shell command {command!r}")
    connection = log_in(link)
    link.phase = f"waiting for {command!r}"
    with uncertain(link, repr(command)):
        code, out, err = link.wait(_run(connection, command, (stdin or "").encode()))
        stdout, stderr = decode_wire(out), decode_wire(err)
        link.record(f"$ {command}\n{stdout}{stderr}")
        if code is None:
            raise ConnectionLost(f"the host closed the connection while {link.phase}")
    link.phase = "running the function"
    link.note_reply()
    return code, stdout, stderr


async def _run(connection: Any, command: str, stdin: bytes) -> tuple[int | None, bytes, bytes]:
    import asyncio

    from sproxy.connections.transport.asyncssh_patches import asyncssh

    async def collect(reader: Any) -> bytes:
        data = bytearray()
        while chunk := await reader.read(2**20):
            data += chunk
            if len(data) > MAX_REPLY:
                raise DeviceError(f"the output is larger than {MAX_REPLY >> 20} MB")
        return bytes(data)

    try:
        async with connection.create_process(command) as process:
            with contextlib.suppress(BrokenPipeError):  # it has ended already
                process.stdin.write(stdin)
                process.stdin.write_eof()
            out, err = await asyncio.gather(collect(process.stdout), collect(process.stderr))
            await process.wait_closed()
            return process.returncode, out, err
    except asyncssh.ChannelOpenError as exc:
        raise DeviceError(f"the host did not start the command: {exc.reason}") from None
    except (asyncssh.Error, OSError):
        return None, b"", b""
