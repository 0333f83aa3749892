"""One NETCONF session: its framing, and the RPCs that work on a candidate."""

from __future__ import annotations

import asyncio
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

from sproxy.lab.ios.system import Interrupted
from sproxy.lab.junos import config, files, reads, schema
from sproxy.lab.junos.config import Rejected
from sproxy.lab.junos.reads import xml
from sproxy.lab.junos.system import Junos
from sproxy.lab.scp import ScpTransfer
from sproxy.lab.ssh import asyncssh
from sproxy.lab.tree import Node
from sproxy.lab.wire import Wire

END = b"]]>]]>"
MAX_MESSAGE = 16 << 20
BASE = "urn:ietf:params:xml:ns:netconf:base:1.0"
OK = "<ok/>"
_SHUTDOWN = 0.5
_FEATURES = ("candidate", "confirmed-commit", "rollback-on-error")
_CAPABILITIES = ("base:1.0", *(f"capability:{name}:1.0" for name in _FEATURES))


def _error(error: Rejected, severity: str = "error") -> str:
    details = {"error-type": "protocol", "error-tag": "operation-failed"}
    details |= {"error-severity": severity, "error-message": error.message}
    info = {"error-info": {"bad-element": error.word} if error.word else None}
    return xml({"rpc-error": {**details, **info}})


