"""The `eos` driver's transports, and what a dry run may do in a config session."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sproxy.connections import readonly
from sproxy.connections.drivers import api_patches
from sproxy.core.errors import DeviceError, DryRun
from sproxy.platforms import arista_eos

if TYPE_CHECKING:
    from sproxy.connections.link import Link

_HTTP = ("https", "http", "https_session", "http_session", "https_certs")
_SESSION = re.compile(r"configure session ([\w.-]+)( abort)?")
#: NAPALM's traceroute, and its way into a VRF for one request.
_PROBES = re.compile(r"cli vrf [\w.:-]+|bash timeout \d+ traceroute [\w.: -]+")
#: EOS runs these at once even inside a session, and takes any abbreviation of them.
_ESCAPES = (
    *("configure", "commit", "rollback", "write", "copy", "delete", "erase", "rename", "mkdir"),
    *("rmdir", "reload", "reset", "clear", "bash", "python-shell", "do", "run", "cli", "watch"),
    *("show", "more", "dir", "diff", "ping", "traceroute", "verify", "boot", "install"),
    *("extension", "debug", "undebug", "send", "ssh", "scp", "telnet", "connect", "tcpdump"),
    *("test", "locator-led", "zerotouch", "diagnostic", "schedule now", "security pki"),
    "dot1x re-authenticate",
)
#: These start both commands and config. Only what is known to be config may follow them.
_SHARED = {
    "agent": r"\S+ (?:shutdown|environment)\b|fatal-error ",
    "clock": r"timezone\b",
    "event-monitor": r"$|(?:all|arp|mac|route|buffer|backup)\b",
    "format": r"[^:]*$",
    "redundancy": r"$|(?:single-active|all-active|monitor|supervisor)\b",
    "refresh": r"(?:interval|method)\b",
}
_ACTIONS = re.compile(
    r"(?i)^pl\w* .*\b(?:term\w*|res[et]\w*|cle\w*|shell|diag\w*)\b|[\x00-\x08\n-\x1f]"
)


def carry(link: Link, driver: Any) -> bool:
    """False where the transport is a local socket or the user's own class."""
    transport, options = driver.transport, link.settings.optional_args
    if transport == "ssh":
        _report_rejections(link, driver)
        return True
    if transport not in _HTTP:
        return False
    from sproxy.connections.transport.https import Https

    if "context" in options:
        raise DeviceError("sproxy makes the TLS context itself; replace `context` with `ca_file`")
    identity: tuple[str, ...] = ()
    if transport == "https_certs":
        identity = (options.get("cert_file") or "", link.settings.key_file or "")
        if not all(identity):
            raise DeviceError("the transport https_certs needs `cert_file` and `key_file`")
    ca = options.get("ca_file") or bool(options.get("enforce_verification"))
    api = _Eapi(link, Https(link, transport.startswith("https"), ca, identity).post)
    driver.enablepwd = driver.enablepwd or link.settings.secret or ""
    api_patches.carry_eos(driver, api.call)
    return True


