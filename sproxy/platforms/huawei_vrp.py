"""Huawei VRP, whether lines take effect at once or wait for a commit."""

from dataclasses import replace

from sproxy.platforms import vrp_like
from sproxy.platforms.definition import Candidate, Changes, Getters, Names, Platform, Timer

_ROUTE = r"^(ip route-static (?:vpn-instance \S+ )?[\d.]+)"

PLATFORM = Platform(
    "huawei_vrp",
    # Its access devices have another command line.
    names=Names(
        device_types="huawei(?!_(?:smartax|olt|ont))",
        napalm=("ce", "huawei_vrp"),
        aliases=("vrp", "ce"),
        version_command="display version",
        version_line="Huawei Versatile Routing Platform",
    ),
    terminal=vrp_like.TERMINAL,
    config=vrp_like.CONFIG,
    meaning=replace(
        vrp_like.MEANING,
        additive_lines=(
            vrp_like.vlans("vlan batch", ""),
            vrp_like.vlans("port trunk allow-pass vlan", "2 to 4094"),
            vrp_like.vlans("port hybrid (?:un)?tagged vlan", "2 to 4094"),
        ),
        vlan_batch="vlan batch",
        emptied_sections=r"vlan \d+$|aaa$|user-interface (?!maximum)|stp region-configuration$",
        opposites={
            r"port hybrid tagged (vlan \d+)": r"port hybrid untagged \1",
            r"port hybrid untagged (vlan \d+)": r"port hybrid tagged \1",
        },
        stored_forms={
            **vrp_like.MEANING.stored_forms,
            **{rf"{_ROUTE} {length} ": rf"\1 {mask} " for length, mask in vrp_like.MASKS.items()},
            r"^acl (?=\d+$)": "acl number ",
        },
        interface_kinds=("Ethernet", "Eth-Trunk", "GigabitEthernet", "LoopBack", "Vlanif"),
    ),
    changes=Changes(
        "sproxy.changes.backends.two_stage:TwoStage",
        offers={"timer": "if two-stage", "undo": "candidate if two-stage, else computed"},
        enter="system-view",
        leave="return",
        up="quit",
        candidate=Candidate(
            "system-view",
            discard=("clear configuration candidate", "return"),
            leave=("return",),
            prompt=r"^(?:HRP_\w)?\[[~*]",
            show="display configuration candidate merge",
            comment=" description {comment}",
            # Some commands, such as those that make keys, do not wait for the commit.
            private=False,
        ),
        timer=Timer(
            "commit trial {seconds} persist sproxy",
            show="display configuration trial status",
            running=r"Trial status: *ACTIVE",
            confirm=("commit persist sproxy",),
            cancel=("abort trial persist sproxy",),
            most=65535,
            in_config_mode=True,
        ),
        save="save",
        saved=r"(?i)\bsuccess",
        questions={
            r"commit them before exiting": "n",
            r"input the file name": "",
            r"\[Y/N\]|\(y/n\)": "y",
        },
    ),
    getters=Getters(neighbors="display lldp neighbor", tables="sproxy.platforms.tables.huawei_vrp"),
    evidence=("scripted",),
)
