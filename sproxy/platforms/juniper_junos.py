"""Juniper Junos."""

from dataclasses import replace

from sproxy.platforms import set_like
from sproxy.platforms.definition import (
    Candidate,
    Changes,
    ConfigText,
    Driver,
    Names,
    Platform,
    Terminal,
    Timer,
)
from sproxy.platforms.maintenance import Files, Maintenance, Reload

PLATFORM = Platform(
    "juniper_junos",
    names=Names(
        device_types="juniper(?!_screenos)",
        aliases=("juniper",),
        version_line="Junos: |JUNOS ",
        capability="http://xml.juniper.net/netconf/junos/1.0",
    ),
    drivers=(
        Driver(
            "junos", "netconf", backend="sproxy.changes.backends.junos:Junos", loads_safely=True
        ),
    ),
    terminal=Terminal(
        config_prompt="#$",
        exec_prefix="run ",
        quotes_protect=True,
        above_prompt=r"(?:\{[\w:-]+\})?(?:\[edit[^\]]*\])|\{[\w:-]+\}"
        r"|# commit confirmed will be rolled back.*",
    ),
    config=ConfigText(
        "show configuration | display set",
        startup="",
        syntax="set",
        braces=True,
        withheld="/* ACCESS-DENIED */",
    ),
    meaning=replace(
        set_like.MEANING,
        reserved_users=("root",),
        marks={"deactivate ": "activate ", "protect ": "unprotect "},
        inserts=True,
        insert_keywords=r"term|policy|rule",
        containers=r"^set (?:interfaces|routing-instances|vlans) \S+$"
        r"| (?:unit|family|term|filter|policy-statement|group|neighbor|area|user|security-zone"
        r"|static route|snmp community|ntp (?:server|peer)|syslog (?:host|file)"
        r"|rule-set|rule|to-zone \S+ policy|policy-options prefix-list) \S+$",
        stored_forms={
            r"^(set interfaces [a-z][\w/:-]*)\.(\d+)(?= |$)": r"\1 unit \2",
            r"( ospf3? area) (1?\d?\d|2[0-4]\d|25[0-5])(?= |$)": r"\1 0.0.0.\2",
        },
    ),
    changes=Changes(
        top="top",
        candidate=Candidate(
            "configure exclusive",
            discard=("rollback 0", "exit configuration-mode"),
            leave=("exit configuration-mode",),
            diff="show | compare",
            shared=True,
            show="show | display set",
            committed="commit complete",
            comment=' comment "{comment}"',
            clear=("delete",),
            recall="rollback {number}",
        ),
        timer=Timer(
            "commit confirmed {minutes}",
            show="show system commit",
            running=r"(?m)^0 .*commit confirmed, rollback in",
            confirm=("commit",),
            cancel=("rollback 1", "commit"),
            most=65535 * 60,
            in_config_mode=True,
        ),
        saves_itself=True,
        questions={r"Delete everything under this level": "yes"},
        needs_config=True,
        acl_generator="aerleon.lib.juniper:Juniper",
    ),
    evidence=("recordings", "scripted"),
    maintenance=Maintenance(
        Files(
            "/var/tmp/",
            storage="/",
            checksum="file checksum md5 {path}",
            rename="file rename {old} {new}",
            delete="file delete {path}",
            free="show system storage detail",
            free_form="df",
        ),
        Reload("request system reboot", {r"Reboot the system \?": "yes"}, rpc="request-reboot"),
        changed_by=r"0 +\d{4}-\d\d-\d\d \S+ \S+ by (\S+) via ",
        change_log="show system commit",
    ),
)