class _Eapi:
    def __init__(self, link: Link, post: Callable[[str, str, str], str]) -> None:
        self._link, self._post = link, post
        self._own = link.previews
        link.on_close(self._abort_own)

    def call(self, request: dict[str, Any]) -> dict[str, Any]:
        commands = [c["cmd"] if isinstance(c, dict) else c for c in request["params"]["cmds"]]
        with self._link.noting_failure():
            if self._link.dry_run:
                if request["params"].get("expandAliases"):
                    raise readonly.refuse("an alias")
                self._guard(commands)
            else:
                self._own -= {word for command in commands for word in command.split()}
            reply = self._send(request, commands)
        asked = [command for command in commands if command != "enable"]
        if "error" not in reply:
            self._link.exchanges += [(command, "") for command in asked]
            return reply
        error = reply["error"]
        output = error["data"] if isinstance(error.get("data"), list) else []
        said = " ".join(map(str, output[-1].get("errors", ()))) if output else ""
        culprit = commands[min(len(output), len(commands)) - 1]
        self._link.exchanges.append((culprit, f"error: {(said or error['message'])[:500]}"))
        raise api_patches.eapi_error(error["code"], error["message"], output)

    def _send(self, request: dict[str, Any], commands: list[str]) -> dict[str, Any]:
        link = self._link
        link.record("".join(f"> {command}\n" for command in commands))
        doing = f"waiting for the reply to {commands[-1]!r}"
        reply = parse_json(self._post("/command-api", json.dumps(request), doing), "eAPI")
        if not isinstance(reply, dict) or not ("result" in reply or "error" in reply):
            raise DeviceError("the reply is not eAPI's; check `port` and `driver`")
        record_data(link, reply.get("result") or reply.get("error"))
        return reply

    def _guard(self, commands: list[str]) -> None:
        """Each request starts outside config mode."""
        inside = False
        for command in commands:
            line = command.strip(" ")
            if session := _SESSION.fullmatch(line):
                self._claim(session[1])
                inside = not session[2]
            elif line in ("end", "abort") and inside:
                inside = False
            elif readonly.is_read_only(line, arista_eos.PLATFORM) or _PROBES.fullmatch(line):
                continue
            elif not inside or (line != "rollback clean-config" and escapes(line)):
                raise readonly.refuse(repr(line))

    def _claim(self, name: str) -> None:
        if name not in self._own and name in self._sessions():
            raise DryRun(f"a dry run does not touch the session {name!r}, which it did not start")
        self._own.add(name)

    def _run(self, command: str) -> Any:
        params = {"version": 1, "cmds": [*self._enable(), command], "format": "json"}
        request = {"jsonrpc": "2.0", "method": "runCmds", "params": params, "id": "sproxy"}
        reply = self._send(request, [command])
        if "error" in reply:
            raise DeviceError(f"the device rejected {command!r}: {reply['error']['message']}")
        return reply["result"][-1]

    def _enable(self) -> list[Any]:
        settings = self._link.settings
        secret = settings.optional_args.get("enable_password") or settings.secret
        if settings.optional_args.get("force_no_enable"):
            return []
        return [{"cmd": "enable", "input": secret} if secret else "enable"]

    def _sessions(self) -> dict[str, Any]:
        sessions: dict[str, Any] = self._run("show configuration sessions")["sessions"]
        return sessions

    def _abort_own(self) -> None:
        for name, session in self._sessions().items() if self._own else ():
            if name in self._own and session["state"] == "pending":
                self._run(f"configure session {name} abort")


def escapes(line: str) -> bool:
    """Whether a line in a config session may be a command, which EOS would run at once."""
    bare = re.sub(r"^(?:(?:no|default) )+", "", " ".join(line.lower().split()))
    if readonly.starts_as(bare, _ESCAPES) or _ACTIONS.search(line):
        return True
    word, _, rest = bare.partition(" ")
    forms = (form for name, form in _SHARED.items() if word and name.startswith(word))
    return not all(re.match(form, rest) for form in forms)


def parse_json(text: str, api: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise DeviceError(f"the reply is not {api}'s JSON; check `port` and `driver`") from None


def record_data(link: Link, data: Any, indent: str = "") -> None:
    """Write a reply to the transcript unescaped, as an escaped secret would not be masked."""
    if link.loop.ctx.config.session_log:
        items = data.items() if isinstance(data, dict) else (("-", item) for item in data or ())
        for key, value in items:
            nested = isinstance(value, dict | list)
            link.record(f"{indent}{key}: {'' if nested else value}\n")
            if nested:
                record_data(link, value, indent + "  ")


def _report_rejections(link: Link, driver: Any) -> None:
    """Over SSH, NAPALM drops the device's errors and carries on. Stop, as eAPI does."""
    run = driver._run_commands

    def run_commands(commands: list[str], **options: Any) -> list[Any]:
        results = []
        for command in commands:
            results += run([command], **options)
            reply = link.exchanges[-1][1].strip()
            if reply.startswith("% ") and reply.count("\n") < 8:
                message = f"CLI command {len(results)} of {len(commands)} {command!r} failed"
                raise api_patches.eapi_error(1002, message, [{"errors": [reply[2:]]}])
        return results

    stock_open = driver._netmiko_open

    def netmiko_open(*args: Any, **kwargs: Any) -> Any:
        session = stock_open(*args, **kwargs)
        session.run_commands = run_commands  # one getter calls this on either transport
        return session

    driver._run_commands, driver._netmiko_open = run_commands, netmiko_open
