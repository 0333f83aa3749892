"""NETCONF on our SSH layer, and what a dry run may send over it."""

from __future__ import annotations

import html
import re
import time
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sproxy.connections import readonly
from sproxy.connections.drivers import api_patches
from sproxy.connections.transport import ssh
from sproxy.connections.transport.asyncssh_patches import asyncssh
from sproxy.connections.transport.stream import Stream
from sproxy.core.errors import DeviceError, DryRun
from sproxy.core.text import decode_wire
from sproxy.platforms import juniper_junos

if TYPE_CHECKING:
    from sproxy.connections.link import Link

_END = "]]>]]>"
_CHUNK = re.compile(r"\n#(?:([1-9][0-9]{0,9})|#)\n")
_LONGEST_HEADER = 13
_ERROR = re.compile(r"<(?:\w+:)?error-severity>\s*error\s*<")
_MESSAGE = re.compile(r"<(?:\w+:)?error-message[^>]*>([^<]*)")
_BASE = 'xmlns="urn:ietf:params:xml:ns:netconf:base:1.0"'

_LOCKS = ("lock", "lock-configuration", "open-configuration")
_UNLOCKS = ("unlock", "unlock-configuration", "close-configuration")
_HARMLESS = ("get", "ping", "traceroute", "file-show", "file-list", "validate", "close-session")
#: In a load of commands, these would run instead of being loaded.
_ESCAPES = ("commit", "run", "do", "save", "load", "show", "extension")


