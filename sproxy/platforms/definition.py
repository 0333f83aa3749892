"""The parts of a platform's definition.

A definition is data. A field that is described as a pattern holds a regular expression, which is
matched at the start of a line; an empty one matches nothing. The lists that keep a device or a
secret safe apply to every platform, and a definition can only add to them.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from sproxy.platforms.maintenance import Maintenance

if TYPE_CHECKING:
    from sproxy.platforms.tables import Tables

#: A VRF, a prefix, the protocol, and the address and interface of one next hop.
Route = tuple[str, str, str, str | None, str | None]


@functools.cache
def compiled(pattern: str) -> re.Pattern[str]:
    """A definition's pattern. It is compiled on first use, so that a read pays for none."""
    return re.compile(pattern or r"(?!)")


@dataclass(frozen=True)
class Names:
    """What other tools call the platform."""

    #: The netmiko class that logs in, where netmiko has none under the device's own type.
    netmiko: str = "generic"
    #: A pattern for the other netmiko device types that are this platform.
    device_types: str = ""
    #: The community's NAPALM drivers for it. NAPALM's own are in `Platform.drivers`.
    napalm: tuple[str, ...] = ()
    #: Its names in Ansible, NetBox and spreadsheets. Case and punctuation do not count.
    aliases: tuple[str, ...] = ()
    #: The platforms of ntc-templates to try, after the device's own type.
    templates: tuple[str, ...] = ()
    #: A pattern for a line of the reply to `version_command` that no other platform has.
    version_line: str = ""
    #: A read-only command. `driver: auto` may send it to a device of any platform.
    version_command: str = "show version"
    #: A NETCONF capability that no other platform has, for a login that gives no shell.
    capability: str = ""


@dataclass(frozen=True)
class Driver:
    """A NAPALM driver. The defaults describe one that sproxy knows nothing about."""

    name: str
    transport: Literal["cli", "https", "netconf", "xml", ""] = ""
    aliases: tuple[str, ...] = ()
    #: The class that makes changes, as `module:name`. With "", they are typed at the command line.
    backend: str = "sproxy.changes.backends.candidate:Candidate"
    #: Whether `transport: ssh` in `optional_args` moves it to the command line.
    offers_ssh: bool = False
    #: Whether loading config fills a candidate and touches nothing else, so a dry run may do it.
    loads_safely: bool = False
    #: Whether the device runs loaded text as commands, so that each line must be checked first.
    runs_text: bool = False
    #: Whether a config session outlives the connection that opened it.
    lasting_sessions: bool = False
    #: A pattern for the commands that a getter tries and can do without. None means any command.
    optional_commands: str | None = None


