"""Fortinet FortiOS."""

from sproxy.platforms.definition import (
    Changes,
    ConfigText,
    Getters,
    Meaning,
    Names,
    Platform,
    Terminal,
)
from sproxy.platforms.volatile import ENCRYPTED

PLATFORM = Platform(
    "fortinet",
    Names(
        device_types="fortinet",
        napalm=("fortios",),
        aliases=("fortios", "fortinet_fortios"),
        version_command="get system status",
        version_line="Version: Forti(?:Gate|WiFi)",
    ),
    terminal=Terminal(
        # The pager can be switched off only in the config, so it is answered instead.
        setup=("get system status | grep Version",),
        greetings={r"Press 'a' to accept\): *$": "a"},
        rejections=r"Command fail|entry not found|(?:value )?parse error|node_check_object fail"
        r"|object (?:check|set) operator error",
        config_prompt=r" \((.*)\) [#$]$",
        above_prompt=r"new entry '.*' added",
        escape="\x16",
    ),
    config=ConfigText(
        "show",
        startup="",
        syntax="tables",
        comments="#",
        first_line=r"#config-version=",
        last_line="end",
        reencrypted=r'(?<= ENC )\S+|"-----BEGIN ENCRYPTED PRIVATE KEY-----[^"]*"',
        revision=r"#conf_file_ver=\d+",
        secrets=(r"set \S+ ENC (\S+)",),
        hidden=rf"set (\S+) (?:ENC )?{ENCRYPTED}",
    ),
    meaning=Meaning(
        negation="delete ",
        settings=(r"set \S+",),
        ordered_sections=r"config (?:firewall (?:(?:\S+-)?policy\d*|central-snat-map)"
        r"|router policy6?|service|entries)$",
        never_typed=rf".*(?:{ENCRYPTED}|\n)",
    ),
    changes=Changes(
        "sproxy.changes.backends.fortios:FortiOs",
        no_timer="this platform's timer may revert a change by a reboot",
        save="execute cfg save",
        questions={r"\(y/n\)": "y"},
    ),
    getters=Getters(
        tables="sproxy.platforms.tables.fortinet",
        read_only=r"diagnose lldprx port neighbor details [\w./:-]+",
    ),
    evidence=("recordings", "scripted"),
)
