"""Cisco IOS and IOS XE."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import (
    Changes,
    ConfigText,
    Driver,
    Getters,
    Names,
    Platform,
    Terminal,
)
from sproxy.platforms.maintenance import Files, Maintenance, Reload

PLATFORM = Platform(
    "cisco_ios",
    names=Names(
        device_types=r"cisco_(?:ios|xe)",
        aliases=("IOS XE", "Cisco IOS XE", "Cisco XE"),
        templates=("cisco_ios",),
        version_line=r"Cisco IOS(?: XE)? Software|IOS \(tm\) ",
    ),
    drivers=(
        Driver(
            "ios",
            "cli",
            backend="",
            optional_commands=r"show (?:mac.address-table|ipv6 interface|env temperature"
            r"|memory statistics|hosts|interface summary|vlan all-ports|vrf detail"
            r"|run \| section username|ip vrf|vrf|interfaces transceiver|hw-module)",
        ),
    ),
    terminal=Terminal(
        setup=("terminal length 0", "terminal width 511"),
        exec_prefix="do ",
        full_privilege="enable",
        has_section_filter=True,
        one_filter=True,
        escape="\x16",
        rejections=r"Bad mask|%.*\boverlaps with |%? ?IP(?:v6)? routing not enabled",
    ),
    config=ConfigText(
        banners="delimited",
        blocks={r"macro name \S+$": "@"},
        promptless="macro name ",
        not_commands=r"rollback (?:filter|retry) |format \w+(?: |$)",
        last_line="end",
        open_startup="frr version ",
        # Below level 15, IOS shows only what the account may configure. FRRouting has neither sign.
        always_shown={
            "boot-start-marker": ("version",),
            r"Current configuration : \d+ bytes": ("version", "hostname"),
        },
        hidden=ios_like.HIDDEN,
        # The startup config names a file in NVRAM for each certificate. The next two lines come
        # from the hardware, and FRRouting shows the kernel's forwarding.
        stored_otherwise=r"crypto (?:pki|ca) certificate (?:chain|pool)|license udi "
        r"|memory free low-watermark processor |(?:no )?ip(?:v6)? forwarding$",
        learned=r"crypto pki trustpoint (?:TP-self-signed-\d+|SLA-TrustPoint)$"
        r"|switchport port-security mac-address sticky \S",
    ),
    meaning=replace(
        ios_like.MEANING,
        # FRRouting passes for IOS, and takes any number of addresses with a length.
        settings=(
            ios_like.FILTERS,
            ios_like.ADDRESS_WITH_MASK,
            ios_like.BANNER,
            ios_like.ACCOUNT,
            ios_like.SETTINGS,
        ),
        # Any `no username X ...` may remove the whole account.
        defining_lines=r"(neighbor \S+(?= remote-as)|username \S+)",
        additive_lines=(ios_like.NAME_SERVERS, ios_like.MATCHES),
        spans=r"(line vty) (\d{1,4})(?: (\d{1,4}))?",
        remarks_share_numbers=True,
        numbered_sections={
            r"access-list (\d\d?|1[3-9]\d\d)": r"ip access-list standard \1",
            r"access-list (1\d\d|2[0-6]\d\d)": r"ip access-list extended \1",
        },
        resequence={r"ip access-list (?:standard|extended) (\S+)": r"ip access-list resequence \1"},
        exclusive_lines=(
            *ios_like.MEANING.exclusive_lines,
            r"((?:ip|ipv6) prefix-list \S+ seq \d+) ",
        ),
        # An account keeps its privilege unless the line gives another.
        overwrites={r"^(username \S+) (?=secret|password|nopassword)": r"\1 privilege 1 "},
        # After `no`, sessions would never time out, or none could start.
        defaults={
            "exec-timeout": "exec-timeout 10 0",
            "logging console": "logging console debugging",
            "transport input": "default transport input",
            "transport output": "default transport output",
        },
        off_unless_shown=rf"shutdown(?: |$)|{ios_like.OFF_UNLESS_SHOWN}",
        stored_forms={
            r"^logging (?=[\d.]+$)": "logging host ",
            r"^(enable (?:secret|password)) level 15\b": r"\1",
            r"^line console ": "line con ",
            r"^(snmp-server community \S+)$": r"\1 RO",
            r"^(snmp-server community \S+) ro\b": r"\1 RO",
            r"^(snmp-server community \S+) rw\b": r"\1 RW",
            r"^(username \S+) privilege 1 ": r"\1 ",
            r"^ip domain-(name|lookup)": r"ip domain \1",
            r"^(address-family ipv[46]) unicast$": r"\1",
        },
    ),
    changes=Changes(
        "sproxy.changes.backends.ios:Ios",
        offers={"replace": "with SCP and `archive`", "timer": "with `archive`"},
        enter="configure terminal",
        leave="end",
        save="write memory",
        questions={
            r"Overwrite the previous NVRAM configuration": "y",
            r"Are you sure you want to do this\? \[yes/no\]": "yes",
            r"Changing configuration back to no aaa new-model": "y",
        },
        routine_questions={r"remove all username related configurations": "y"},
        needs_config=True,
        acl_generator="aerleon.lib.cisco:Cisco",
    ),
    getters=Getters(
        neighbors="show lldp neighbors detail",
        routes=("show ip route vrf *", "show ip route"),
        ntp_from_config=True,
    ),
    evidence=("recordings", "scripted"),
    maintenance=Maintenance(
        Files(
            "flash:",
            storage=r"(?:[\w-]*flash[\w-]*|[\w-]*disk\d?|slot\d|usb\d|unix):",
            checksum="verify /md5 {path}",
            rename="rename {old} {new}",
            delete="delete /force {path}",
            home="dir",
            questions={r"Destination filename \[": ""},
            needs="`ip scp server enable`, and a login at level 15",
        ),
        # IOS offers to save after any visit to config mode, even if the two configs are the same.
        Reload("reload", {r"has been modified\. +Save\?": "no", r"Proceed with reload\?": "y"}),
        changed_by=r"! Last configuration change at .* by (\S+)$",
    ),
)
