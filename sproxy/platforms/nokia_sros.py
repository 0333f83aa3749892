"""Nokia SR OS, with its model-driven command line and its classic one."""

from sproxy.platforms.definition import (
    Candidate,
    Changes,
    ConfigText,
    Getters,
    Meaning,
    Names,
    Platform,
    Terminal,
)

_NAMES = Names(
    device_types="nokia_sros|alcatel_sros",
    napalm=("sros",),
    aliases=("sros",),
    version_line="TiMOS-[A-Z]-",
)
_GETTERS = Getters(tables="sproxy.platforms.tables.nokia_sros")
_REJECTIONS = r"(?:MINOR|MAJOR|CRITICAL|Error|Bad Command): ?"
_SECRETS = (r'.*? ("[^"]*"|\S+) (?:hash2?|custom)(?: |$)',)

CLASSIC = Platform(
    "nokia_sros",
    _NAMES,
    terminal=Terminal(
        rejections=_REJECTIONS, config_prompt=r">(config[^#$]*)[#$]$", quotes_protect=True
    ),
    config=ConfigText(
        "admin display-config",
        startup="",
        root="configure",
        not_config=r'exit all$|echo "',
        typed_forms={r"^configure\b": "/configure"},
        last_line="exit all",
        secrets=_SECRETS,
        commands=("admin", "bof", "candidate", "exec", "tools"),
        not_commands=r"/configure\b|rollback$|debug-|telnet(?:6)?-",
        chained=r"^(?:/(?!configure\b)|\\|file (?!-))",
    ),
    meaning=Meaning(
        settings=(
            r"(?:name|description|location|contact|mtu|service-mtu|autonomous-system|router-id"
            r"|peer-as|metric|mode|encap-type|interface-type)(?= |$)",
        ),
        removed_by_name=r".",
        sections=r"(?:system|log|service|qos|filter|router(?: \S+)?|(?:card|lag|port) \S+)$",
        off_unless_shown=r"(?:description|location|contact)(?: |$)",
        side_effects={r"/configure ": ""},
        stored_forms={r'^(name|description|location|contact|interface) ([^"\s]+)': r'\1 "\2"'},
        negations={r"(.*?)(?: name \S+)?(?: customer \d+)? create$": r"no \1"},
        emptied_sections=r"(?:system|log|service|qos|filter)$",
        # An object can go only once it is shut down and emptied, in an order that is not known.
        never_typed=r"no (?:/|(?:interface|router|port|card|mda|lag|sap|sdp|spoke-sdp|customer"
        r"|vprn|vpls|ies|epipe|group|neighbor) \S+$|(?:bgp|ospf|isis|mpls|rsvp|ldp)(?: \d+)?$)",
    ),
    changes=Changes(enter="configure", leave="exit all", save="/admin save", saved=r"Completed"),
    getters=_GETTERS,
    evidence=("scripted",),
)

PLATFORM = Platform(
    "nokia_sros",
    _NAMES,
    terminal=Terminal(
        rejections=_REJECTIONS,
        config_prompt=r"^[!*]*(?:\((?:pr|ex|gl)\)\[|\[(?:pr|ex|gl):)",
        exec_prefix="/",
        above_prompt=r"[!*]*(?:\(\w\w\))?\[(?:\w\w:)?(?:/|configure|\]).*",
        mode_above=True,
        quotes_protect=True,
    ),
    config=ConfigText(
        "admin show configuration",
        startup="",
        syntax="paths",
        braces=True,
        root="configure",
        not_config=r"persistent-indices ",
        secrets=_SECRETS,
        not_commands=r"(?:/?delete )?/?configure ",
        typed_forms={
            r"^/?delete /?configure ": "delete /configure ",
            r"^configure ": "/configure ",
        },
        # A command may follow a path.
        chained=r"[;|>]| (?:commit|exec|quit-config)(?: |$)",
    ),
    meaning=Meaning(
        negation="delete /configure ",
        path_start="/configure ",
        empty_container=" { }",
        settings=(r"(?!.* \{$)\S+",),
    ),
    changes=Changes(
        "sproxy.changes.backends.paths:Paths",
        offers={"preview": "device; classic: computed", "undo": "candidate; classic: computed"},
        top="/configure",
        candidate=Candidate(
            "edit-config private",
            discard=("discard", "exit all", "quit-config"),
            leave=("exit all", "quit-config"),
            diff="compare",
        ),
        no_timer="this platform's timer ends with the session that started it",
        save="/admin save",
        saved=r"Completed",
    ),
    getters=_GETTERS,
    evidence=("scripted",),
    variants={r"[^@]*$": CLASSIC},
)
