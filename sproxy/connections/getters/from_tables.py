"""NAPALM's getters for a platform that has no driver, from the tables in its definition."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.connections.drivers.textfsm import Unparsed
from sproxy.connections.getters import NoGetter, Reading, shapes
from sproxy.connections.getters.rows import Parsed
from sproxy.core.errors import DeviceError, Rejected, first_few
from sproxy.core.macs import MAC
from sproxy.platforms.tables import Row, Table, Tables, tables_of

if TYPE_CHECKING:
    from sproxy.connections.link import Link

Entry = dict[str, Any]
_HAS_MAC = f".*?(?:{MAC})"
_ARP_ROW = rf".*?(?:{MAC}|\b\d+\.\d+\.\d+\.\d+\b)"
_UNRESOLVED = re.compile(r"incomplete|\bfailed\b|\b(?:00:){5}00\b|\b(?:0000[.-]){2}0000\b", re.I)
#: A name that is safe to type as part of a command.
_PLAIN_NAME = re.compile(r"[\w./:-]+")


def from_tables(link: Link, getter: str, keywords: Mapping[str, Any]) -> Reading:
    tables = tables_of(link.platform)
    assert tables is not None
    reader = _Reader(link, tables)
    known = {
        "get_arp_table": tables.arp and reader.arp,
        "get_mac_address_table": tables.mac and reader.mac,
        "get_lldp_neighbors": tables.lldp and reader.lldp_brief,
        "get_lldp_neighbors_detail": tables.lldp and reader.lldp,
        "get_interfaces": tables.interfaces and reader.interfaces,
        "get_facts": tables.facts and reader.facts,
    }
    method: Any = known.get(getter)
    if not method:
        raise NoGetter(
            f"sproxy has no table for {getter} on {link.platform.name}; "
            "use net.cli, or a NAPALM driver for the platform"
        )
    if unknown := keywords.keys() - ({"vrf"} if getter == "get_arp_table" else set()):
        raise DeviceError(f"{getter} takes no {min(unknown)!r} on {link.platform.name}")
    return Reading(method(**keywords), reader.unreadable)


class _Reader:
    def __init__(self, link: Link, tables: Tables) -> None:
        self._link, self._tables = link, tables
        self.unreadable: list[str] = []

    def arp(self, vrf: str = "") -> list[Entry]:
        table = self._tables.arp
        assert table is not None
        if not vrf:
            return self._entries(table, shapes.ARP, _ARP_ROW)
        if "vrf" not in table.fields:
            raise DeviceError(f"{table.command!r} shows no VRF, so leave out vrf")
        entries = self._entries(table, {**shapes.ARP, "vrf": str}, _ARP_ROW)
        names = sorted({entry["vrf"] for entry in entries})
        if names and vrf not in names:
            raise DeviceError(f"no entry is in a VRF {vrf!r}; they are in {first_few(names)}")
        return [entry for entry in entries if entry.pop("vrf") == vrf]

    def mac(self) -> list[Entry]:
        assert self._tables.mac is not None
        return self._entries(self._tables.mac, shapes.MAC, _HAS_MAC)

    def lldp(self) -> dict[str, list[Entry]]:
        table = self._tables.lldp
        assert table is not None
        ports = [""]
        if "{interface}" in table.command:
            ports = [name for name, port in self.interfaces().items() if port["is_up"]]
            self.unreadable += [name for name in ports if not _PLAIN_NAME.fullmatch(name)]
            ports = [name for name in ports if _PLAIN_NAME.fullmatch(name)]
        found: dict[str, list[Entry]] = {}
        for port in ports:
            for entry in self._entries(table, shapes.LLDP, interface=port):
                found.setdefault(entry.pop("interface"), []).append(entry)
        return found

    def lldp_brief(self) -> dict[str, list[Entry]]:
        def brief(entry: Entry) -> Entry:
            name = entry["remote_system_name"] or entry["remote_chassis_id"]
            return {"hostname": name, "port": entry["remote_port"]}

        return {port: [*map(brief, entries)] for port, entries in self.lldp().items()}

    def interfaces(self) -> dict[str, Entry]:
        main, *others = self._tables.interfaces
        entries = self._entries(main, shapes.INTERFACE, may_be_empty=False)
        found = {entry.pop("interface"): entry for entry in entries}
        for table in others:
            shape = {field: shapes.INTERFACE[field] for field in table.fields}
            for entry in self._entries(table, shape, may_be_empty=False):
                found.get(entry.pop("interface"), {}).update(entry)
        return found

    def facts(self) -> Entry:
        main, *others = self._tables.facts
        facts = {"vendor": self._tables.vendor, **self._fact_row(main, shapes.FACTS)}
        for table in others:
            try:
                facts |= self._fact_row(table, {key: shapes.FACTS[key] for key in table.fields})
            except (Rejected, Unparsed) as exc:  # not every model has the command
                self.unreadable.append(str(exc))
        if not facts["hostname"] and (pattern := self._tables.name_in_prompt):
            found = re.search(pattern, self._link.netmiko().find_prompt())
            facts["hostname"] = found[1] if found else ""
        facts["fqdn"] = facts["fqdn"] or facts["hostname"]
        facts["interface_list"] = []
        try:
            if self._tables.interfaces:
                facts["interface_list"] = list(self.interfaces())
        except (Rejected, Unparsed) as exc:
            self.unreadable.append(str(exc))
        return facts

    def _fact_row(self, table: Table, shape: shapes.Shape) -> Entry:
        """The whole reply is one row, so a line that the template does not know costs nothing."""
        return self._entries(replace(table, blocks=True), shape, may_be_empty=False)[0]

    def _entries(
        self,
        table: Table,
        shape: shapes.Shape,
        starts: str = "",
        may_be_empty: bool = True,
        interface: str = "",
    ) -> list[Entry]:
        command = table.command.replace("{interface}", interface)
        reply = str(self._link.netmiko().send_command(command))
        parsed = Parsed(self._tables.templates, table, starts, reply)
        entries, lost = [], list(parsed.unreadable)
        for row in parsed.rows:
            try:
                if not (table.skip and table.skip(row)):
                    entries.append(_entry(table, shape, row))
            except (ValueError, LookupError):
                lost.append(_as_text(row))
        had_rows = bool(parsed.rows)
        if "ip" in shape:  # an address that is not resolved is no entry
            entries = [entry for entry in entries if not _UNRESOLVED.search(entry["mac"])]
            had_rows = had_rows or any(map(_UNRESOLVED.search, lost))
            lost = [line for line in lost if not _UNRESOLVED.search(line)]
        if entries:
            self.unreadable += lost
            return entries
        is_empty = not lost if had_rows else parsed.is_empty_table()
        if is_empty and may_be_empty:
            return []
        raise Unparsed(f"no row of the reply to {command!r} could be read", reply)


def _entry(table: Table, shape: shapes.Shape, row: Row) -> Entry:
    given = {
        name: row[field] if isinstance(field, str) else field(row)
        for name, field in table.fields.items()
    }
    return {name: convert(given.get(name, "")) for name, convert in shape.items()}


def _as_text(row: Row) -> str:
    return row["line"] or " ".join(str(value) for value in row.values() if value)
