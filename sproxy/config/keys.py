"""The settings of a run, from flags, SPROXY_* variables and the config folder."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from sproxy.config.checkouts import Checkouts, file_backends, git_pillar_entries, uses_gitfs
from sproxy.config.folder import Written, find_folder, home_folder, read_folder
from sproxy.config.schema import annotations_of, convert
from sproxy.config.settings import canonical, check_keys
from sproxy.config.yamlio import scalar
from sproxy.core.data import deep_merge
from sproxy.core.errors import ConfigError, SproxyError, UsageError, suggest

_INTERNAL = {"internal": True}
_SALT_ROOTS = {"file_roots": Path("/srv/salt"), "pillar_roots": Path("/srv/pillar")}
_ABOVE_ZERO = ("timeout", "concurrency", "login_rate", "canary")
#: A reference in one of these is resolved where it is used, so that its value can be masked.
_RESOLVED_LATER = (
    "proxy", "grains", "pillar", "netbox", "vault", "celery", "api", "beacons", "reactor",
    "platform_map",
)  # fmt: skip
SDB_DRIVERS = ("env", "file", "yaml", "vault")


@dataclass(frozen=True)
class Config:
    """Each field, down to the internal ones, is a key of sproxy.yaml, checked by its type."""

    roster: tuple[str, ...] = ("file",)
    roster_file: Path = Path("roster")
    roster_files: Mapping[str, Any] = field(default_factory=dict)
    roster_sheet: str | None = None
    roster_pillar: Mapping[str, Any] = field(default_factory=dict)
    platform_map: Mapping[str, Any] = field(default_factory=dict, repr=False)
    netbox: Mapping[str, Any] = field(default_factory=dict, repr=False)
    pillar_roots: tuple[Path, ...] = ()
    file_roots: tuple[Path, ...] = ()
    saltenv: str = "base"
    pillarenv: str | None = None
    module_dirs: tuple[Path, ...] = ()
    cachedir: Path = Path()
    proxy: Mapping[str, Any] = field(default_factory=dict, repr=False)
    grains: Mapping[str, Any] = field(default_factory=dict, repr=False)
    pillar: Mapping[str, Any] = field(default_factory=dict, repr=False)
    nodegroups: Mapping[str, Any] = field(default_factory=dict)
    vault: Mapping[str, Any] = field(default_factory=dict, repr=False)
    gpg_keydir: Path | None = None
    timeout: float = 60
    batch_size: str | None = None
    batch_wait: float = 0
    concurrency: int | None = None
    processes: int | None = None
    failhard: bool = False
    canary: int | None = None
    max_failures: str | None = None
    one_at_a_time_by: str | None = None
    test: bool = False
    #: For changes that are not given `save=`. None saves, but never other people's work.
    save: bool | None = None
    no_connect: bool = False
    invasive_targeting: bool = False
    preload_targeting: bool = False
    skip_missing: bool = False
    unused_sources: tuple[str, ...] = ()
    use_cached_grains: bool = True
    cache_grains: bool = True
    grains_cache_ttl: float = 86400
    runner: str = "local"
    nornir_runner: Mapping[str, Any] = field(default_factory=dict)
    celery: Mapping[str, Any] = field(default_factory=dict, repr=False)
    output: str | None = None
    host_key_policy: Literal["accept-new", "strict", "ignore"] = "accept-new"
    known_hosts: Path | None = None
    known_certificates: Path | None = None
    login_user: str | None = None
    login_rate: float | None = None
    max_auth_failures: int = 3
    connect_retries: int = 0
    session_log: Path | None = None
    show_secrets: bool = False
    states_dirs: tuple[Path, ...] = ()
    state_aggregate: tuple[str, ...] | bool = False
    state_output: Literal[
        "full", "terse", "mixed", "changes", "filter",
        "full_id", "terse_id", "mixed_id", "changes_id", "filter_id",
    ] = "full"  # fmt: skip
    state_verbose: bool = True
    server: Mapping[str, Any] = field(default_factory=dict)
    api: Mapping[str, Any] = field(default_factory=dict, repr=False)
    #: These two have many shapes, and are checked by the server and `sproxyctl check`.
    beacons: Any = field(default=None, repr=False)
    reactor: Any = field(default=None, repr=False)
    job_history: bool = True
    job_history_days: float = 30
    job_history_mb: float = 200

    #: The config folder and its main file, where there are any.
    folder: Path | None = field(default=None, metadata=_INTERNAL)
    file: Path | None = field(default=None, metadata=_INTERNAL)
    #: Everything as written, Salt's own keys too, with the effective values on top.
    raw: Mapping[str, Any] = field(default_factory=dict, repr=False, metadata=_INTERNAL)
    #: The roots of each pillar environment that applies: all of them, unless `pillarenv` is set.
    pillar_envs: Mapping[str, tuple[Path, ...]] = field(default_factory=dict, metadata=_INTERNAL)
    #: With `--lab`, the only settings that each device may use, or why it has none.
    stand_ins: Mapping[str, Any] | None = field(default=None, repr=False, metadata=_INTERNAL)
    #: The commits that a job reads, once `build_context` has fetched them.
    checkouts: Checkouts | None = field(default=None, repr=False, metadata=_INTERNAL)
    _written: Written = field(default_factory=Written, repr=False, metadata=_INTERNAL)
    _given: Mapping[str, Any] = field(default_factory=dict, repr=False, metadata=_INTERNAL)

    @property
    def names_no_roster(self) -> bool:
        """Whether these are Salt's files, and neither they nor the caller choose a roster."""
        chosen = {*self._written.values, *self._given} & {"roster", "roster_file", "roster_files"}
        return self._written.salt and not chosen

    @property
    def names_pillar_roots(self) -> bool:
        """Whether `pillar_roots` was set, and is not the default."""
        return "pillar_roots" in self._written.values or "pillar_roots" in self._given

    @property
    def names_timeout(self) -> bool:
        """Whether `timeout` was set, and is not the default."""
        return "timeout" in self._written.values or "timeout" in self._given

    @property
    def given_login(self) -> dict[str, Any]:
        """The password and the key that the caller gave, as with --ask-pass and --priv."""
        given = self._given.get("proxy") or {}
        return {key: given[key] for key in ("password", "key_file", "passphrase") if key in given}

    @property
    def has_environments(self) -> bool:
        """Whether `file_roots` is a map, and so lets `saltenv` choose among roots."""
        return isinstance(self._written.data.get("file_roots"), Mapping)

    @property
    def git(self) -> Checkouts:
        return self.checkouts or Checkouts()

    @property
    def needs_checkouts(self) -> bool:
        uses_git = uses_gitfs(self.raw) or git_pillar_entries(self.raw)
        return self.checkouts is None and bool(uses_git)

    def names_env(self, key: str) -> bool:
        """Whether `file_roots` or `pillar_roots` has the job's environment by name."""
        env = self.saltenv if key == "file_roots" else self.pillarenv
        return env in self._written.values.get(key, ())

    def with_checkouts(self, checkouts: Checkouts) -> Config:
        """Give a copy that reads these commits, as will all its own copies."""
        return _build(self._written, {**self._given, "checkouts": checkouts})

    def replace(self, **settings: Any) -> Config:
        """Give a copy with these settings on top. A setting that is None is left as it was."""
        if not settings:
            return self
        given = _overlay(self._given, _flags(settings, self.folder))
        if any(given.get(key) != self._given.get(key) for key in ("saltenv", "pillarenv")):
            given.pop("checkouts", None)  # another environment is another branch
        return _build(self._written, given)

    def with_stand_ins(self, stand_ins: Mapping[str, Any] | None) -> Config:
        """Give a copy that reaches only these simulated devices, as will all its own copies."""
        return _build(self._written, {**self._given, "stand_ins": stand_ins})


