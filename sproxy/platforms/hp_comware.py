"""HPE and H3C Comware."""

import re
from dataclasses import replace

from sproxy.platforms import vrp_like
from sproxy.platforms.definition import Additive, Changes, Getters, Names, Platform, Timer

_ROUTE = r"^(ip route-static (?:vpn-instance \S+ )?[\d.]+)"

PLATFORM = Platform(
    "hp_comware",
    names=Names(
        device_types=".*(?:comware|h3c)",
        napalm=("h3c_comware", "hp_comware"),
        aliases=("comware",),
        version_command="display version",
        version_line="(?:HPE?|H3C) Comware (?:Platform )?Software",
    ),
    terminal=vrp_like.TERMINAL,
    config=replace(vrp_like.CONFIG, chained=r"^configuration (?:commit|replace)"),
    meaning=replace(
        vrp_like.MEANING,
        additive_lines=(
            vrp_like.vlans("port trunk permit vlan", "1 to 4094"),
            Additive(r"(service-type) ([a-z -]+)"),
        ),
        vlan_lists=True,
        sections=rf"{vrp_like.MEANING.sections}|local-user \S+(?: class \w+)?$|domain \S+$",
        fixed_sections=rf"{vrp_like.MEANING.fixed_sections}|line |user-interface ",
        emptied_sections=r"stp region-configuration$",
        # A hybrid port's VLANs stand before a keyword, and removing a list would remove too many.
        never_typed=rf"{vrp_like.MEANING.never_typed}|undo port hybrid vlan \d+ (?:\d|to )",
        negations={
            **vrp_like.MEANING.negations,
            r"(port hybrid vlan .*) (?:un)?tagged$": r"undo \1",
        },
        stored_forms={
            **vrp_like.MEANING.stored_forms,
            **{
                rf"{_ROUTE} {re.escape(mask)} ": rf"\1 {length} "
                for length, mask in vrp_like.MASKS.items()
            },
        },
        interface_kinds=(
            *("Bridge-Aggregation", "GigabitEthernet", "LoopBack", "Ten-GigabitEthernet"),
            "Vlan-interface",
        ),
    ),
    changes=Changes(
        "sproxy.changes.backends.unseen_timer:UnseenTimer",
        offers={"timer": "from 7.1.070"},
        enter="system-view",
        leave="return",
        up="quit",
        timer=Timer(
            "configuration commit delay {minutes}",
            show="",
            running="",
            confirm=("configuration commit",),
            most=65535 * 60,
            in_config_mode=True,
            releases=r"(?m)^ ?version (?:7\.1\.0[7-9]|[89]\.)",
        ),
        save="save force",
        saved=r"(?i)\bsuccess",
        questions={r"\[Y/N\]": "y"},
    ),
    getters=Getters(
        neighbors="display lldp neighbor-information verbose",
        tables="sproxy.platforms.tables.hp_comware",
    ),
    evidence=("recordings", "scripted"),
)
