"""What an EOS-like device keeps between connections: configs, sessions, flash and the timer."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from typing import TYPE_CHECKING

from sproxy.core.errors import UsageError
from sproxy.lab import topology
from sproxy.lab.commits import CommitSystem
from sproxy.lab.eos.editor import Editor
from sproxy.lab.ios.grammar import Refusal
from sproxy.lab.model import Bgp, Interface, Model, Neighbor
from sproxy.lab.tree import Node

if TYPE_CHECKING:
    from sproxy.lab.ssh import SshService
    from sproxy.lab.terminal import Terminal

VERSION = "4.32.2F"


@dataclass
class Session:
    config: Node
    state: str = "pending"  # or pendingCommitTimer, or completed


class Eos(CommitSystem):
    description = f"Arista Networks EOS version {VERSION} running on a simulated switch"

    @cached_property
    def sessions(self) -> dict[str, Session]:
        return {}

    @cached_property
    def files(self) -> dict[str, Node]:
        """Every stored config, by its URL."""
        return {"startup-config": self.factory}

    @property
    def timed_session(self) -> str | None:
        timed = (name for name, each in self.sessions.items() if each.state == "pendingCommitTimer")
        return next(timed, None)

    def interface_name(self, kind: str, number: int) -> str:
        if kind == "port":
            return f"Ethernet{number}" if number else "Management1"
        return f"{kind.title()}{number}"

    async def serve(self, sock: socket.socket, ssh: SshService) -> None:
        """Each kind of client speaks first, and its first byte tells which it is."""
        from sproxy.lab.eos import eapi

        loop, spoke = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(sock, spoke.set)
        try:
            await spoke.wait()
        except asyncio.CancelledError:
            loop.remove_reader(sock)
            sock.close()
            raise
        loop.remove_reader(sock)
        first = sock.recv(1, socket.MSG_PEEK)
        if first == b"S":
            await ssh.serve(sock, self.device)
        else:
            await eapi.serve(sock, self, tls=first == b"\x16")

    def ssh_session(self) -> Terminal:
        from sproxy.lab.eos.shell import EosShell
        from sproxy.lab.terminal import Terminal

        return Terminal(self.device, EosShell(self))

    def unfinished(self) -> list[str]:
        pending = any(each.state == "pending" for each in self.sessions.values())
        return ["session"] * pending + ["timer"] * bool(self.timer)

    def running_config(self) -> str:
        return render(self.running)

    def startup_config(self) -> str:
        return render(self.files["startup-config"])

    def configure(self, text: str) -> None:
        self.adopt(self._merged(self.running.copy(), text))

    def keep(self) -> None:
        self.files["startup-config"] = self.running.copy()

    def boot(self) -> None:
        self.stop_timer()
        self.sessions.clear()
        self.adopt(self.files["startup-config"].copy())

    def blank(self) -> Node:
        return self._merged(Node(), "\n".join(f"interface {name}" for name in self.ports))

    def first_config(self) -> Node:
        return self._merged(self.blank(), "\n".join(self._first_lines()))

    def revert(self) -> None:
        self.sessions.pop(self.timed_session or "", None)
        super().revert()

    def _merged(self, root: Node, text: str) -> Node:
        editor = Editor(self.ports)
        for line in map(str.strip, text.splitlines()):
            if line not in ("", "end", "exit") and not line.startswith("!"):
                try:
                    editor.feed(root, line)
                except Refusal:
                    raise UsageError(f"{self.device.name} rejects this line: {line}") from None
        return root

    def _first_lines(self) -> Iterator[str]:
        model, lab = self.device.initial_model(), self.device.lab
        yield f"""hostname {model.hostname}
            dns domain {model.domain}
            logging host {topology.NTP_SERVER}
            snmp-server contact noc@example.com
            snmp-server location {self.device.grains["site"]}
            snmp-server community lab-read ro
            username {lab.username} privilege 15 role network-admin secret {lab.password}
            ip routing
            management api http-commands
            no shutdown"""
        yield from (f"ntp server {server}" for server in model.ntp_servers)
        yield from (f"vlan {vlan}\nname {name}" for vlan, name in model.vlans.items() if vlan != 1)
        yield from (f"ip route {prefix} {hop}" for prefix, hop in model.static_routes)
        for each in model.interfaces.values():
            yield f"interface {each.name}"
            yield f"description {each.description}" if each.description else ""
            yield "" if each.enabled else "shutdown"
            yield "no switchport" if each.port and not each.switched else ""
            yield "switchport mode trunk" if each.trunk else ""
            yield f"switchport access vlan {each.vlan}" if each.switched and each.vlan != 1 else ""
            yield f"ip address {each.address}" if each.address else ""
        if bgp := model.bgp:
            yield f"router bgp {bgp.asn}\nrouter-id {bgp.router_id}"
            yield from (f"network {prefix}" for prefix in bgp.networks)
            for peer in bgp.neighbors:
                yield f"neighbor {peer.address} remote-as {peer.remote_as}"
                if peer.description:
                    yield f"neighbor {peer.address} description {peer.description}"

    def model_of(self, root: Node) -> Model:
        model = Model(root.value("hostname", "localhost"), root.value("dns domain"))
        model.lldp = not root.get("lldp", "run")
        for (name,), node in root.find("interface"):
            model.interfaces[name] = _interface(name, node, self.ports.get(name))
        model.vlans = {1: "default"}
        for (vlan,), node in root.find("vlan"):
            model.vlans[int(vlan)] = node.value("name", f"VLAN{int(vlan):04d}")
        for (prefix, hop, *_), _node in root.find("ip route"):
            next_hop = None if hop == "Null0" else IPv4Address(hop)
            model.static_routes.append((IPv4Network(prefix), next_hop))
        for words, _node in root.find("ntp server"):
            model.ntp_servers.append(words[2] if words[0] == "vrf" and words[2:] else words[0])
        for (asn,), node in root.find("router bgp"):
            model.bgp = _bgp(int(asn), node)
        return model


def render(root: Node) -> str:
    rows, previous = [], None
    for node in root:
        topic = node.line.removeprefix("no ").split()[0]
        if topic != previous or node.children or topic in ("interface", "vlan"):
            rows.append("!")
        previous = topic
        rows += [node.line, *(f"   {child.line}" for child in node)]
    return "\n".join([*rows, "!", "end", ""])


def _interface(name: str, node: Node, port: int | None) -> Interface:
    interface = Interface(name, port, node.value("description"), not node.get("shutdown"))
    interface.mtu = int(node.value("mtu", "1500"))
    if port and not node.get("switchport"):  # an address on a switch port is kept, but idle
        interface.trunk = node.value("switchport mode") == "trunk"
        untagged = "trunk native" if interface.trunk else "access"
        interface.vlan = int(node.value(f"switchport {untagged} vlan", "1"))
        return interface
    if name.startswith("Vlan"):
        interface.vlan = int(name[4:])
    for (address, *secondary), _ in node.find("ip address"):
        if secondary:
            interface.secondary.append(IPv4Interface(address))
        else:
            interface.address = IPv4Interface(address)
    return interface


def _bgp(asn: int, node: Node) -> Bgp:
    bgp = Bgp(asn, IPv4Address(node.value("router-id") or 0))
    bgp.networks = [IPv4Network(words[0]) for words, _ in node.find("network")]
    for name in dict.fromkeys(words[0] for words, _ in node.find("neighbor")):
        inherited = node.value(f"neighbor {node.value(f'neighbor {name} peer group')} remote-as")
        with suppress(ValueError):  # a peer group, or a neighbour with no AS yet
            remote_as = int(node.value(f"neighbor {name} remote-as", inherited))
            description = node.value(f"neighbor {name} description")
            enabled = not node.get("neighbor", name, "shutdown")
            bgp.neighbors.append(Neighbor(IPv4Address(name), remote_as, description, enabled))
    return bgp
