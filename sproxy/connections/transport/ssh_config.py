"""Reads from an OpenSSH client config how to log in, and which host keys to trust.

asyncssh's reader refuses a file for options that we never use, leaves out `Match final` and the
tokens of `Match exec`, and gives a ProxyCommand to a shell in some releases only.
"""

from __future__ import annotations

import contextlib
import getpass
import glob
import hashlib
import io
import os
import re
import shlex
import socket
import subprocess
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from sproxy.connections.transport.host_files import label, matches
from sproxy.core.errors import DeviceError
from sproxy.core.text import decode_file

if TYPE_CHECKING:
    from sproxy.config.settings import Settings
    from sproxy.connections.transport.loop import SessionLoop

SYSTEM_FOLDER = "/etc/ssh"
_OPTION = re.compile(r"\s*(\w+)(?:\s*=\s*|\s+)(\S.*?)\s*")
#: These are read from the system's config too.
_HOST_KEY_OPTIONS = frozenset(
    {"host", "match", "include", "tag", "stricthostkeychecking", "hostkeyalias", "checkhostip"}
    | {"userknownhostsfile", "globalknownhostsfile", "knownhostscommand", "revokedhostkeys"}
    | {"hostkeyalgorithms", "casignaturealgorithms", "requiredrsasize"}
)
_OPTIONS = _HOST_KEY_OPTIONS.union(
    {"hostname", "port", "user", "connecttimeout", "proxyjump", "proxycommand"},
    {"identityfile", "identitiesonly", "identityagent", "certificatefile"},
)
_STRICTNESS = ("yes", "true", "ask", "accept-new", "no", "false", "off")
_WORD = re.compile(r"""#.*|(?:\\.|"[^"]*"|'[^']*'|\S)+""")
_SAFE_IN_A_SHELL = re.compile(r"(?!-)[\w.:@%+=,/-]*")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_MAX_INCLUDES = 16
_MAX_EXEC_SECONDS = 30


class _Line(NamedTuple):
    place: str
    keyword: str
    words: Sequence[str]
    included: Sequence[Sequence[_Line]] = ()


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise DeviceError("no user name is set; add `username` to the device") from None


def options_for(loop: SessionLoop, settings: Settings) -> dict[str, Any]:
    """The options that apply to a host, by their names in lower case, with tokens expanded."""
    path = settings.ssh_config_file or os.path.expanduser("~/.ssh/config")
    lines = loop.once(("ssh config", path), lambda: _parse(path) if os.path.isfile(path) else None)
    if lines is None and settings.ssh_config_file:
        raise DeviceError(f"ssh_config_file {path} does not exist")
    if not settings.ssh_config_file:  # as with `ssh -F`
        system = os.path.join(SYSTEM_FOLDER, "ssh_config")
        included = loop.once(
            ("ssh config", system),
            lambda: _parse(system, system=True) if os.access(system, os.R_OK) else [],
        )
        lines = [_Line(path, "include", (), [lines or [], included])]
    return _Lookup(loop, settings).run(lines) if lines else {}


def _parse(path: str, depth: int = 0, system: bool = False) -> list[_Line]:
    if depth > _MAX_INCLUDES:
        raise DeviceError(f"{path} includes itself")
    try:
        with open(path, "rb") as file:
            text = decode_file(file.read(), errors="surrogateescape")
    except UnicodeDecodeError:
        raise DeviceError(f"{path} is not valid UTF-8 or UTF-16; save it as UTF-8") from None
    except OSError as exc:
        raise DeviceError(f"cannot read {path}: {exc.strerror}") from None
    lines = []
    for number, written in enumerate(io.StringIO(text, newline=None), 1):
        line = _OPTION.fullmatch(written)
        if line and line[1].lower() in (_HOST_KEY_OPTIONS if system else _OPTIONS):
            place = f"{path}:{number}"
            keyword = line[1].lower()
            words = [line[2]] if keyword == "proxycommand" else _words(place, line[2])
            folder = SYSTEM_FOLDER if system else os.path.expanduser("~/.ssh")
            files = _included(words, folder) if keyword == "include" else ()
            included = [_parse(file, depth + 1, system) for file in files]
            lines.append(_Line(place, keyword, words, included))
    return lines