@dataclass(frozen=True)
class Terminal:
    """How the command line behaves."""

    #: The commands that switch the pager off. With None, netmiko prepares the session.
    setup: tuple[str, ...] | None = None
    #: A pattern for replies that reject a command, beyond those that every platform has.
    rejections: str = ""
    #: A pattern that is found in the prompt in config mode. A group names the mode.
    config_prompt: str = r"\(([^()]*)\) ?[#>]$"
    #: What goes before a show command in config mode. None if there is no way to run one there.
    exec_prefix: str | None = None
    #: The command that takes `secret`, and lifts an account with a `#` prompt to the top level.
    full_privilege: str = ""
    #: Whether commands go to a Unix shell.
    unix_shell: bool = False
    #: Whether `dis` is short for `display`. On some platforms it is `disable`.
    has_display: bool = False
    #: Whether `| s` is short for `| section`. On some platforms it is `save`.
    has_section_filter: bool = False
    #: Whether a filter takes the rest of the line as its pattern, further `|` included.
    one_filter: bool = False
    #: What is typed before a `?` in a config line, so that it does not call up help: Ctrl-V.
    escape: str = ""
    #: Whether a `?` between double quotes is a character like any other.
    quotes_protect: bool = False
    #: A pattern for whole lines that stand above a prompt, such as `[edit]`, and say nothing.
    above_prompt: str = ""
    #: Whether those lines name the mode, so that `config_prompt` is looked for in them too.
    mode_above: bool = False
    #: A pattern for the config lines that change the name in the prompt, where that is the mode's.
    renames: str = ""
    #: Patterns for what a device asks before its first prompt, each with the keys to press.
    greetings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ConfigText:
    """How to read the config, and how it is laid out."""

    running: str = "show running-config"
    #: "" where the platform has no startup config.
    startup: str = "show startup-config"
    #: "indented" has sections. "set" is one path on each line, and may be shown in braces.
    #: The others are described in `sproxy.configtree.syntaxes`.
    syntax: Literal["indented", "set", "tables", "menus", "paths"] = "indented"
    #: The characters that start a comment.
    comments: str = "!#"
    #: A line that ends any section. Indented lines that follow it are outermost ones.
    separator: str = ""
    #: The one section that holds the whole config.
    root: str = ""
    #: A pattern for what stands in a config and is none: lines, or in braces, outermost sections.
    not_config: str = ""
    #: A pattern for lines that only repeat what others say, and that no diff shows.
    implied: str = ""
    #: Patterns for a user's lines that are typed in another form, each with its replacement.
    typed_forms: Mapping[str, str] = field(default_factory=dict)
    #: A pattern for a line that opens a text. Its group is the character that also closes it.
    delimited: str = ""
    #: A pattern that is found at each value which is encrypted anew whenever it is shown.
    reencrypted: str = ""
    #: Beside those: a pattern for the volatile line that may tell one config from the next.
    revision: str = ""
    #: A pattern for the first line of a whole config.
    first_line: str = ""
    #: "delimited" banners end at a chosen character, and "eof" ones at a line that says EOF.
    banners: Literal["delimited", "eof", ""] = ""
    #: Blocks that are taken whole: a pattern for the first line of each kind, and its last line.
    blocks: Mapping[str, str] = field(default_factory=dict)
    #: The last line of a whole config.
    last_line: str = ""
    #: A pattern for a line that marks a startup config as one that has no such last line.
    open_startup: str = ""
    #: Patterns for lines, each with some first words. A config that has such a line, and no line
    #: that starts with one of those words, has been filtered by the account's privilege.
    always_shown: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The text that stands in place of lines that the account may not see.
    withheld: str = ""
    #: Whether a whole config may be shown in braces, which then all close.
    braces: bool = False
    #: A pattern for whole lines that change by themselves, beyond those of every platform.
    volatile: str = ""
    #: A pattern for outermost lines that the startup config always has in another form.
    stored_otherwise: str = ""
    #: A pattern for lines that the device adds as it runs. They are nobody's unsaved work.
    learned: str = ""
    #: Patterns for lines that hold secrets, beyond those of every platform. Each group is a
    #: secret; with no group, the rest of the line is.
    secrets: tuple[str, ...] = ()
    #: A pattern that is found in a line that holds a second command.
    chained: str = ""
    #: A pattern for lines that the config may not show. Its group names their kind.
    hidden: str = ""
    #: What reads the config on a device that rejects `running`.
    running_otherwise: str = ""
    #: What some commands show in place of a secret.
    mask: str = ""
    #: Other commands that read the config, and that a dry run may therefore send.
    reads: tuple[str, ...] = ()
    #: The first words of commands that run even in config mode, beyond those of every platform.
    commands: tuple[str, ...] = ()
    #: A pattern for config lines that start like a command, or like the end of config mode.
    not_commands: str = ""
    #: A pattern for the `blocks` whose lines get no prompt, once the device has asked for them.
    promptless: str = ""


@dataclass(frozen=True)
class Additive:
    """A kind of line whose values add up. Its negation removes only the values that it names."""

    #: A pattern for the whole line. Its two groups are the start and the values.
    pattern: str
    separator: str = " "
    #: What stands between the ends of a range of numbers, such as "-" or " to ".
    span: str = ""
    #: The values that the word `all` stands for.
    everything: str = ""


@dataclass(frozen=True)
class Named:
    """A kind of thing that outermost lines define, and that other lines use by its name."""

    #: A pattern for the lines that define one. The last group that matches is its name.
    defined_by: str
    #: A pattern that is found in a line that uses one, somewhere before the name.
    used_by: str
    #: Whether it is defined before other lines, and removed after them.
    comes_first: bool = True