KEYS = tuple(item.name for item in fields(Config) if not item.metadata)


def load_config(
    config_dir: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    search: bool = True,
    environ: Mapping[str, str] = os.environ,
) -> Config:
    """Load the config. Without `search`, only a folder that is named outright is read."""
    folder = find_folder(config_dir, environ) if search or config_dir is not None else None
    written = read_folder(folder) if folder else Written()
    state = home_folder(environ, "XDG_STATE_HOME", ".local/state") / "sproxy"
    given: dict[str, Any] = {}
    for key in KEYS:
        name = f"SPROXY_{key.upper()}"
        if text := environ.get(name):
            value = text.split(os.pathsep) if key.endswith(("_roots", "_dirs")) else text
            given[key] = _convert(key, value, name, _from_here(folder), ConfigError)
    given = _overlay(given, _flags(settings or {}, folder))
    _resolve_references(written, given)
    written.values = _from_files(written, {"cachedir": state})
    return _build(written, given)


def _resolve_references(written: Written, given: Mapping[str, Any]) -> None:
    """Replace sdb:// in the files' settings. One that a flag or variable overrides is dropped."""
    ours = (key for key in written.data if key in KEYS or key.endswith("_dirs"))
    keys = [k for k in ours if k not in _RESOLVED_LATER and "sdb://" in str(written.data[k])]
    if not keys:
        return
    from sproxy.config.secrets import Secrets

    data, folder = written.data, written.folder
    vault = data["vault"] if isinstance(data.get("vault"), dict) else {}
    stores = Secrets(Config(folder=folder, raw=data, vault=vault))
    for key in keys:
        if key in given and not isinstance(data[key], dict):
            del data[key]
            continue
        try:
            data[key] = stores.resolve(data[key], secret=False)
        except ConfigError as exc:
            raise ConfigError(stores.hide(f"{written.places[key]}: {key}: {exc}")) from None


