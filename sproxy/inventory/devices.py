"""The devices of a job: load and merge the rosters, resolve targets, and serve each one's data."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sproxy.config.checkouts import uses_gitfs
from sproxy.config.settings import Settings, canonical, check_keys
from sproxy.config.yamlio import load_yaml, read_text
from sproxy.core.data import deep_merge
from sproxy.core.device import Device
from sproxy.core.errors import ConfigError, UsageError, first_few
from sproxy.inventory.grain_cache import GrainCache
from sproxy.inventory.grains import UnknownGrain
from sproxy.inventory.missing import MissingSources
from sproxy.inventory.pillar import PillarFiles
from sproxy.inventory.profile import Profile
from sproxy.inventory.targeting import Compiler, Target
from sproxy.templates.rendering import search

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext
    from sproxy.inventory.top import Top

_SECTIONS = ("grains", "pillar", "proxy")
#: These rosters look through their grains for secrets themselves, and have many.
_CLEAN_GRAINS = ("ansible", "csv", "netbox", "nornir")
#: Salt settings that change what a device gets: the values that are harmless, and what we do.
_UNSUPPORTED = {
    "pillar_includes_override_sls": ((), "a file beats what it includes"),
    "pillar_source_merging_strategy": (("smart", "recurse"), "maps are merged deeply"),
    "renderer": (
        ("jinja|yaml", "yaml_jinja", "jinja|yaml|gpg"),
        "files are Jinja then YAML, or as their #! says",
    ),
    "environment": (("base",), "set saltenv"),
    "state_top": (("top.sls", "salt://top.sls"), "only top.sls is read"),
    "master_tops": ((), "only top.sls is read"),
}


def make_device(name: str, entry: Any, source: str = "") -> Device:
    """Turn an entry in the file roster's form into a Device."""
    if entry is None:
        entry = {}
    elif not isinstance(entry, dict) and not isinstance(entry, Mapping):
        raise ConfigError(f"{source}: {name} must be a map, such as '{name}: {{driver: eos}}'")
    proxy = dict(entry)
    grains, pillar, nested = sections = [proxy.pop(key, None) or {} for key in _SECTIONS]
    for key, section in zip(_SECTIONS, sections, strict=True):
        if not isinstance(section, dict) and not isinstance(section, Mapping):
            raise ConfigError(f"{source}: {name}: {key} must be a map of 'key: value' lines")
    if nested:
        where = f"{source}: {name}"
        proxy = deep_merge(canonical(nested, where), canonical(proxy, where))
    return Device(name, proxy, grains, pillar, source=source)


@dataclass(frozen=True)
class Matcher:
    """A compiled target, for device contexts."""

    inventory: Inventory
    target: Target

    def matches(self, dctx: DeviceContext) -> bool:
        """Test a device. If that takes a login, a context that cannot raises UnknownGrain."""
        return self.target.test(self.inventory.profile(dctx))


@dataclass
class Selection:
    """What a target gives with no login. Both lists are in roster order."""

    matched: list[Device] = field(default_factory=list)
    #: Devices for which the answer depends on a grain that is not cached.
    undecided: list[Device] = field(default_factory=list)
    unknown_grains: set[str] = field(default_factory=set)


