"""Show commands about interfaces and layer 2."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sproxy.lab import links
from sproxy.lab.ios.grammar import Refusal
from sproxy.lab.ios.text import dotted_mac, lines, short_name
from sproxy.lab.model import Interface

if TYPE_CHECKING:
    from sproxy.lab.device import LabDevice
    from sproxy.lab.ios.shell import IosShell


def _chosen(shell: IosShell, name: str = "") -> list[Interface]:
    interfaces = shell.device.model.interfaces
    if name and name not in interfaces:
        raise Refusal(column=len(" ".join(shell.words[: shell.words.index(name)])) + 1)
    return [interfaces[name]] if name else list(interfaces.values())


def _state(device: LabDevice, interface: Interface) -> tuple[str, str]:
    protocol = "up" if links.is_up(device, interface) else "down"
    return protocol if interface.enabled else "administratively down", protocol


def _heading(device: LabDevice, interface: Interface) -> str:
    return "{} is {}, line protocol is {}".format(interface.name, *_state(device, interface))


def interfaces(shell: IosShell, name: str = "") -> str:
    device, rows = shell.device, []
    for each in _chosen(shell, name):
        mac = dotted_mac(links.mac(device, each))
        hardware = "Gigabit Ethernet" if each.port is not None else "Ethernet SVI"
        hardware = "Loopback" if each.loopback else f"{hardware}, address is {mac} (bia {mac})"
        packets = 125_000 if links.is_up(device, each) else 0
        rows += [_heading(device, each), f"  Hardware is {hardware}"]
        rows += [f"  Description: {each.description}"] if each.description else []
        rows += [f"  Internet address is {each.address}"] if each.address else []
        rows.append(f"""  MTU {each.mtu} bytes, BW 1000000 Kbit/sec, DLY 10 usec,
     reliability 255/255, txload 1/255, rxload 1/255
  Encapsulation {"LOOPBACK" if each.loopback else "ARPA"}, loopback not set
  Last clearing of "show interface" counters never
  Input queue: 0/75/0/0 (size/max/drops/flushes); Total output drops: 0
     {packets} packets input, {packets * 512} bytes, 0 no buffer
     Received {packets // 100} broadcasts (0 IP multicasts)
     0 runts, 0 giants, 0 throttles
     0 input errors, 0 CRC, 0 frame, 0 overrun, 0 ignored
     {packets} packets output, {packets * 512} bytes, 0 underruns
     0 output errors, 0 collisions, 0 interface resets""")
    return lines(rows)


def summary(shell: IosShell) -> str:
    columns = ("IHQ", "IQD", "OHQ", "OQD", "RXBS", "RXPS", "TXBS", "TXPS", "TRTL")
    rows = [f"  {'Interface':<24}" + "".join(f"{column:>6}" for column in columns), "-" * 80]
    for each in _chosen(shell):
        mark = "*" if links.is_up(shell.device, each) else " "
        rows.append(f"{mark} {each.name:<24}" + "     0" * len(columns))
    return lines(rows)


def descriptions(shell: IosShell) -> str:
    rows = [f"{'Interface':<31}{'Status':<15}Protocol Description"]
    for each in _chosen(shell):
        status, protocol = _state(shell.device, each)
        status = status.replace("administratively", "admin")
        rows.append(f"{short_name(each.name):<31}{status:<15}{protocol:<9}{each.description}")
    return lines(rows)


def transceivers(shell: IosShell) -> str:
    rows = [
        "                                 Optical   Optical",
        "           Temperature  Voltage  Tx Power  Rx Power",
        "Port       (Celsius)    (Volts)  (dBm)     (dBm)",
        "---------  -----------  -------  --------  --------",
    ]
    for each in _chosen(shell):
        if each.port in (1, 2):
            sent = -4.5 if each.enabled else -40.0
            received = -6.2 if links.is_up(shell.device, each) else -40.0
            rows.append(f"{short_name(each.name):<13}31.5       3.29  {sent:>8}  {received:>8}")
    return lines(rows)


def ip_brief(shell: IosShell) -> str:
    rows = [f"{'Interface':<23}{'IP-Address':<16}OK? Method {'Status':<22}Protocol"]
    for each in _chosen(shell):
        address = (
            f"{each.address.ip!s:<16}YES NVRAM " if each.address else "unassigned      YES unset "
        )
        status, protocol = _state(shell.device, each)
        rows.append(f"{each.name:<22} {address} {status:<22}{protocol}")
    return lines(rows)


def ip_interfaces(shell: IosShell, name: str = "") -> str:
    rows = []
    for each in _chosen(shell, name):
        rows.append(_heading(shell.device, each))
        if each.address is None:
            rows.append("  Internet protocol processing disabled")
            continue
        rows += [f"  Internet address is {each.address}", f"  MTU is {each.mtu} bytes"]
        rows += [f"  Secondary address {address}" for address in each.secondary]
    return lines(rows)


def ipv6_interfaces(shell: IosShell) -> str:
    rows = []
    for each in (each for each in _chosen(shell) if each.ipv6):
        mac = links.mac(shell.device, each).upper()
        rows.append(_heading(shell.device, each))
        rows.append(
            f"  IPv6 is enabled, link-local address is FE80::{mac[4:6]}FF:FE{mac[6:8]}:{mac[8:]}"
        )
        rows.append("  Global unicast address(es):")
        for address in each.ipv6:
            rows.append(f"    {str(address.ip).upper()}, subnet is {str(address.network).upper()}")
    return lines(rows)


def arp(shell: IosShell, wanted: str = "") -> str:
    """The whole table is kept, since it is what benchmarks ask for."""
    if wanted:
        return _arp_table(shell, wanted)
    if "arp" not in shell.device.tables:
        shell.device.tables["arp"] = _arp_table(shell, "")
    return shell.device.tables["arp"]


def _arp_table(shell: IosShell, wanted: str) -> str:
    rows = ["Protocol  Address          Age (min)  Hardware Addr   Type   Interface"]
    for (mac, address, _), interface, age in links.arp(shell.device):
        if not wanted or wanted in (str(address), interface.name):
            minutes = "-" if age is None else age
            row = f"Internet  {address!s:<16} {minutes:>8}   {dotted_mac(mac)}  ARPA   "
            rows.append(row + interface.name)
    return lines(rows)


def unknown_vrf(_: IosShell, name: str, *__: str) -> str:
    raise Refusal(f"% Invalid input: VRF {name} does not exist")


def mac_table(shell: IosShell) -> str:
    table = links.mac_table(shell.device)
    rows = [
        f"{vlan:>4}    {dotted_mac(mac)}    DYNAMIC     {short_name(port.name)}"
        for vlan, mac, port in table
    ]
    return f"""          Mac Address Table
-------------------------------------------

Vlan    Mac Address       Type        Ports
----    -----------       --------    -----
{lines(rows)}Total Mac Addresses for this criterion: {len(table)}
"""


def vlans(shell: IosShell, wanted: str = "") -> str:
    model = shell.device.model
    if wanted and int(wanted) not in model.vlans:
        return f"VLAN id {wanted} not found in current VLAN database\n"
    trunks = bool(wanted) or "all-ports" in shell.words
    rows = ["", f"VLAN {'Name':<32} Status    Ports", f"---- {'-' * 32} --------- {'-' * 31}"]
    for vlan, name in sorted(model.vlans.items()):
        if wanted in ("", str(vlan)):
            ports = [
                short_name(each.name)
                for each in model.interfaces.values()
                if each.switched and (trunks if each.trunk else each.vlan == vlan)
            ]
            rows.append(f"{vlan:<4} {name:<32} active    {', '.join(ports)}".rstrip())
    return lines(rows)


def lldp(shell: IosShell, name: str = "") -> str:
    if not shell.device.model.lldp:
        return "% LLDP is not enabled\n"
    chosen, detail = _chosen(shell, name), "detail" in shell.words
    found = [entry for entry in links.lldp(shell.device) if entry[0] in chosen]
    rows = (
        [] if detail else ["Device ID           Local Intf     Hold-time  Capability      Port ID"]
    )
    for near, peer, far in found:
        system = ".".join(filter(None, (peer.model.hostname, peer.model.domain)))
        local, remote = short_name(near.name), far.name
        capability = "B" if peer.role == "switch" else "R"
        if not detail:
            rows.append(f"{system[:20]:<20}{local:<15}{120:<11}{capability:<16}{remote}")
            continue
        addresses = f"Management Addresses:\n    IP: {peer.advertised}\n" * bool(peer.advertised)
        rows.append(f"""------------------------------------------------
Local Intf: {local}
Chassis id: {dotted_mac(links.mac(peer))}
Port id: {remote}
Port Description: {far.description or far.name}
System Name: {system}

System Description:
{peer.system.description}

Time remaining: 104 seconds
System Capabilities: B,R
Enabled Capabilities: {capability}
{addresses}""")
    return lines([*rows, "", f"Total entries displayed: {len(found)}", ""])


def _no_ipv6_neighbors(_: IosShell) -> str:
    return ""


COMMANDS = (
    ("show interfaces [<if>]", interfaces),
    ("show interfaces summary", summary),
    ("show interfaces description", descriptions),
    ("show interfaces transceiver", transceivers),
    ("show ip interface brief", ip_brief),
    ("show ip interface [<if>]", ip_interfaces),
    ("show ipv6 interface", ipv6_interfaces),
    ("show ipv6 neighbors", _no_ipv6_neighbors),
    ("show [ip] arp [<ip>|<if>]", arp),
    ("show [ip] arp vrf <word>", unknown_vrf),
    ("show mac address-table [dynamic]", mac_table),
    ("show vlan [brief|all-ports]", vlans),
    ("show vlan id <1-4094>", vlans),
    ("show lldp neighbors [<if>] [detail]", lldp),
)