@dataclass(frozen=True)
class Meaning:
    """What config lines mean to each other. With the defaults, sproxy assumes nothing."""

    negation: str = "no "
    #: The member of `hier_config.Platform` whose rules apply after the ones here.
    hier_config: str = "GENERIC"
    #: Patterns for lines that hold one value. The groups, or else the match, name the setting.
    settings: tuple[str, ...] = ()
    #: A pattern for the settings that are removed by their name, and not by their whole line.
    removed_by_name: str = ""
    #: The line that restores a setting's default, where its negation would not.
    defaults: Mapping[str, str] = field(default_factory=dict)
    #: A pattern for a whole static route. Its group is the part that makes it the same route.
    route: str = ""
    #: A pattern for the part of a static route that its negation goes by.
    route_start: str = ""
    #: A pattern for the sections that are access lists.
    access_lists: str = ""
    #: A pattern for lines that form an access list with no section. The match names the list.
    numbered_lists: str = ""
    #: Whether the config always shows the sequence numbers of an access list's entries.
    shows_numbers: bool = False
    #: Whether `access-list` lines are removed singly, and inserted with `line N`.
    acl_lines: bool = False
    #: A pattern for the other sections whose lines are in an order that matters.
    ordered_sections: str = ""
    #: A pattern for lines that are tried in the order of their adding. The match names the list.
    ordered_lines: str = ""
    #: A pattern for those lists whose members a rollback may send to the end, one at a time.
    movable_lists: str = ""
    #: A pattern for the lists and sections of servers that logins need. None of those is moved.
    login_lists: str = ""
    #: A pattern for outermost lines that open a section, even in text with no indentation.
    sections: str = ""
    #: A pattern for inner lines that open a section, and close an open one of their kind.
    subsections: str = ""
    #: A pattern for lines that no section takes.
    global_lines: str = ""
    #: A pattern for a section, a newline, and a global line that this section takes all the same.
    held_lines: str = ""
    #: A pattern for lines that may hold several values, of which a negation removes only its own.
    shared_lines: str = ""
    #: A pattern for lines whose negation removes all that start with the pattern's group.
    defining_lines: str = ""
    #: A pattern for things that are off unless the config shows them.
    off_unless_shown: str = ""
    #: Patterns for lines that also change others, each with the first word of those, or "" for any.
    side_effects: Mapping[str, str] = field(default_factory=dict)
    #: The keywords that may follow some others, for expanding abbreviations.
    keywords: Mapping[str, str] = field(default_factory=dict)
    interface_kinds: tuple[str, ...] = ()
    #: Whether `interface Et1-4` is a range, with no word `range`.
    bare_ranges: bool = False
    #: Whether `vlan 10,20` stands for a section for each VLAN.
    vlan_lists: bool = False
    #: The start of the line that lists a trunk's VLANs, and takes `add` and `remove`.
    trunk_vlans: str = ""
    #: A pattern for an entry with no `seq`, whose two groups stand around the one that it gets.
    sequenced_lines: str = ""
    #: Patterns for lines that the device stores in another form, each with its replacement.
    stored_forms: Mapping[str, str] = field(default_factory=dict)
    #: Patterns for lines that have a negation of their own, each with that negation.
    negations: Mapping[str, str] = field(default_factory=dict)
    #: Patterns for lines that must say more to take the place of another, each with that form.
    overwrites: Mapping[str, str] = field(default_factory=dict)
    additive_lines: tuple[Additive, ...] = ()
    #: A pattern for a section that covers a range. Its groups are the start and the two ends.
    spans: str = ""
    #: A pattern for an access list's entries, without their numbers.
    list_entries: str = ""
    #: Whether a remark has the sequence number of the entry after it.
    remarks_share_numbers: bool = False
    #: Patterns for the names of `numbered_lists`, each with the section in which to edit one.
    numbered_sections: Mapping[str, str] = field(default_factory=dict)
    #: Patterns for an access list's section, each with the command that renumbers the list, less
    #: the first number and the step. A command that starts with a space is typed in the section.
    resequence: Mapping[str, str] = field(default_factory=dict)
    #: What lines refer to by name. A kind comes after the kinds that it uses.
    named: tuple[Named, ...] = ()
    #: A pattern for sections that the device may refuse to remove, and that are emptied first.
    fixed_sections: str = ""
    #: A pattern for lines that others in their section need: added first, and removed last.
    foundations: str = ""
    #: Patterns for lines of which the old must go before a new one with the same groups is typed.
    exclusive_lines: tuple[str, ...] = ()
    #: Patterns for commands, each with a pattern for the lines of its section that it removes.
    resets: Mapping[str, str] = field(default_factory=dict)
    #: A pattern for commands that no undo may type, such as one that holds a masked secret.
    never_typed: str = ""
    #: The starts of lines that mark a `set` path, each with the command that takes the mark off.
    marks: Mapping[str, str] = field(default_factory=dict)
    #: A pattern that is found at the end of a `set` path which can be deleted with all below it.
    containers: str = ""
    #: A pattern that is found at the end of a `set` path which needs a further word to be deleted.
    open_paths: str = ""
    #: Whether `insert ... before` moves a member of one of the `ordered_lines`.
    inserts: bool = False
    #: A pattern for the keywords that `insert` repeats before the other member's name.
    insert_keywords: str = ""
    #: A pattern for outermost sections that show only while they have lines. None is removed.
    emptied_sections: str = ""
    #: The start of the line that lists every VLAN, beside the sections of some.
    vlan_batch: str = ""
    #: Patterns for whole lines, each with the line of the same section that it takes away.
    opposites: Mapping[str, str] = field(default_factory=dict)
    #: A pattern for lines that only one section can hold, and that leave it when typed in another.
    moving_lines: str = ""
    #: A pattern for an entry with no number, whose two groups stand around the one that it gets.
    unnumbered_entries: str = ""
    #: In "paths": what stands before a path to set it, and what follows an empty container's.
    path_start: str = ""
    empty_container: str = ""
    #: In "menus": patterns for a menu and a property, each with the value that is not shown.
    unset_values: Mapping[str, str] = field(default_factory=dict)
    #: In "menus": a pattern for a menu and a property that the device fills in by itself.
    derived: str = ""
    #: Accounts that the platform keeps apart from its other users.
    reserved_users: tuple[str, ...] = ()
    #: Patterns for each kind of line that an account needs to log in. The group is its name.
    accounts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """The commands of a candidate config. `{name}` in one stands for a new session's name."""

    enter: str
    #: What drops the edits and leaves config mode, and what leaves it after a commit.
    discard: tuple[str, ...]
    leave: tuple[str, ...] = ()
    #: A pattern that is found in the prompt inside the candidate, if `config_prompt` is too wide.
    prompt: str = ""
    #: What shows the device's diff, and a pattern for the lines of that reply which are no part.
    diff: str = ""
    not_diff: str = ""
    #: What shows the config that a commit would give. With neither, the diff is computed.
    show: str = ""
    commit: str = "commit"
    #: A pattern that is found in the reply to every good commit. With "", any but a rejection is.
    committed: str = ""
    #: What follows a commit command to give it `{comment}`.
    comment: str = ""
    #: What tells why a commit failed.
    why_failed: str = ""
    #: Whether a commit that fails may have been applied in part.
    partial: bool = False
    #: Whether nobody else sees or commits the edits, so that a dry run may make them.
    private: bool = True
    #: A function, as `module:name`, that tells whether a line may act at once even in there.
    #: A dry run does not type a text that has such a line, and computes its diff.
    escapes: str = ""
    #: Whether it may hold other people's edits when it is entered. It needs `diff`.
    shared: bool = False
    #: For a replace: what empties the candidate, or else the commit that drops all other config,
    #: and what then shows the config that it would give.
    clear: tuple[str, ...] = ()
    replace: str = ""
    show_replacement: str = ""
    #: What loads the config of `{number}` commits ago. It needs `show`.
    recall: str = ""
    #: Whether the config is saved from inside the candidate.
    saves_inside: bool = False
    #: For sessions that outlive a connection: what lists them, a pattern for an open one's row,
    #: whose group is its name, and what ends one.
    sessions: str = ""
    open_session: str = ""
    drop_session: str = ""


