"""The options of the `sproxy` command, as data. Parsing and `--help` both read this table."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sproxy.cli.warm.worker import Resident

LOG_LEVELS = (
    "quiet", "critical", "error", "warning", "info", "profile", "debug", "trace", "garbage", "all",
)  # fmt: skip
MAX_INDENT = 64
STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")


@dataclass
class Request:
    """What a command line asks for."""

    #: Everything that is not an option: the target, the function and its arguments.
    words: list[str] = field(default_factory=list)
    #: Config keys, as text or values that the config converts and checks.
    settings: dict[str, Any] = field(default_factory=dict)
    #: Connection settings, laid over the config's `proxy:`.
    proxy: dict[str, Any] = field(default_factory=dict)
    action: str = "run"
    config_dir: str | None = None
    saltfile: str | None = None
    lab: bool = False
    tgt_type: str = "glob"
    delimiter: str = ":"
    module_dirs: list[str] = field(default_factory=list)
    no_parse: list[str] = field(default_factory=list)
    args_stdin: bool = False
    ask_pass: bool = False
    static: bool = False
    indent: int | None = None
    where: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    sort: list[str] = field(default_factory=list)
    out_file: str | None = None
    append: bool = False
    color: bool | None = None
    progress: bool = False
    summary: bool = False
    verbose: bool = False
    show_jid: bool = False
    retry_failed: str | None = None
    background: bool = False
    save_plan: str | None = None
    apply_plan: str | None = None
    confirm: bool = False
    atomic: bool = False
    verify: str | None = None
    verify_on: str | None = None
    comment: str = ""
    reports: list[str] = field(default_factory=list)
    returners: list[str] = field(default_factory=list)
    return_config: str = ""
    return_kwargs: str = ""
    events: bool = False
    hide_timeout: bool = False
    fail_on_change: bool = False
    log_level: str = "warning"
    log_file: str | None = None
    log_file_level: str | None = None
    hard_crash: bool = False
    warm: bool = False
    #: Set by the server's worker, once a warm run has reached it.
    resident: Resident | None = None


@dataclass(frozen=True)
class Option:
    #: The spellings, then the name of the value if it takes one: "-t --timeout SECONDS".
    usage: str
    #: A field of `Request`, `settings.KEY` or `proxy.KEY`; empty for an option that does nothing.
    dest: str
    #: What it does, or why it does nothing, or why it is refused.
    help: str
    #: What an option without a value stores.
    const: Any = True
    #: Turns the typed value into the stored one, or raises ValueError saying what it expects.
    convert: Callable[[str], Any] = str
    refused: bool = False

    @property
    def flags(self) -> list[str]:
        return [word for word in self.usage.split() if word.startswith("-")]

    @property
    def metavar(self) -> str:
        last = self.usage.split()[-1]
        return "" if last.startswith("-") else last


def _path(text: str) -> str:
    """The shell leaves the `~` in `--flag=~/x` alone."""
    try:
        return os.path.abspath(os.path.expanduser(text))
    except OSError:
        raise ValueError("an absolute path while the current folder is gone") from None


def _out(text: str) -> str:
    return "-" if text in STANDARD_OUTPUT else _path(text)


def _level(text: str) -> str:
    if text.lower() not in LOG_LEVELS:
        raise ValueError(f"one of {', '.join(LOG_LEVELS)}")
    return text.lower()


def _indent(text: str) -> int:
    if not text.removeprefix("-").isdecimal() or int(text) > MAX_INDENT:
        raise ValueError(f"a whole number up to {MAX_INDENT}")
    return int(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


O = Option  # noqa: E741

# fmt: off
GROUPS: tuple[tuple[str, tuple[Option, ...]], ...] = (
    ("Targets (a glob on the name, unless one of these says otherwise)", (
        O("-L --list", "tgt_type", "names, separated by commas", "list"),
        O("-E --pcre", "tgt_type", "a regular expression on the name", "pcre"),
        O("-G --grain", "tgt_type", "grain:glob", "grain"),
        O("-P --grain-pcre", "tgt_type", "grain:regex", "grain_pcre"),
        O("-I --pillar", "tgt_type", "pillar key:glob", "pillar"),
        O("-J --pillar-pcre", "tgt_type", "pillar key:regex", "pillar_pcre"),
        O("-S --ipcidr", "tgt_type", "an address or a subnet", "ipcidr"),
        O("-N --nodegroup", "tgt_type", "a nodegroup", "nodegroup"),
        O("-C --compound", "tgt_type", "an expression: 'G@role:edge and not lab*'", "compound"),
        O("--delimiter TEXT", "delimiter", "what separates nested keys (default ':')"),
        O("--skip-missing", "settings.skip_missing", "go on past unknown names and grains"),
        O("--invasive-targeting", "settings.invasive_targeting", "log in to get grains to match"),
        O("--preload-targeting", "settings.preload_targeting", "needless: data is always loaded"),
        O("--retry-failed JID", "retry_failed", "only that job's devices that were not ok"),
        O("--preview-target", "action", "list the matching devices and run nothing", "preview"),
        O("-H --hosts", "action", "list every device", "hosts"),
    )),
    ("Config and data", (
        O("-c --config-dir DIR", "config_dir", "the config folder"),
        O("--lab", "lab", "simulate the roster's devices; needs no config"),
        O("-r --roster NAME", "settings.roster", "where devices come from (default file)"),
        O("--roster-file PATH", "settings.roster_file", "the roster's file"),
        O("--pillar-root DIR", "settings.pillar_roots", "the pillar folder"),
        O("--no-pillar", "settings.pillar_roots", "read no pillar files", ()),
        O("--file-root DIR", "settings.file_roots", "the folder behind salt://"),
        O("--saltenv NAME", "settings.saltenv", "the environment of the roots (default base)"),
        O("-m --module-dirs DIR", "module_dirs", "more modules; may repeat"),
        O("--states-dir DIR", "settings.states_dirs", "another folder of state modules"),
        O("--no-cached-grains", "settings.use_cached_grains", "do not read cached grains", False),
        O("--dont-cache-grains", "settings.cache_grains", "do not cache grains", False),
        O("--saltfile PATH", "saltfile", "read default options from a Saltfile", convert=_path),
        O("--args-stdin", "args_stdin", "read more words from standard input, one a line"),
        O("--no-parse KEYS", "no_parse", "keep these key=value arguments as text", convert=_names),
    )),
    ("Running", (
        O("--test", "settings.test", "a dry run: change no device"),
        O("--fail-on-change", "fail_on_change", "exit 3 on a change, or with --test a pending one"),
        O("-t --timeout SECONDS", "settings.timeout", "each device's deadline (default 60)"),
        O("-b --batch --batch-size N", "settings.batch_size", "at most N, or N%, at a time"),
        O("--batch-wait SECONDS", "settings.batch_wait", "pause before a freed slot is reused"),
        O("--failhard", "settings.failhard", "start no more devices after a failure"),
        O("--canary N", "settings.canary", "run N devices first; all must succeed"),
        O("--max-failures N|N%", "settings.max_failures", "skip the rest after this many failures"),
        O("--one-at-a-time-by GRAIN", "settings.one_at_a_time_by", "keep a pair's members apart"),
        O("--concurrency N", "settings.concurrency", "the most sessions open at once"),
        O("--processes N", "settings.processes", "worker processes (default 0: automatic)"),
        O("--runner NAME", "settings.runner", "where the work runs (default local)"),
        O("--warm", "warm", "reuse the sessions of a server, starting one if need be"),
        O("--async", "background", "print the job's ID, and go on in the background"),
        O("--no-connect", "settings.no_connect", "contact no device"),
    )),
    ("Reviewing and landing a change", (
        O("--save-plan PATH", "save_plan", "a dry run that writes its plan", convert=_path),
        O("--apply-plan PATH", "apply_plan", "apply exactly that plan, or nothing", convert=_path),
        O("--confirm", "confirm", "show the diffs, ask, and apply exactly those"),
        O("--save BOOL", "settings.save", "true: save others' unsaved work too; false: none"),
        O("--comment TEXT", "comment", "for the job history, and the commit where it has comments"),
        O("--atomic", "atomic", "change all devices or none"),
        O("--verify CALL", "verify", "with --atomic: a function that must pass before any save"),
        O("--verify-on TARGET", "verify_on", "where it runs, if not on the targets"),
    )),
    ("Logging in", (
        O("--user NAME", "settings.login_user", "log in as this user, whatever the roster says"),
        O("--ask-pass", "ask_pass", "ask for the default password"),
        O("--priv PATH", "proxy.key_file", "the default private key", convert=_path),
        O("--priv-passwd TEXT", "proxy.passphrase", "its passphrase, or an sdb:// reference"),
        O("--identities-only", "proxy.allow_agent", "do not use the SSH agent", False),
        O("--login-rate N", "settings.login_rate", "at most N logins a second"),
        O("--strict-host-keys", "settings.host_key_policy", "refuse unknown host keys", "strict"),
        O("-i --ignore-host-keys", "settings.host_key_policy",
          "record new host keys, refuse changed ones (default)", "accept-new"),
        O("--no-host-keys", "settings.host_key_policy", "check no host keys", "ignore"),
    )),
    ("Output", (
        O("--out --output FORMAT", "settings.output", "{outputters}"),
        O("-q --quiet", "settings.output", "the same as --out quiet", "quiet"),
        O("--where EXPRESSION", "where", "only the rows that match: 'not is_up'; may repeat"),
        O("--columns NAMES", "columns", "only these columns: device,interface", convert=_names),
        O("--sort NAMES", "sort", "order the rows: device,speed:desc", convert=_names),
        O("-s --static", "static", "print at the end, in a fixed order"),
        O("--out-indent --output-indent N", "indent", "negative for one line", convert=_indent),
        O("--out-file --output-file PATH", "out_file", "write results there", convert=_out),
        O("--out-file-append --output-file-append", "append", "add to that file"),
        O("--report FORMAT:PATH", "reports", "also write junit, html, ... there; may repeat"),
        O("--return NAME", "returners", "give each result to a returner", convert=_names),
        O("--return-config --returner-config NAME", "return_config", "its ret_config"),
        O("--return-kwargs --returner-kwargs MAP", "return_kwargs", "its ret_kwargs"),
        O("--no-color --no-colour", "color", "never use colour", False),
        O("--force-color --force-colour", "color", "use colour, even in a pipe"),
        O("--state-output --state_output MODE", "settings.state_output",
          "full (default), changes, mixed or terse"),
        O("--state-verbose --state_verbose BOOL", "settings.state_verbose",
          "false hides states with nothing to do"),
        O("--hide-timeout", "hide_timeout", "leave out devices that timed out"),
        O("-p --progress", "progress", "show the progress bar even when results are piped"),
        O("--summary", "summary", "end with a count of each status"),
        O("--events", "events", "publish the job's events on the local Salt master's bus"),
        O("--show-jid", "show_jid", "print the job's ID"),
        O("-v --verbose", "verbose", "the job's ID, and a summary that names every device"),
    )),
    ("Finding faults", (
        O("-l --log-level LEVEL", "log_level", "quiet, error, warning (default), info or debug",
          convert=_level),
        O("--log-file PATH", "log_file", "also log to this file", convert=_path),
        O("--log-file-level LEVEL", "log_file_level", "its level (default: as -l)", convert=_level),
        O("--session-log DIR", "settings.session_log", "keep a transcript of each session"),
        O("--show-secrets", "settings.show_secrets", "do not mask passwords and keys"),
        O("--hard-crash", "hard_crash", "show a traceback with an error"),
        O("--config-dump", "action", "print the settings in effect", "config_dump"),
    )),
    ("About", (
        O("-d --doc --documentation", "action", "describe functions: sproxy -d net.arp", "doc"),
        O("-h --help", "action", "print this help", "help"),
        O("--version", "action", "print the version", "version"),
        O("-V --versions-report", "action", "print the libraries' versions too", "versions"),
        O("--installation-path", "action", "print where sproxy is installed", "installation_path"),
    )),
)
# fmt: on
