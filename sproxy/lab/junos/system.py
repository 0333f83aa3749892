"""What a Junos-like device keeps between sessions: its commits, the candidate and its lock."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import cached_property
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, IPv6Interface
from typing import TYPE_CHECKING, NamedTuple

from sproxy.core.errors import UsageError
from sproxy.lab.commits import CommitSystem
from sproxy.lab.junos import config
from sproxy.lab.junos.config import Rejected, at, entries, value, values
from sproxy.lab.model import Bgp, Interface, Model, Neighbor
from sproxy.lab.tree import Node

if TYPE_CHECKING:
    from sproxy.lab.junos.netconf import NetconfSession

VERSION = "23.4R2.13"
KEPT_COMMITS = 50


class Commit(NamedTuple):
    config: Node
    time: float
    number: int


class Junos(CommitSystem):
    description = f"Juniper Networks, Inc. simulated router, kernel JUNOS {VERSION}"

    candidate: Node | None = None  # shared by all sessions; None while it is the running config
    locked_by: object = None
    log = ""  # the comment of the last commit

    @cached_property
    def history(self) -> list[Commit]:
        """The newest first, as `rollback N` counts."""
        return [Commit(self.factory, self.device.lab.booted, 1)]

    @property
    def modified(self) -> bool:
        return bool(self.candidate and config.difference(self.running, self.candidate))

    def interface_name(self, kind: str, number: int) -> str:
        if kind == "port":
            return f"ge-0/0/{number}" if number else "fxp0"
        return f"irb.{number}" if kind == "vlan" else f"lo{number}"

    def ssh_session(self) -> NetconfSession:
        from sproxy.lab.junos.netconf import NetconfSession

        return NetconfSession(self)

    def unfinished(self) -> list[str]:
        states = {"lock": self.locked_by, "candidate": self.modified, "timer": self.timer}
        return [name for name, state in states.items() if state]

    def running_config(self) -> str:
        return config.as_text(self.running)

    startup_config = running_config

    def configure(self, text: str) -> None:
        if text.startswith("hostname "):  # as `device.hostname = ...` says it
            text = f"set system host-name {text.split()[1]}"
        self.adopt(self._merged(self.running.copy(), text))

    def adopt(self, root: Node) -> None:
        self.history.insert(0, Commit(root, time.time(), self.history[0].number + 1))
        del self.history[KEPT_COMMITS:]
        super().adopt(root)

    def boot(self) -> None:
        self.candidate = self.locked_by = None

    def first_config(self) -> Node:
        return self._merged(Node(), "\n".join(f"set {line}" for line in self._first_lines()))

    def check(self, root: Node) -> None:
        """Raise what a commit would."""
        if self.device.faults.reject_commit:
            raise Rejected("configuration check-out failed")
        for name, user in entries(root, "system", "login", "user").items():
            if not user.get("class"):
                raise Rejected("Missing mandatory statement: 'class'", f"user {name}")
        policies = entries(root, "policy-options", "policy-statement")
        for group in entries(root, "protocols", "bgp", "group").values():
            for address, peer in entries(group, "neighbor").items():
                if not _remote_as(root, group, peer):
                    raise Rejected(
                        "Peer AS number must be configured for an external peer", address
                    )
            for node in (group, *entries(group, "neighbor").values()):
                for name in values(node.get("import")) + values(node.get("export")):
                    if name not in policies:
                        raise Rejected(f"Policy error: {name} referenced but not defined", name)

    def _merged(self, root: Node, text: str) -> Node:
        action = "set" if text.lstrip().startswith(("set ", "delete ")) else "merge"
        for _, error in config.load(root, text, action):
            raise UsageError(f"{self.device.name} rejects this config: {error} at {error.word}")
        return root

    def _first_lines(self) -> Iterator[str]:
        model, lab = self.device.initial_model(), self.device.lab
        login = f"system login user {lab.username}"
        yield from f"""version {VERSION}
            system host-name {model.hostname}
            system domain-name {model.domain}
            system root-authentication plain-text-password-value {lab.secret}
            {login} class super-user authentication plain-text-password-value {lab.password}
            system services ssh
            system services netconf ssh
            snmp location {self.device.grains["site"]} contact noc@example.com
            snmp community lab-read authorization read-only
            protocols lldp interface all""".splitlines()
        yield from (f"system ntp server {server}" for server in model.ntp_servers)
        yield from (f"vlans {name} vlan-id {vlan}" for vlan, name in model.vlans.items())
        for prefix, hop in model.static_routes:
            yield f"routing-options static route {prefix} next-hop {hop}"
        for each in model.interfaces.values():
            name, _, unit = each.name.partition(".")
            family = f"interfaces {name} unit {unit or 0} family"
            if each.description:
                yield f'interfaces {name} description "{each.description}"'
            if not each.enabled:
                yield f"interfaces {name} disable"
            if each.address:
                yield f"{family} inet address {each.address}"
            if each.switched:
                mode = "trunk" if each.trunk else "access"
                members = "all" if each.trunk else model.vlans[each.vlan or 1]
                yield f"{family} ethernet-switching interface-mode {mode} vlan members {members}"
            elif each.vlan:
                yield f"vlans {model.vlans[each.vlan]} l3-interface {each.name}"
        if bgp := model.bgp:
            yield f"routing-options router-id {bgp.router_id} autonomous-system {bgp.asn}"
            yield from (f"policy-options prefix-list OURS {prefix}" for prefix in bgp.networks)
            yield "policy-options policy-statement ANNOUNCE from prefix-list OURS"
            yield "policy-options policy-statement ANNOUNCE then accept"
            yield "protocols bgp group PEERS type external export ANNOUNCE"
            for peer in bgp.neighbors:
                line = f"protocols bgp group PEERS neighbor {peer.address} peer-as {peer.remote_as}"
                yield line + (f" description {peer.description}" if peer.description else "")

    def model_of(self, root: Node) -> Model:
        system = root.get("system")
        model = Model(value(system, "host-name") or "Amnesiac", value(system, "domain-name"))
        model.lldp = at(root, "protocols", "lldp") is not None
        model.ntp_servers = list(entries(system, "ntp", "server"))
        model.ntp_peers = list(entries(system, "ntp", "peer"))
        routed = {}
        for name, vlan in entries(root, "vlans", "vlan").items():
            if tag := value(vlan, "vlan-id"):
                model.vlans[int(tag)], routed[value(vlan, "l3-interface")] = name, int(tag)
        configured = entries(root, "interfaces", "interface")
        for name in (*self.ports, *configured.keys() & {"lo0"}):
            node = configured.get(name) or Node()
            unit = entries(node, "unit").get("0")
            model.interfaces[name] = _interface(Interface(name, self.ports.get(name)), node, unit)
            if switching := at(unit, "family", "ethernet-switching"):
                member = value(switching, "vlan", "members")
                tags = (tag for tag, vlan in model.vlans.items() if member in (vlan, str(tag)))
                model.interfaces[name].trunk = value(switching, "interface-mode") == "trunk"
                model.interfaces[name].vlan = 1 if model.interfaces[name].trunk else next(tags, 1)
        for number, unit in entries(configured.get("irb"), "unit").items():
            name = f"irb.{number}"
            model.interfaces[name] = _interface(
                Interface(name, vlan=routed.get(name, 0)), unit, unit
            )
        for prefix, route in entries(root, "routing-options", "static", "route").items():
            hop = value(route, "next-hop")
            model.static_routes.append((IPv4Network(prefix), IPv4Address(hop) if hop else None))
        model.bgp = _bgp(root)
        return model


def _interface(interface: Interface, node: Node, unit: Node | None) -> Interface:
    interface.description = value(node, "description")
    interface.enabled = not (node.get("disable") or at(unit, "disable"))
    interface.mtu = int(value(node, "mtu") or 1500)
    addresses = [IPv4Interface(each) for each in entries(unit, "family", "inet", "address")]
    interface.address, interface.secondary = next(iter(addresses), None), addresses[1:]
    interface.ipv6 = [IPv6Interface(each) for each in entries(unit, "family", "inet6", "address")]
    return interface


def _remote_as(root: Node, group: Node, peer: Node) -> str:
    if value(group, "type") == "internal":
        return value(root, "routing-options", "autonomous-system")
    return value(peer, "peer-as") or value(group, "peer-as")


def _bgp(root: Node) -> Bgp | None:
    """Policies are not evaluated: a device announces what is in its prefix lists."""
    options, groups = root.get("routing-options"), entries(root, "protocols", "bgp", "group")
    if not groups or not value(options, "autonomous-system"):
        return None
    bgp = Bgp(
        int(value(options, "autonomous-system")), IPv4Address(value(options, "router-id") or 0)
    )
    for prefixes in entries(root, "policy-options", "prefix-list").values():
        bgp.networks += map(IPv4Network, entries(prefixes, "prefix-list-item"))
    for group in groups.values():
        for address, peer in entries(group, "neighbor").items():
            enabled = not (peer.get("shutdown") or group.get("shutdown"))
            remote_as, description = (
                int(_remote_as(root, group, peer) or 0),
                value(peer, "description"),
            )
            bgp.neighbors.append(Neighbor(IPv4Address(address), remote_as, description, enabled))
    return bgp
