"""Cisco NX-OS."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import (
    Changes,
    Checkpoint,
    ConfigText,
    Driver,
    Getters,
    Names,
    Platform,
    Terminal,
)
from sproxy.platforms.maintenance import Files, Maintenance, Reload

PLATFORM = Platform(
    "cisco_nxos",
    names=Names(device_types="cisco_nxos", version_line="Cisco Nexus Operating System"),
    drivers=(
        Driver("nxos", "https", backend=""),
        Driver(
            "nxos_ssh",
            "cli",
            aliases=("cisco_nxos_ssh",),
            backend="",
            optional_commands=r"show (?:inventory \| json|ipv6 interface|hosts)",
        ),
    ),
    terminal=Terminal(
        setup=("terminal length 0", "terminal width 511"),
        exec_prefix="",
        has_section_filter=True,
        escape="\x16",
        rejections=r"(?:% ?)?(?:Duplicate sequence number|Cannot apply|No corresponding)",
    ),
    config=ConfigText(
        banners="delimited",
        chained=r"(?:^|\s);",
        hidden=ios_like.HIDDEN,
        commands=("checkpoint", "guestshell"),
    ),
    meaning=replace(
        ios_like.MEANING,
        shows_numbers=True,
        bare_ranges=True,
        settings=(
            *ios_like.MEANING.settings,
            r"(?:vrf member|power redundancy-mode|cli alias name \S+|port-channel load-balance"
            r"|hardware access-list tcam region \S+|udld port|ipv6 link-local|ospfv3 cost"
            r"|role priority|priority(?= \d+$)|session-limit|remote-as|update-source)(?= |$)",
        ),
        defaults={"session-limit": "session-limit 32"},
        negations={r"(?:ip ospf|ospfv3) passive-interface$|ip ospf bfd$": r"default \g<0>"},
        additive_lines=(ios_like.NAME_SERVERS, ios_like.MATCHES),
        resequence={r"((?:ip|ipv6|mac) access-list \S+)": r"resequence \1"},
        resets={
            **ios_like.MEANING.resets,
            r"(?:no )?vrf member ": r"(?:ip|ipv6) (?!port |access-group )|hsrp \d",
        },
    ),
    changes=Changes(
        enter="configure terminal",
        leave="end",
        no_timer="this platform has no timer for a merge, only for a replace from a file",
        checkpoint=Checkpoint(
            make="checkpoint {name}",
            restore="rollback running-config checkpoint {name}",
            restored="Rollback completed successfully",
            remove="no checkpoint {name}",
            show="show checkpoint summary",
        ),
        save="copy running-config startup-config",
        saved="Copy complete",
        needs_config=True,
        acl_generator="aerleon.lib.cisconx:CiscoNX",
    ),
    getters=Getters(
        neighbors="show lldp neighbors detail",
        routes=("show ip route vrf all", "show ip route"),
        ntp_from_config=True,
    ),
    evidence=("recordings", "scripted"),
    maintenance=Maintenance(
        Files(
            "bootflash:",
            storage=r"(?:bootflash|volatile|slot\d|usb\d):",
            checksum="show file {path} md5sum",
            rename="move {old} {new}",
            delete="delete {path} no-prompt",
            needs="`feature scp-server`",
        ),
        Reload("reload", {r"This command will reboot the system": "y"}),
    ),
)