def _words(place: str, text: str) -> list[str]:
    """A backslash is kept, as in `CORP\\name`, unless it escapes a quote, a space or itself."""
    words = [word for word in _WORD.findall(text) if not word.startswith("#")]
    words = [re.sub(r"""(\\[\\"' ])|\\""", lambda m: m[1] or "\\\\", word) for word in words]
    with contextlib.suppress(ValueError):
        if words:
            return shlex.split(" ".join(words))
    raise DeviceError(f"{place}: the value is missing, or its quotes are not closed")


def _included(patterns: Sequence[str], folder: str) -> list[str]:
    folder = glob.escape(folder)
    whole = [os.path.join(folder, os.path.expanduser(os.path.expandvars(p))) for p in patterns]
    return [path for each in whole for path in sorted(glob.glob(each)) if os.path.isfile(path)]


class _Lookup:
    """One host's walk through the file. The first value of each option wins."""

    def __init__(self, loop: SessionLoop, settings: Settings) -> None:
        self._loop = loop
        self._original = self._name = settings.host
        given = {"port": settings.port, "user": settings.username}
        self._found: dict[str, Any] = {key: value for key, value in given.items() if value}
        #: The options whose values add up.
        self._lists: dict[str, list[str]] = {"identityfile": [], "certificatefile": []}
        self._final = self._wants_final = False

    def run(self, lines: Sequence[_Line]) -> dict[str, Any]:
        found = self._found
        self._walk(lines)
        if self._wants_final:
            self._final, self._name = True, found.setdefault("hostname", self._name).lower()
            self._walk(lines)
        for key in found.keys() & {"proxyjump", "proxycommand"}:
            none = found[key].lower() == "none"
            found[key] = None if none else self._expand(found[key], shell=key == "proxycommand")
        for key in found.keys() & {"userknownhostsfile", "globalknownhostsfile"}:
            found[key] = [self._path(word) for word in found[key] if word.lower() != "none"]
        for key in found.keys() & {"identityagent", "revokedhostkeys"}:
            found[key] = "" if found[key].lower() == "none" else self._path(found[key])
        if command := found.get("knownhostscommand"):
            found["knownhostscommand"] = self._known_hosts_command(command)
        for key, paths in self._lists.items():
            found[key] = [self._path(path) for path in dict.fromkeys(paths)]
        return found

    def _path(self, text: str) -> str:
        return os.path.expanduser(os.path.expandvars(self._expand(text)))

    def _known_hosts_command(self, words: Sequence[str]) -> list[str]:
        if words[0].lower() == "none":
            return []
        if any(token in ("%f", "%K", "%t") for word in words for token in re.findall("%.", word)):
            raise DeviceError(
                "sproxy runs the SSH config's KnownHostsCommand before it connects, and so "
                "cannot give it the key as %f, %K or %t; use %H"
            )
        return [os.path.expandvars(self._expand(word)) for word in words]

    def _walk(self, lines: Sequence[_Line]) -> None:
        applies: bool | str = True  # or else why there is no telling
        for place, keyword, words, included in lines:
            try:
                if keyword == "host":
                    applies = matches(self._name, words)
                elif keyword == "match":
                    applies = self._match(words)
                elif isinstance(applies, str):
                    raise ValueError(f"sproxy cannot tell whether `Match {applies}` holds here")
                elif applies and keyword == "include":
                    for file in included:
                        self._walk(file)
                elif applies:
                    self._set(keyword, words)
            except ValueError as exc:
                raise DeviceError(f"{place}: {exc}") from None

    def _set(self, keyword: str, words: Sequence[str]) -> None:
        text = words[0]
        value: object = text
        rivals = {"proxyjump", "proxycommand"} if keyword.startswith("proxy") else {keyword}
        if self._found.keys() & rivals:
            return
        if keyword in self._lists:
            self._lists[keyword].append(text)
            return
        if keyword == "hostname":
            value = self._expand(text)
        elif keyword.endswith(("knownhostsfile", "knownhostscommand")):
            value = words
        elif keyword == "hostkeyalias":
            value = text.lower()
        elif keyword == "stricthostkeychecking":
            value = text.lower()
            if value not in _STRICTNESS:
                raise ValueError("StrictHostKeyChecking must be yes, ask, accept-new or no")
        elif keyword == "requiredrsasize":
            if not text.isdecimal():
                raise ValueError("RequiredRSASize must be a number of bits")
            value = int(text)
        elif keyword in ("identitiesonly", "checkhostip"):
            value = text.lower() in ("yes", "true")
        elif keyword == "connecttimeout":
            parts = re.findall(r"([0-9]+)([smhdw]?)", text.lower())
            value = sum(int(number) * _SECONDS[unit] for number, unit in parts)
        elif keyword == "port":
            if not text.isdecimal() or not 0 < int(text) < 65536:
                raise ValueError("Port must be between 1 and 65535")
            value = int(text)
        self._found[keyword] = value

    def _match(self, words: Sequence[str]) -> bool | str:
        holds: bool | str = True
        rest = iter(words)
        for word in rest:
            name, _, argument = word.partition("=")
            negated, name = name.startswith("!"), name.lstrip("!").lower()
            self._wants_final |= name == "final"
            if name in ("all", "final", "canonical"):
                result: bool | None = name == "all" or self._final
            else:
                argument = argument or next(rest, "")
                result = self._criterion(name, argument) if holds else False
            if result is None:
                holds = name
            elif result == negated:
                holds = False
        return holds

    def _criterion(self, name: str, argument: str) -> bool | None:
        if name == "exec":
            command = self._expand(argument, shell=True)
            return self._loop.once(("match exec", command), lambda: _succeeds(command))
        if name in ("host", "originalhost"):
            host = self._token("h" if name == "host" else "n")
            return matches(host.lower(), argument.lower().split(","))
        if name in ("user", "localuser"):
            return matches(self._token("r" if name == "user" else "u"), argument.split(","))
        if name == "tagged":
            return matches(self._found.get("tag", ""), argument.split(","))
        return None

    def _token(self, letter: str) -> str:
        found = self._found
        host = found.get("hostname", self._original)
        tokens = {
            "%": lambda: "%",
            "C": lambda: hashlib.sha1(os.fsencode(self._expand("%l%h%p%r%j"))).hexdigest(),
            "d": lambda: os.path.expanduser("~"),
            "h": lambda: host,
            "H": lambda: found.get("hostkeyalias") or label(host, found.get("port", 22)),
            "I": lambda: "HOSTNAME",
            "i": lambda: os.getuid(),
            "j": lambda: found.get("proxyjump") or "",
            "k": lambda: found.get("hostkeyalias", self._original),
            "L": lambda: socket.gethostname().partition(".")[0],
            "l": socket.gethostname,
            "n": lambda: self._original,
            "p": lambda: found.get("port", 22),
            "r": lambda: found.get("user") or local_user(),
            "u": local_user,
        }
        if letter not in tokens:
            raise DeviceError(f"the SSH config has an unknown token, %{letter}")
        return str(tokens[letter]())

    def _expand(self, text: str, shell: bool = False) -> str:
        def value(token: re.Match[str]) -> str:
            found = self._token(token[1])
            if shell and token[1] in "Hhknr" and not _SAFE_IN_A_SHELL.fullmatch(found):
                raise DeviceError(
                    f"{found!r} is not safe as {token[0]} in the SSH config's command"
                )
            return found

        return re.sub("%(.)", value, text)


def _succeeds(command: str) -> bool:
    nothing = subprocess.DEVNULL
    with subprocess.Popen(
        ["sh", "-c", command], stdin=nothing, stdout=nothing, stderr=nothing
    ) as process:
        try:
            return process.wait(_MAX_EXEC_SECONDS) == 0
        except subprocess.TimeoutExpired:
            raise ValueError(f"`Match exec` did not end in {_MAX_EXEC_SECONDS} s") from None
        finally:
            process.kill()
