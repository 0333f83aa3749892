"""Run shell commands on Unix hosts, which have `proxytype: ssh`."""

from __future__ import annotations

import shlex
from typing import Any

from sproxy.connections.transport.unix import execute
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError


def run_all(
    ctx: DeviceContext,
    cmd: str,
    cwd: str | None = None,
    stdin: str | None = None,
    ignore_retcode: bool = False,
) -> dict[str, Any]:
    """Run a command on the host, and return its retcode, stdout and stderr.

    An exit code other than 0 is a failure, unless ignore_retcode is set.
    """
    command = f"cd {shlex.quote(cwd)} || exit\n{cmd}" if cwd else cmd
    code, stdout, stderr = execute(ctx.link, command, stdin)
    value = {"retcode": code, "stdout": stdout.rstrip("\n"), "stderr": stderr.rstrip("\n")}
    if code and not ignore_retcode:
        cause = stderr.strip().rpartition("\n")[2]
        value |= {"result": False, "comment": f"{cmd!r} exited with {code}: {cause}".rstrip(": ")}
    return value


def run(
    ctx: DeviceContext,
    cmd: str,
    cwd: str | None = None,
    stdin: str | None = None,
    ignore_retcode: bool = False,
) -> str:
    """Run a command on the host, and return its output: stdout, then stderr.

    sproxy 'server*' cmd.run 'ip -brief address'
    """
    value = run_all(ctx, cmd, cwd, stdin, ignore_retcode)
    if "comment" in value:
        error = DeviceError(value["comment"])
        error.value = value
        raise error
    return "\n".join(filter(None, (value["stdout"], value["stderr"])))
