"""salt-sproxy's options that do nothing here, or are refused, and its Saltfile."""

from __future__ import annotations

from pathlib import Path

from sproxy.cli.options import Option
from sproxy.core.errors import ConfigError


def _needless(why: str, *usages: str) -> tuple[Option, ...]:
    return tuple(Option(usage, "", why) for usage in usages)


def _refused(why: str, *usages: str) -> tuple[Option, ...]:
    return tuple(Option(usage, "", why, refused=True) for usage in usages)


NEEDLESS = (
    *_needless(
        "extensions load straight from their folders",
        *(f"--sync-{kind}" for kind in "all grains modules roster proxy executors".split()),  # noqa: SIM905
    ),
    *_needless("pillar is never cached", "--dont-cache-pillar", "--no-cached-pillar"),
    *_needless("grains are fetched only when something reads one", "--no-grains"),
    *_needless("targets are matched afresh each time", "--target-cache"),
    *_needless(
        "there are no proxy minions; sproxy logs in itself",
        "--use-proxy --use-existing-proxy --use-existing-minion",
        "--test-ping",
    ),
)

REFUSED = (
    *_refused("there is no range server; use -N or -C", "-R --range"),
    *_refused(
        "it signs in to a Salt master, and there is none; "
        "set a device's username and password in the roster, or use --user and --ask-pass",
        "-a --auth --eauth --external-auth NAME",
        "-T --make-token",
        "--username NAME",
        "--password TEXT",
    ),
    *_refused(
        "sproxy's own modules need no entry in file_roots",
        "--display-file-roots",
        "--save-file-roots",
    ),
    *_refused(
        "use python -m cProfile -m sproxy --processes 1",
        "--enable-profiling",
        "--profiling-path DIR",
    ),
)

#: The long options of salt-sproxy and Salt. As there, the start of one may stand for it.
ABBREVIABLE = tuple(
    f"--{name}"
    for name in """
    args-stdin async auth batch batch-size batch-wait compound config-dir config-dump delimiter
    display-file-roots doc documentation dont-cache-grains dont-cache-pillar eauth enable-profiling
    events external-auth failhard file-root force-color force-colour grain grain-pcre hard-crash
    help hide-timeout identities-only ignore-host-keys installation-path invasive-targeting ipcidr
    list log-file log-file-level log-level make-token module-dirs no-cached-grains no-cached-pillar
    no-color no-colour no-connect no-grains no-host-keys no-parse no-pillar nodegroup out out-file
    out-file-append out-indent output output-file output-file-append output-indent password pcre
    pillar pillar-pcre pillar-root preload-targeting preview-target priv priv-passwd profiling-path
    progress quiet range return return-config return-kwargs roster roster-file saltenv saltfile
    save-file-roots show-jid state-output state-verbose states-dir static summary sync-all
    sync-executors sync-grains sync-modules sync-proxy sync-roster target-cache test-ping timeout
    use-existing-minion use-existing-proxy use-proxy username verbose version versions-report
    """.split()  # noqa: SIM905
)

#: `key=value` arguments that did something in salt-sproxy or Salt, and what does it here. One that
#: is spelt like an option, such as `batch_size=`, needs no entry.
KEYWORDS = (
    ("timeout", "For each device's deadline, use the option -t SECONDS"),
    (
        "force_reconnect inherit_napalm_device",
        "Leave it out: sproxy opens sessions as it needs them",
    ),
    (
        "driver username password passwd optional_args",
        "Connection settings belong in the roster, the pillar or the config's proxy:",
    ),
    (
        "textfsm_path textfsm_template_dict index_file platform_grain_name platform_column_name "
        "include_empty include_pat exclude_pat",
        "Give textfsm_template=FILE; or textfsm_parse=true, with the variable NET_TEXTFSM naming "
        "your folder of templates and their index",
    ),
    ("use_cached_grains", "For the job, use the option --no-cached-grains"),
    ("cache_grains", "For the job, use the option --dont-cache-grains"),
    ("with_pillar", "For the job, use the option --no-pillar"),
    ("pillarenv", "Set pillarenv in the config, or the variable SPROXY_PILLARENV"),
    (
        "omit_opts omit_grains omit_pillar omit_master omit_all",
        "To read one source, use grains.get, pillar.get or --config-dump",
    ),
    (
        "ordered with_grains preload_grains preload_pillar cache_pillar use_cached_pillar",
        "Leave it out: it is needless here",
    ),
)

#: Saltfile keys that are not spelt like their option.
_SALTFILE_KEYS = (
    ("returner", "return"),
    ("pillar_target", "pillar"),
    ("saltenv_cli", "saltenv"),
    ("module_dirs_cli", "module_dirs"),
    ("log_level_logfile", "log_file_level"),
)


def saltfile_words(path: str) -> list[str]:
    """The options that a Saltfile's `salt-sproxy:` or `sproxy:` section stands for."""
    from sproxy.config.yamlio import load_yaml, read_text

    data = load_yaml(read_text(Path(path)), path)
    section = data.get("sproxy", data.get("salt-sproxy")) if isinstance(data, dict) else None
    if not isinstance(section, dict):
        raise ConfigError(f"{path}: expected a map of options under 'salt-sproxy:' or 'sproxy:'")
    words = []
    for key, given in section.items():
        flag = "--" + dict(_SALTFILE_KEYS).get(key, str(key)).replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, (dict, list)):
                raise ConfigError(f"{path}: {key} must be a plain value, or a list of them")
            if value is not False and value is not None:
                words.append(flag if value is True else f"{flag}={value}")
    return words