class NetconfSession(asyncssh.SSHServerSession[bytes]):
    def __init__(self, system: Junos) -> None:
        self._system, self._device = system, system.device
        self._input = bytearray()
        self._command = ""
        self._scp: ScpTransfer | None = None
        self._private: Node | None = None
        self._loaded = False  # whether this session has changed the shared candidate

    def connection_made(self, chan: asyncssh.SSHServerChannel[bytes]) -> None:
        self._channel = chan
        self._wire = Wire(chan, self._device, self._take_input)

    def connection_lost(self, exc: Exception | None) -> None:
        self._wire.stop()
        self._leave()

    def subsystem_requested(self, subsystem: str) -> bool:
        return subsystem == "netconf"

    def exec_requested(self, command: str) -> bool:
        self._command = command
        return command.startswith("scp ")

    def session_started(self) -> None:
        if self._command:
            disk = files.Disk(self._system)
            self._scp = ScpTransfer(self._channel, self._device, disk, self._command)
            return
        if self._device.faults.hang:
            self._wire.stop()
            return
        offers = {"capability": [f"urn:ietf:params:netconf:{each}" for each in _CAPABILITIES]}
        offers["capability"].append("http://xml.juniper.net/netconf/junos/1.0")
        hello = {f'hello xmlns="{BASE}"': {"capabilities": offers, "session-id": id(self) % 65536}}
        self._wire.send(xml(hello).encode() + END)

    def data_received(self, data: bytes, datatype: int | None) -> None:
        if self._scp:
            self._scp.feed(data)
            return
        self._input += data
        if len(self._input) > MAX_MESSAGE:
            self._wire.drop()
        self._take_input()

    def pause_writing(self) -> None:
        self._wire.pause()

    def resume_writing(self) -> None:
        self._wire.resume()

    def _leave(self) -> None:
        """A lock's changes go with it. Changes made without one stay for the next user."""
        if self._system.locked_by is self:
            self._system.locked_by = self._system.candidate = None
        elif self._loaded and self._system.modified:
            self._device.record.note("writes", "shared candidate")
        self._loaded = False

    def _take_input(self) -> None:
        while not (self._wire.busy or self._device.cut_off) and END in self._input:
            message, _, self._input = self._input.partition(END)
            try:
                rpc = ElementTree.fromstring(bytes(message).strip())
                for element in rpc.iter():
                    element.tag = element.tag.rpartition("}")[2]
                if rpc.tag == "rpc" and len(rpc):
                    self._answer(rpc[0], rpc.get("message-id", ""))
            except ElementTree.ParseError:
                self._wire.drop()
            except Interrupted as fault:
                self._wire.drop() if fault.drop else self._wire.stop()

    def _answer(self, request: Element, number: str) -> None:
        name = (request.text or "").strip() if request.tag == "command" else request.tag
        faults, reading = self._device.faults, name.startswith(("get-", "show "))
        self._device.record.note("commands", name)
        try:
            if reading and faults.reject_show:
                raise Rejected(word=name)
            body = self._device.reply_to(ElementTree.tostring(request, "unicode"))
            body = self._run(request) if body is None else body
        except Rejected as error:
            body = _error(error)
        spaces = f'xmlns="{BASE}" xmlns:junos="http://xml.juniper.net/junos/23.4R0/junos"'
        data = f"<rpc-reply {spaces} message-id={quoteattr(number)}>{body}</rpc-reply>".encode()
        if reading and (faults.hang_mid_reply or faults.drop_mid_reply):
            ending = self._wire.stop if faults.hang_mid_reply else self._wire.drop
            self._wire.send(data[: len(data) // 2], then=ending)
        elif name == "close-session":
            self._wire.send(data + END, then=self._channel.close)
        else:
            self._wire.send(data + END, drip=faults.drip if reading else 0)

    def _run(self, request: Element) -> str:
        system, name = self._system, request.tag
        if name in reads.RPCS:
            return xml(reads.RPCS[name](system, request))
        if name == "command":
            return xml(reads.command(system, request.text or "", request.get("format") == "text"))
        if name == "request-reboot":  # Junos answers first, and goes down a little later
            self._device.record.note("writes", "reload")
            asyncio.get_running_loop().call_later(_SHUTDOWN, self._device.restart)
            return xml({"request-reboot-results": {"request-reboot-status": "Shutdown NOW!"}})
        if name == "get-configuration":
            return self._show(request)
        if name == "load-configuration":
            return self._load(request)
        if name in ("commit-configuration", "commit"):
            self._commit(request)
        elif name in ("lock-configuration", "lock"):
            if system.locked_by or system.modified:
                why = "locked by another user" if system.locked_by else "modified"
                raise Rejected(f"configuration database {why}")
            system.locked_by = self
        elif name in ("unlock-configuration", "unlock"):
            if system.locked_by is not self:
                raise Rejected("configuration database is not locked by this session")
            self._leave()
        elif name == "discard-changes":
            self._edit(system.running.copy())
        elif name == "open-configuration":
            if system.locked_by or system.modified:
                raise Rejected("shared configuration database modified or locked")
            self._private = self._private or system.running.copy()
        elif name == "close-configuration":
            self._private = None
        elif name == "close-session":
            self._leave()
        else:
            raise Rejected(word=name)
        return OK

    @property
    def _candidate(self) -> Node:
        return self._private or self._system.candidate or self._system.running

    def _check_lock(self) -> None:
        if self._system.locked_by not in (None, self):
            raise Rejected("configuration database locked by another user")

    def _edit(self, root: Node) -> None:
        self._check_lock()
        if self._private:
            self._private = root
        else:
            same = not config.difference(self._system.running, root)
            self._system.candidate, self._loaded = None if same else root, True

    def _earlier(self, request: Element) -> Node:
        number, history = request.get("rollback", "0"), self._system.history
        if number not in map(str, range(len(history))):
            raise Rejected("rollback file does not exist", number)
        return history[int(number)].config

    def _show(self, request: Element) -> str:
        root = self._system.running if request.get("database") == "committed" else self._candidate
        if request.get("compare"):
            text = "\n" + config.difference(self._earlier(request), root)
            return xml({"configuration-information": {"configuration-output": text}})
        if request.get("format") == "text":
            return xml({"configuration-text": "\n" + config.as_text(root)})
        if request.get("format") == "set":
            return xml({"configuration-set": "\n" + config.as_set(root)})
        wanted = request.find("configuration")
        tree = config.as_xml(root, Element("configuration"), schema.root(), wanted)
        return ElementTree.tostring(tree, "unicode")

    def _load(self, request: Element) -> str:
        action, complaints = request.get("action", "merge"), []
        text = request.findtext("configuration-set" if action == "set" else "configuration-text")
        if "rollback" in request.attrib:
            draft = self._earlier(request).copy()
        elif text is None:
            raise Rejected("the lab loads only text and set commands")
        else:
            draft = Node() if action in ("override", "update") else self._candidate.copy()
            complaints = config.load(draft, text, action, self._system.rejects)
        self._edit(draft)
        errors = "".join(_error(error, severity) for severity, error in complaints)
        failed = any(severity == "error" for severity, _ in complaints)
        return (
            f"<load-configuration-results>{errors}{OK * (not failed)}</load-configuration-results>"
        )

    def _commit(self, request: Element) -> None:
        """As on Junos, a plain commit and even a commit check confirm a timed commit."""
        system, root = self._system, self._candidate
        minutes = request.findtext("confirm-timeout") or "10"
        if not minutes.isdecimal() or len(minutes) > 5:
            raise Rejected("invalid value", minutes)
        self._check_lock()
        system.check(root)
        timed, checking = (request.find(name) is not None for name in ("confirmed", "check"))
        if system.timer and not timed and (checking or not config.difference(system.running, root)):
            system.confirm()
        elif not checking:
            system.candidate, system.log = None, request.findtext("log") or ""
            system.commit(root.copy(), "commit", int(minutes) * 60 if timed else None)
