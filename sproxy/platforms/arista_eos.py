"""Arista EOS."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sproxy.platforms import ios_like
from sproxy.platforms.definition import (
    Candidate,
    Changes,
    ConfigText,
    Driver,
    Getters,
    Names,
    Platform,
    Route,
    Terminal,
    Timer,
)
from sproxy.platforms.maintenance import Files, Maintenance, Reload


def _routes(reply: Any) -> Iterator[Route]:
    for vrf, table in reply["vrfs"].items():
        for prefix, route in table["routes"].items():
            for via in route.get("vias") or [{}]:
                address = via.get("nexthopAddr") or via.get("vtepAddr")
                yield vrf, prefix, route["routeType"], address, via.get("interface")


PLATFORM = Platform(
    "arista_eos",
    names=Names(device_types="arista_eos", version_line="Arista "),
    drivers=(
        Driver(
            "eos",
            "https",
            backend="sproxy.changes.backends.eos:Eos",
            offers_ssh=True,
            loads_safely=True,
            runs_text=True,
            lasting_sessions=True,
            optional_commands=r"show (?:ipv6 (?:bgp|interface)|environment|system environment)",
        ),
    ),
    terminal=Terminal(
        exec_prefix="",
        has_section_filter=True,
        escape="\x16",
        rejections=r"% Cannot change mode|% Subnet .* overlaps|% Maximum number of pending",
    ),
    config=ConfigText(banners="eof", last_line="end", hidden=ios_like.HIDDEN),
    meaning=replace(
        ios_like.MEANING,
        settings=(*ios_like.MEANING.settings, r"match ip(?:v6)? address prefix-list"),
        negations={r"logging event link-status$": r"default \g<0>"},
        resequence={r"(?:ip|ipv6|mac) access-list .*": " resequence"},
        resets={**ios_like.MEANING.resets, r"(?:no )?vrf \S+$": r"ip address "},
        shows_numbers=True,
        bare_ranges=True,
        off_unless_shown=rf"shutdown(?: |$)|{ios_like.OFF_UNLESS_SHOWN}",
    ),
    changes=Changes(
        enter="configure terminal",
        leave="end",
        candidate=Candidate(
            "configure session {name}",
            discard=("abort",),
            prompt=r"\(config-s-[^()]*\)#$",
            diff="show session-config diffs",
            not_diff=r"--- system:/|\+\+\+ session:/",
            escapes="sproxy.connections.drivers.eos:escapes",
            clear=("rollback clean-config",),
            sessions="show configuration sessions",
            open_session=r"[ *]*(\S+) +pending\b",
            drop_session="configure session {name} abort",
        ),
        timer=Timer(
            "commit timer {clock}",
            show="show configuration sessions",
            running=r"(\S+) +pendingCommitTimer",
            confirm=("configure session {name} commit",),
            cancel=("configure session {name} abort",),
            least=1,
            most=24 * 3600 - 1,
        ),
        save="write memory",
        needs_config=True,
        acl_generator="aerleon.lib.arista:Arista",
    ),
    getters=Getters(
        routes=("show ip route vrf all",), routes_from_json=_routes, ntp_from_config=True
    ),
    evidence=("recordings", "scripted"),
    maintenance=Maintenance(
        Files(
            "flash:",
            storage="flash:",
            checksum="verify /md5 {path}",
            rename="rename {old} {new}",
            delete="delete {path}",
            scp_names={"flash:": "/mnt/flash/"},
            needs="`aaa authorization exec default local`, or the like",
        ),
        Reload("reload now"),
    ),
)
