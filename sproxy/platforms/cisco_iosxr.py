"""Cisco IOS XR."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import (
    Candidate,
    Changes,
    ConfigText,
    Driver,
    Getters,
    Names,
    Platform,
    Terminal,
)

PLATFORM = Platform(
    "cisco_xr",
    names=Names(
        device_types="cisco_xr", aliases=("Cisco IOS XR",), version_line="Cisco IOS XR Software"
    ),
    drivers=(
        Driver(
            "iosxr",
            "xml",
            backend="sproxy.changes.backends.iosxr:Xr",
            loads_safely=True,
            runs_text=True,
        ),
        Driver(
            "iosxr_netconf",
            "netconf",
            backend="sproxy.changes.backends.iosxr:XrNetconf",
            loads_safely=True,
            runs_text=True,
        ),
    ),
    terminal=Terminal(
        exec_prefix="do ", has_section_filter=True, escape="\x16", rejections="% ?Failed to commit"
    ),
    config=ConfigText(
        startup="",
        banners="delimited",
        blocks={
            r"route-policy [^\s(]+(?: ?\(.*\))?$": "end-policy",
            r"(?:(?:prefix|as-path|(?:large-)?community|rd|tag|ospf-area)-set"
            r"|extcommunity-set \S+) \S+$": "end-set",
        },
        last_line="end",
        # In config mode, these run only after `do`.
        not_commands=r"delete \S*community |(?:disable|format|request|reset|traceroute)(?: |$)",
        commands=("load",),
        hidden=ios_like.HIDDEN,
    ),
    meaning=replace(
        ios_like.MEANING,
        shows_numbers=True,
        settings=(
            r"(ipv4 address) [\d./]+(?: [\d.]+)?$",
            r"(route-policy|ipv[46] access-group) \S+ (in|out|ingress|egress)$",
            r"(?:cost|remote-as|update-source|maximum-prefix|access-class (?:in|e)gress"
            r"|soft-reconfiguration inbound|max-metric router-lsa|message-digest-key \d+"
            r"|additional-paths selection|session protection|igp sync delay)(?= |$)",
            *ios_like.MEANING.settings,
        ),
        resets={},
    ),
    changes=Changes(
        candidate=Candidate(
            "configure exclusive",
            discard=("abort",),
            leave=("end",),
            # `show commit changes diff` marks a changed line in ways that differ by release.
            show="show configuration merge",
            comment=" comment {comment}",
            why_failed="show configuration failed",
            replace="commit replace",
            show_replacement="show configuration",
        ),
        no_timer="this platform's timer ends with the session that started it",
        saves_itself=True,
        questions={r"This commit will replace or remove the entire": "yes"},
        needs_config=True,
        acl_generator="aerleon.lib.ciscoxr:CiscoXR",
    ),
    getters=Getters(neighbors="show lldp neighbors detail", routes=("show route",)),
    evidence=("recordings", "scripted"),
)