def _from_files(written: Written, values: dict[str, Any]) -> dict[str, Any]:
    def locate(text: str) -> Path:
        return (written.folder or Path()) / os.path.expanduser(text)

    for key, value in written.data.items():
        where = f"{written.places[key]}: {key}"
        if key in KEYS:
            if value is not None:
                values[key] = _convert(key, value, where, locate, ConfigError)
        elif not written.salt and not (
            isinstance(value, dict) and value.get("driver") in SDB_DRIVERS
        ):
            raise ConfigError(f"{written.places[key]}: unknown key {key!r}{suggest(key, KEYS)}")
    if written.salt and written.data.get("cachedir") is not None:
        values["cachedir"] /= "sproxy"  # the folder is Salt's, whose own `jobs/` it cleans out
    return values


def _flags(settings: Mapping[str, Any], folder: Path | None) -> dict[str, Any]:
    for key in settings:
        if key not in KEYS:
            raise UsageError(f"unknown setting {key!r}{suggest(key, KEYS)}")
    return {
        key: _convert(key, value, key, _from_here(folder), UsageError)
        for key, value in settings.items()
        if value is not None
    }


def _from_here(folder: Path | None) -> Callable[[str], Path]:
    """A path in a flag or variable starts here, unless it exists only in the config folder."""

    def locate(text: str) -> Path:
        path = Path(os.path.expanduser(text))
        if folder and not os.path.exists(path) and os.path.exists(folder / path):
            return folder / path
        return path.absolute()

    return locate


def _convert(
    key: str, value: Any, where: str, locate: Callable[[str], Path], error: type[SproxyError]
) -> Any:
    kind = annotations_of(Config)[key]
    try:
        if key in _SALT_ROOTS:  # kept as {environment: roots}; "__env__" serves any environment
            envs = value if isinstance(value, Mapping) else {"__env__": value}
            return {str(env): convert(roots or [], kind, locate) for env, roots in envs.items()}
        if key == "nodegroups" and isinstance(value, list):  # Salt allows a list of maps
            value = deep_merge(*(convert(item, kind) for item in value))
        value = str(value).lower() if key == "state_output" else value
        if key == "state_aggregate" and isinstance(switch := scalar(str(value)), bool):
            return switch
        value = convert(value, kind, locate)
        if key in _ABOVE_ZERO and not value:
            raise ValueError("must be more than 0")
        if key == "roster" and not value:
            raise ValueError("must name a roster, such as 'file'")
        if key in ("batch_size", "max_failures") and not _is_batch(value):
            raise ValueError("must be a count such as 10, or a share such as 25%")
    except ValueError as exc:
        raise error(f"{where} {exc}") from None
    if key == "proxy":
        check_keys(value, where)
        return canonical(value, where)
    return value