class Frames:
    """Cuts a stream into messages. Each character of the stream stands for one byte."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._rest = ""

    def delimited(self) -> str:
        pieces, tail, piece = [], "", self._rest
        while _END not in tail + piece:
            pieces.append(piece)
            tail, piece = (tail + piece)[-len(_END) :], self._stream.read()
        message, _, self._rest = "".join([*pieces, piece]).partition(_END)
        return message

    def chunked(self) -> str:
        pieces: list[str] = []
        text, at = self._rest, 0
        while True:
            while not (header := _CHUNK.match(text, at)):
                if (
                    not pieces
                    and (found := _CHUNK.search(text))
                    and text[: found.start()].isspace()
                ):
                    at = found.start()  # some servers end their hello with a newline
                elif len(text) - at > 2 * _LONGEST_HEADER:
                    raise DeviceError(f"the NETCONF reply is misframed at {text[at : at + 20]!r}")
                else:
                    text, at = text[at:] + self._stream.read(), 0
            at = header.end()
            if not header[1]:
                self._rest = text[at:]
                return "".join(pieces)
            size = int(header[1])
            while len(text) - at < size:
                pieces.append(text[at:])
                size, text, at = size - len(pieces[-1]), self._stream.read(), 0
            pieces.append(text[at : at + size])
            at += size


class _Bytes(Stream):
    recorded = False

    def data_received(self, data: bytes, datatype: object) -> None:
        if datatype is None:  # and not the server's standard error
            super().data_received(data, datatype)


class Channel:
    """One session. Every RPC passes through `call`, whichever library object sent it."""

    def __init__(self, link: Link, stream: Stream, shared_candidate: bool) -> None:
        self._link, self._stream, self._frames = link, stream, Frames(stream)
        self._shared = shared_candidate
        self._locked = False
        self._only_read, self._awaiting = True, False
        self.chunked = False

    @property
    def open(self) -> bool:
        return self._stream.open

    @property
    def has_only_read(self) -> bool:
        return self._only_read

    @property
    def is_pristine(self) -> bool:
        """Whether it has only ever read, and so holds no lock or candidate, and owes no reply."""
        return self._only_read and not self._awaiting and self._stream.is_quiet

    def answers(self, patience: float) -> bool:
        """Whether any reply comes in time. A refusal shows as well that the session lives."""
        self._write(f'<rpc {_BASE} message-id="0"><get-system-uptime-information/></rpc>')
        limit = time.monotonic() + patience
        while self._stream.is_quiet and time.monotonic() < limit:
            self._link.sleep(0.002)
        return not self._stream.is_quiet and "rpc-reply" in self._read()

    def close(self) -> None:
        self._stream.close()

    def greet(self, hello: str) -> str:
        self._link.phase = "waiting for the NETCONF hello"
        self._write(hello)
        text = self._read()
        if not (start := re.search(r"<(?:\w+:)?hello\b", text)):
            raise DeviceError("the device's NETCONF session did not start with a hello")
        return text[start.start() :]

    def call(self, message: str) -> str:
        with self._link.noting_failure():
            requests = list(ElementTree.fromstring(message))
            if _END in message:
                raise DeviceError(f"{_END} ends a NETCONF message, and cannot be sent within one")
            for request in requests if self._link.dry_run else ():
                self._guard(request)
            name = _name(requests[0])
            what = (requests[0].text or "").strip() if name == "command" else name
            self._only_read &= name.startswith("get") or name in ("command", *_HARMLESS)
            self._awaiting = True
            reply = self._exchange(message, what)
            self._awaiting = False
        failed = _ERROR.search(reply) is not None
        if name in _UNLOCKS or (name in _LOCKS and not failed):
            self._locked = name in _LOCKS and _keeps_private(requests[0])
        if name != "file-show":  # PyEZ looks for files that a user may well not be allowed to read
            said = (
                " ".join(html.unescape(" ".join(_MESSAGE.findall(reply))).split()) if failed else ""
            )
            self._link.exchanges.append(
                (what, f"error: {said[:500] or 'refused'}" if failed else "")
            )
        return reply

    def _exchange(self, message: str, what: str) -> str:
        self._link.phase = f"waiting for the reply to {what!r}"
        self._write(message)
        reply = self._read()
        while re.match(r"<(?:\w+:)?notification\b", reply):
            reply = self._read()
        self._link.phase = "running the function"
        self._link.note_reply()
        return reply

    def _write(self, message: str) -> None:
        self._record(message)
        # Frames are counted in bytes, so this stream carries one Latin-1 character for each.
        data = message.encode().decode("latin-1")
        self._stream.write(f"\n#{len(data)}\n{data}\n##\n" if self.chunked else data + _END)

    def _read(self) -> str:
        data = self._frames.chunked() if self.chunked else self._frames.delimited()
        message = decode_wire(data.encode("latin-1")).strip()
        self._record(message)
        return re.sub(r"\A<\?xml[^>]*>\s*", "", message)  # it names an encoding that is gone

    def _record(self, message: str) -> None:
        if self._link.loop.ctx.config.session_log:  # an escaped secret would not be masked
            self._link.record(html.unescape(message) + "\n")

    def _guard(self, request: Element) -> None:
        name, inner = _name(request), [_name(child) for child in request]
        if name == "command":
            readonly.check_command(
                name if inner else (request.text or "").strip(), juniper_junos.PLATFORM
            )
        elif name == "commit-configuration" and inner == ["check"]:
            self._check_no_timer()
        elif name in ("load-configuration", "discard-changes") or _edits_candidate(request):
            if self._shared and not self._locked:
                raise DryRun(
                    "without a lock, the candidate is shared and outlives the session, so a dry "
                    "run does not change it; remove `lock_disable`, or set `config_private`"
                )
            for part in request.iter():
                if _name(part) in ("configuration-set", "cli"):
                    _check_commands("".join(part.itertext()))
            if "url" in request.attrib:
                raise readonly.refuse("a load from a URL")
        elif not (
            name.startswith("get-")
            or name in (*_HARMLESS, *_UNLOCKS)
            or (name in _LOCKS and _keeps_private(request))
        ):
            raise readonly.refuse(f"the RPC <{name}>")

    def _check_no_timer(self) -> None:
        question = "<get-commit-revision-information><detail/></get-commit-revision-information>"
        reply = self._exchange(f'<rpc {_BASE} message-id="0">{question}</rpc>', "the last commit")
        if "rollback in" in reply or _ERROR.search(reply):
            raise DryRun(
                "a commit check confirms a commit that is waiting to be confirmed, as one may be "
                "here, so a dry run does not send it"
            )


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _keeps_private(request: Element) -> bool:
    """Whether this lock makes the candidate ours alone, to be discarded with the session."""
    inner = [_name(each) for each in request.iter()][1:]
    return inner in (["private"], ["target", "candidate"]) or _name(request) == "lock-configuration"


def _edits_candidate(request: Element) -> bool:
    targets = [_name(store) for part in request if _name(part) == "target" for store in part]
    return _name(request) in ("edit-config", "copy-config") and targets == ["candidate"]


def _check_commands(text: str) -> None:
    for line in re.split(r"[\r\n;]", text):
        if readonly.starts_as(line, _ESCAPES):
            raise readonly.refuse(repr(line.strip()))


def carry(link: Link, driver: Any, junos: bool) -> None:
    settings = link.settings
    # Where NETCONF has a port of its own, the device's CLI cannot share this connection.
    port = settings.port or (None if junos else 830)
    login = ssh.login(link, port if port == 830 or settings.extra.get("ssh_port") else None)

    async def start() -> Stream:
        connection: Any = await login()
        link.phase = "opening a NETCONF session"
        ways: list[dict[str, Any]] = [{"subsystem": "netconf"}]
        ways += [{"command": "xml-mode netconf need-trailer"}] if junos else []
        for way in ways:
            try:
                opened = await connection.create_session(lambda: _Bytes(link, "latin-1"), **way)
            except (asyncssh.Error, OSError):
                continue
            stream: Stream = opened[1]
            return stream
        raise DeviceError("the device refused a NETCONF session; enable NETCONF, or check `port`")

    channel = Channel(link, link.wait(start()), shared_candidate=junos)
    link.session("netconf", lambda: channel)
    if junos:
        from sproxy.connections.drivers.stock import check_login, logged_in_client

        api_patches.carry_junos(driver, channel)
        api_patches.route_junos_helpers(
            driver, lambda: check_login(link), lambda: logged_in_client(link)
        )
    else:
        api_patches.carry_iosxr_netconf(driver, channel)
