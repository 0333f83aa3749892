"""Nokia SR Linux."""

from sproxy.platforms.definition import (
    Candidate,
    Changes,
    ConfigText,
    Meaning,
    Names,
    Platform,
    Terminal,
    Timer,
)

_COMMITS = "info from state system configuration commit * status"
_CANDIDATES = "info from state system configuration candidate *"

PLATFORM = Platform(
    "nokia_srl",
    Names(device_types="nokia_srl", aliases=("srl", "srlinux", "nokia_srlinux")),
    terminal=Terminal(
        rejections=r"Parsing error:|Error(?: in \S+)?:",
        config_prompt=r"--\{[^}]* candidate ",
        above_prompt=r"--\{.*\}--\[.*\]--",
        mode_above=True,
        quotes_protect=True,
    ),
    config=ConfigText(
        "info from running /",
        startup="",
        syntax="paths",
        braces=True,
        reads=(_COMMITS, _CANDIDATES),
        not_commands=r"(?:set|delete) ",
        typed_forms={r"^(set|delete) /?(?=\w)": r"\1 / "},
        chained=r"[;|>]",
    ),
    meaning=Meaning(negation="delete / ", path_start="set / ", settings=(r"(?!.* \{$)\S+",)),
    changes=Changes(
        "sproxy.changes.backends.paths:Paths",
        candidate=Candidate(
            # One with no name would be the same in every session of the account.
            "enter candidate private name {name}",
            discard=("discard now",),
            leave=("enter running",),
            diff="diff",
            show="info /",
            commit="commit now",
            committed=r"All changes have been committed|Nothing to commit",
            clear=("delete /",),
            sessions=_CANDIDATES,
            open_session=r"\s*candidate (\S+) \{",
            drop_session="tools system configuration candidate {name} clear",
        ),
        timer=Timer(
            "commit confirmed timeout {seconds}",
            show=_COMMITS,
            running=r"status unconfirmed",
            confirm=("tools system configuration confirmed-accept",),
            cancel=("tools system configuration confirmed-reject",),
            most=86400,
        ),
        save="save startup",
        saved="Saved current running configuration",
    ),
    evidence=("scripted",),
)