class Inventory:
    """The devices of one context. Nothing is read until it is needed."""

    def __init__(self, ctx: Context, devices: Mapping[str, Any] | None = None) -> None:
        self._ctx, self._given = ctx, devices
        self._devices: dict[str, Device] | None = None
        self._loading = False
        self._grain_files: dict[str, Mapping[str, Any]] = {}
        self.compiler = Compiler(ctx.config.nodegroups, self._known_groups)
        self.grain_cache = GrainCache(ctx)
        self.missing = MissingSources(ctx)
        self.pillar_files = PillarFiles(ctx, self.compiler.compile)
        #: With no roster: gives the device of a name, if the pillar's top file knows of it.
        self.finder: Callable[[str], Device | None] | None = None
        #: The states' top file as it was last rendered, and compiled.
        self.state_top: tuple[Any, Top] | None = None

    @property
    def devices(self) -> dict[str, Device]:
        """Every device, by name, in roster order."""
        if self._devices is None:
            if self._loading:
                raise ConfigError("a roster cannot ask for the devices while it is listing them")
            self._loading = True
            try:
                self._devices = self._load()
            finally:
                self._loading = False
        return self._devices

    def _load(self) -> dict[str, Device]:
        ctx = self._ctx
        for key, (harmless, instead) in _UNSUPPORTED.items():
            if (value := ctx.config.raw.get(key)) and str(value).replace(" ", "") not in harmless:
                self.missing.note(key, f"{ctx.config.file}: {key} is not supported: {instead}")
        self._check_saltenv()
        if ctx.config.raw.get("gitfs_remotes") and not uses_gitfs(ctx.config.raw):
            ctx.notice("gitfs_remotes is not read, as fileserver_backend does not list gitfs")
        roots = sum(ctx.config.pillar_envs.values(), ())
        if roots and ctx.config.names_pillar_roots and not any(map(os.path.isdir, roots)):
            self.missing.note("pillar_roots", f"pillar_roots: there is no folder {roots[0]}")
        # Their faults are the job's, and not each device's.
        self.pillar_files.external, self.pillar_files.encrypted  # noqa: B018
        if self._given is not None:
            given = self._given.items()
            listed = (make_device(str(name), entry, "devices") for name, entry in given)
            return self._index(listed, True)
        devices: dict[str, Device] = {}
        for roster in ctx.config.roster:
            found = self._index(ctx.loader.roster(roster)(ctx), roster not in _CLEAN_GRAINS)
            for name, device in found.items():
                devices[name] = _merged(devices[name], device) if name in devices else device
        return devices

    def _check_saltenv(self) -> None:
        """One set of roots serves any environment, so a mistyped one would pass unseen."""
        config, env = self._ctx.config, self._ctx.config.saltenv
        if env in ("base", config.pillarenv) or config.has_environments or config.git.files:
            return
        top = search("top.sls", config.file_roots)
        if not (top and env in self._ctx.templates.text(top)):
            why = f"saltenv {env!r} is in neither file_roots nor top.sls, so it has base's files"
            self.missing.note("saltenv", why)

    def _index(self, listed: Iterable[Device], scan_grains: bool) -> dict[str, Device]:
        devices: dict[str, Device] = {}
        checked: set[str] = set()
        secrets = self._ctx.secrets
        for device in listed:
            name = device.name
            if name in devices:
                first, second = devices[name].source or "the roster", device.source or "the roster"
                raise ConfigError(f"{second}: {name!r} is already in {first}; rename one")
            if not name.strip() or not name.isprintable():
                raise ConfigError(f"{device.source}: {name!r} cannot be a device's name")
            if not checked.issuperset(device.proxy):
                check_keys(device.proxy, f"{device.source}: {name}")
                checked.update(device.proxy)
            secrets.add_from(device.proxy)
            if scan_grains and device.grains:
                secrets.add_from(device.grains)
            if device.pillar or device.inferred:
                secrets.add_from([device.pillar, device.inferred])
            devices[name] = device
        return devices

    @cached_property
    def _groups(self) -> frozenset[str]:
        return frozenset(group for device in self.devices.values() for group in device.groups)

    def _known_groups(self) -> frozenset[str]:
        # A roster that is built from pillar compiles the top file before there are any groups.
        return frozenset() if self._loading else self._groups

    def matcher(self, target: Any, tgt_type: str = "glob", delimiter: str = ":") -> Matcher:
        """Compile a target, or raise a UsageError that points at its fault."""
        self.devices  # noqa: B018 - nodegroups may come from the rosters
        compiled = self.compiler.compile(target, tgt_type, delimiter)
        self.admit(sorted(compiled.names or ()))
        return Matcher(self, compiled)

    def admit(self, names: Iterable[str]) -> None:
        """Add the devices that a top file names only when asked, as `{{ opts.id }}:` does.

        Never for the server's jobs: their targets come from others, and may become addresses.
        """
        devices = self.devices
        if self.finder and self._ctx.confine is None and self._ctx.publish is None:
            found = (self.finder(name) for name in names if name not in devices)
            devices.update(self._index(filter(None, found), True))

    def partition(self, target: Any, tgt_type: str = "glob", delimiter: str = ":") -> Selection:
        """Sort the devices by what static and cached grains say. Never connects."""
        compiled, devices = self.matcher(target, tgt_type, delimiter).target, self.devices
        if compiled.names is not None:
            matched = [device for name, device in devices.items() if name in compiled.names]
            return Selection(matched)
        selection = Selection()
        for device in devices.values():
            try:
                if compiled.test(self.profile(self._ctx.for_device(device))):
                    selection.matched.append(device)
            except UnknownGrain as exc:
                selection.undecided.append(device)
                selection.unknown_grains.add(exc.grain)
            except UsageError as exc:  # from a function that a pillar file calls
                raise ConfigError(f"the pillar of {device.name}: {exc}") from None
        return selection

    def select(self, target: Any, tgt_type: str = "glob", delimiter: str = ":") -> list[Device]:
        """Give the devices that surely match, with a notice about those that take a login."""
        selection = self.partition(target, tgt_type, delimiter)
        if selection.undecided:
            names = [device.name for device in selection.undecided]
            grains = ", ".join(map(repr, sorted(selection.unknown_grains)))
            self._ctx.notice(
                f"left out {len(names)} of {len(self.devices)} devices ({first_few(names)}), as "
                f"the grain {grains} is not cached for them; "
                "--invasive-targeting logs in to find out"
            )
        return selection.matched

    def profile(self, dctx: DeviceContext) -> Profile:
        """A device context's data. It is kept on the context, and so goes away with it."""
        owner, profile = vars(dctx).get("_profile", (None, None))
        if owner is not dctx:
            profile = Profile(self, dctx)
            vars(dctx)["_profile"] = (dctx, profile)
        assert isinstance(profile, Profile)
        return profile

    def stage(self, profile: Profile) -> DeviceContext:
        """An offline context whose grains, pillar and settings come from `profile`."""
        dctx = self._ctx.for_device(profile.device)
        vars(dctx)["_profile"] = (dctx, profile)
        return dctx

    def grains(self, dctx: DeviceContext) -> Mapping[str, Any]:
        return self.profile(dctx).grains

    def pillar(self, dctx: DeviceContext) -> Mapping[str, Any]:
        return self.profile(dctx).pillar

    def settings(self, dctx: DeviceContext) -> Settings:
        return self.profile(dctx).settings()

    @cached_property
    def _proxy_folders(self) -> frozenset[str]:
        folder = self._ctx.config.folder
        try:
            return frozenset(os.listdir(folder / "proxy.d") if folder else ())
        except (FileNotFoundError, NotADirectoryError):
            return frozenset()
        except OSError as exc:
            raise ConfigError(f"{exc.filename}: cannot be read: {exc.strerror}") from None

    def static_grains(self, device: Device) -> list[Mapping[str, Any]]:
        """The grains of the config, `proxy.d/<name>/grains` and the roster, in that order."""
        config, name = self._ctx.config, device.name
        if config.folder is None or name not in self._proxy_folders:
            return [config.grains, device.grains]
        if name not in self._grain_files:
            path = config.folder / "proxy.d" / name / "grains"
            grains = (load_yaml(read_text(path), str(path)) if path.is_file() else None) or {}
            if not isinstance(grains, dict):
                raise ConfigError(f"{path}: must be a map of 'key: value' lines")
            self._ctx.secrets.add_from(grains)
            self._grain_files[name] = grains
        return [config.grains, self._grain_files[name], device.grains]


def _merged(earlier: Device, later: Device) -> Device:
    """One device that two rosters list. The later roster wins, key by key."""
    proxies = (canonical(d.proxy, f"{d.source}: {d.name}") for d in (earlier, later))
    proxy = deep_merge(*proxies)
    usable = {*later.proxy, *later.inferred} & {"driver", "os", "device_type", "proxytype"}
    rival = later.inferred.keys() & {"driver", "device_type"}  # two platforms' settings do not mix
    kept = {key: value for key, value in earlier.inferred.items() if key == "host" or not rival}
    return replace(
        later,
        proxy=proxy,
        grains=deep_merge(earlier.grains, later.grains),
        pillar=deep_merge(earlier.pillar, later.pillar),
        groups=tuple(dict.fromkeys(earlier.groups + later.groups)),
        source=f"{earlier.source} and {later.source}",
        problem=later.problem or ("" if usable else earlier.problem),
        inferred=deep_merge(kept, later.inferred),
        platform=later.platform or earlier.platform,
    )