@dataclass(frozen=True)
class Timer:
    """A timer that reverts a change unless it is confirmed, and that outlasts the session."""

    #: With a candidate, the commit that starts it. Without, what is typed before the first line.
    #: It holds `{seconds}`, `{minutes}` or `{clock}`, which is HH:MM:SS.
    start: str
    #: What shows whether it runs, and a pattern that is then found in the reply. The pattern's
    #: group is `{name}` in the commands that settle it.
    show: str
    running: str
    confirm: tuple[str, ...]
    #: With none, a change cannot be cancelled before its time.
    cancel: tuple[str, ...] = ()
    #: The shortest and the longest time, in seconds.
    least: int = 60
    most: int = 3600
    #: Whether its commands, other than `show`, are typed in config mode.
    in_config_mode: bool = False
    #: Where `show` is "": a pattern that is found in the config of the releases that have it.
    releases: str = ""


@dataclass(frozen=True)
class Checkpoint:
    """The commands for a copy of the config that the device keeps, under `{name}`."""

    make: str
    #: What returns to it, and a pattern that is found in the reply if that worked.
    restore: str
    restored: str
    remove: str
    #: What lists their names.
    show: str


@dataclass(frozen=True)
class Changes:
    """How config is typed. Where a command is "", netmiko's class for the platform knows it."""

    #: The class that makes changes at the command line, as `module:name`. With "", it is `Cli`,
    #: or `CliCandidate` on a platform with a `candidate`.
    backend: str = ""
    #: For the manual: on what terms that class offers "preview", "undo", "replace" or "timer".
    offers: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    #: Beside a `candidate`, these two are for releases that have none.
    enter: str = ""
    leave: str = ""
    #: What leaves one section, and what leaves them all where the prompt names no mode.
    up: str = "exit"
    top: str = ""
    commit: str = ""
    #: What drops the lines typed so far, on a platform that commits.
    discard: str = ""
    candidate: Candidate | None = None
    timer: Timer | None = None
    #: Why there is no `timer`, where the platform has one that sproxy cannot use.
    no_timer: str = ""
    checkpoint: Checkpoint | None = None
    save: str = ""
    #: A pattern that is found in the reply to every good save. With "", any but a failure is.
    saved: str = ""
    #: Whether a change lasts with no save.
    saves_itself: bool = False
    #: Patterns that are searched for in the questions that sproxy's own commands cause, such as a
    #: save, an undo or a replace. Each has its reply.
    questions: Mapping[str, str] = field(default_factory=dict)
    #: The same, for questions that only repeat what a user's line has asked for.
    routine_questions: Mapping[str, str] = field(default_factory=dict)
    #: Whether `netmiko.send_config` refuses to type lines when the config cannot be read.
    needs_config: bool = False
    #: aerleon's class that writes access lists for `netacl`, as `module:name`.
    acl_generator: str = ""