def _is_batch(text: str) -> bool:
    share = re.fullmatch(r"([0-9]+(\.[0-9]+)?)%", text)
    return 0 < float(share[1]) <= 100 if share else bool(re.fullmatch("0*[1-9][0-9]{0,8}", text))


def _overlay(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**lower, **upper}
    for key in lower.keys() & upper.keys() - _SALT_ROOTS.keys():
        if isinstance(upper[key], Mapping):
            merged[key] = deep_merge(lower[key], upper[key])
    return merged


def _build(written: Written, given: Mapping[str, Any]) -> Config:
    values = _overlay(written.values, given)
    if values.get("stand_ins") is not None and values.get("runner") != "nornir":
        values["runner"] = "local"  # workers elsewhere would reach the real devices
    folder, saltenv, pillarenv = written.folder, values.get("saltenv"), values.get("pillarenv")
    if not pillarenv and written.data.get("pillarenv_from_saltenv"):
        pillarenv = values["pillarenv"] = saltenv or "base"
    values.setdefault("roster_file", (folder or Path.cwd()) / "roster")
    envs = {}
    for key, salt_root in _SALT_ROOTS.items():
        default = []
        if folder:
            default.append(folder / "pillar" if key == "pillar_roots" else folder)
        if written.salt:
            default.append(salt_root)
        envs[key] = values.get(key) or {"__env__": default}
    if folder and os.path.isdir(folder / "gpgkeys"):
        values.setdefault("gpg_keydir", folder / "gpgkeys")
    git = values.get("checkouts") or Checkouts()
    if uses_gitfs(written.data):  # the environment may be only a branch
        backends = {
            "roots": _roots({"__env__": (), **envs["file_roots"]}, saltenv, "saltenv"),
            "gitfs": tuple(checkout.folder for checkout in git.files),
        }
        order = file_backends(written.data)
        values["file_roots"] = tuple(root for name in order for root in backends.get(name, ()))
    else:
        values["file_roots"] = _roots(envs["file_roots"], saltenv, "saltenv")
    if pillarenv and git_pillar_entries(written.data):
        envs["pillar_roots"] = {"__env__": (), **envs["pillar_roots"]}
    names = (
        [pillarenv] if pillarenv else sorted(envs["pillar_roots"], key=lambda env: env != "base")
    )
    pillar_envs = {
        "base" if name == "__env__" else name: _roots(envs["pillar_roots"], name, "pillarenv")
        for name in names
    }
    values["pillar_roots"] = tuple(
        dict.fromkeys([*sum(pillar_envs.values(), ()), *(each.folder for each in git.pillar)])
    )
    raw = dict(written.data)
    config = Config(
        **values,
        folder=folder,
        file=written.file,
        raw=raw,
        pillar_envs=pillar_envs,
        _written=written,
        _given=given,
    )
    raw.update((key, _plain(getattr(config, key))) for key in KEYS)
    return config


def _roots(envs: Mapping[str, Any], env: str | None, key: str) -> tuple[Path, ...]:
    roots = envs.get(env or "base", envs.get("__env__"))
    if roots is None and env not in (None, "base"):
        raise ConfigError(f"{key} {env!r} has no roots; the environments are {', '.join(envs)}")
    found: list[Path] = []
    for root in roots or ():
        found += map(Path, sorted(glob.glob(str(root)))) if "*" in str(root) else [root]
    return tuple(found)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return deep_merge(value)
    return str(value) if isinstance(value, Path) else value