@dataclass(frozen=True)
class Getters:
    """How to read what NAPALM's driver does not give, or gives wrongly."""

    #: The commands that list all routes. The first that the device accepts is used.
    routes: tuple[str, ...] = ()
    #: Reads that command's reply in JSON. With None, the `show ip route` template reads its text.
    routes_from_json: Callable[[Any], Iterable[Route]] | None = None
    #: Whether NTP servers and peers are read from the config, as the getters confuse the two.
    ntp_from_config: bool = False
    #: A command that lists LLDP neighbours with their addresses, and that ntc-templates reads.
    neighbors: str = ""
    #: The tables that stand in for a NAPALM driver, or the module whose `TABLES` they are.
    tables: Tables | str | None = None
    #: A pattern for the tables' whole commands, where a dry run would not know them to be reads.
    read_only: str = ""


@dataclass(frozen=True, eq=False)
class Platform:
    """One network operating system. A definition is a file whose `PLATFORM` is one of these."""

    #: A roster's `device_type` for it. Where netmiko knows the platform, this is netmiko's name.
    name: str
    names: Names = Names()
    #: NAPALM's own drivers for it. A roster that names the platform gets the first.
    drivers: tuple[Driver, ...] = ()
    terminal: Terminal = field(default_factory=Terminal)
    config: ConfigText = field(default_factory=ConfigText)
    meaning: Meaning = field(default_factory=Meaning)
    changes: Changes = field(default_factory=Changes)
    getters: Getters = Getters()
    #: Patterns for the prompts of its other command lines, each with the definition for that one.
    variants: Mapping[str, Platform] = field(default_factory=dict)
    maintenance: Maintenance = field(default_factory=Maintenance)
    #: What its config and changes are tested on: the vendor's own software, the recorded output of
    #: real devices, or a device that is scripted from the vendor's and other tools' sources.
    evidence: tuple[Literal["real software", "recordings", "scripted"], ...] = ()

    def driver(self, name: str) -> Driver:
        return next((each for each in self.drivers if each.name == name), None) or Driver(name)

    @property
    def is_flat(self) -> bool:
        """Whether the config is a list of `set` lines, with no sections."""
        return self.config.syntax == "set"

    @property
    def cli_driver(self) -> str:
        """The NAPALM driver that reads this platform's command line, or ""."""
        return next((each.name for each in self.drivers if each.transport == "cli"), "")


#: For a device that no definition covers.
UNDEFINED = Platform("")
