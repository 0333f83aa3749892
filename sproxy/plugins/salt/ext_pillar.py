"""The `ext_pillar` of a Salt master file: modules in `_pillar`, git, NetBox, and HTTP."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from sproxy.config.schema import read_section
from sproxy.core.errors import ConfigError, SproxyError
from sproxy.inventory.grains import UnknownGrain
from sproxy.inventory.pillar import PillarFiles
from sproxy.plugins.importer import explain
from sproxy.templates.filters import plain

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext

#: Gives a device's layer of pillar, which must not be changed.
Source = Callable[["DeviceContext"], Mapping[str, Any]]


def sources(ctx: Context) -> list[Source | PillarFiles]:
    """The entries that can be used. Any other is noted as missing."""
    written, place = ctx.config.raw["ext_pillar"], f"{ctx.config.file}: ext_pillar"
    if not isinstance(written, list) or not all(isinstance(item, dict) for item in written):
        raise ConfigError(f"{place} must be a list, as in '- http_json: {{url: ...}}'")
    found: list[Source | PillarFiles] = []
    git_entries = itertools.count()
    for name, options in (pair for item in written for pair in item.items()):
        where = f"{place} {name}"
        get: Callable[..., Any] | None = None
        if function := ctx.loader.hook(str(name), "ext_pillar", "pillar"):
            get = partial(_from_module, function.func, options)
        elif name in ctx.loader.names("pillar"):
            raise ConfigError(f"{where}: its file must define ext_pillar(minion_id, pillar)")
        elif name == "git":
            found += _repositories(ctx, next(git_entries))
            continue
        elif name == "netbox":
            from sproxy.inventory.netbox.pillar import NetBoxPillar

            get = NetBoxPillar(ctx, options, where).fetch
        elif name in ("http_json", "http_yaml"):
            options = {"url": options} if isinstance(options, str) else options
            get = partial(_Http(name).fetch, read_section(_Request, options, where))
        if get:
            found.append(partial(_layer, get, f"ext_pillar {name}"))
        else:
            ctx.inventory.missing.note(
                str(name),
                f"{ctx.config.file}: {name}: this ext_pillar is not supported, and adds nothing; "
                "there are git, netbox, http_json, http_yaml and your own in _pillar",
            )
    return found


def _repositories(ctx: Context, entry: int) -> list[PillarFiles]:
    """Each is a pillar of its own, which may use the files of others in its environment."""
    checkouts = [checkout for checkout in ctx.config.git.pillar if checkout.entry == entry]
    lending = checkouts if ctx.config.raw.get("git_pillar_includes", True) else []
    pillars = []
    for own in checkouts:
        roots = dict.fromkeys(each.folder for each in (own, *lending) if each.env == own.env)
        pillars.append(PillarFiles(ctx, ctx.inventory.compiler.compile, {own.env: tuple(roots)}))
    return pillars


def _layer(get: Callable[..., Any], where: str, ctx: DeviceContext) -> Mapping[str, Any]:
    try:
        data = get(ctx)
    except UnknownGrain:
        raise
    except (Exception, SystemExit) as exc:
        cause = f"{where}: {exc}" if isinstance(exc, SproxyError) else explain(exc, where)
        raise ConfigError(ctx.secrets.mask(cause)) from None
    if data and not isinstance(data, Mapping):
        raise ConfigError(f"{where} gave a {type(data).__name__}; it must give a map")
    return data or {}


def _from_module(func: Callable[..., Any], written: Any, ctx: DeviceContext) -> Any:
    given = ctx.secrets.resolve(written)
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    if isinstance(given, dict):
        kwargs = given
    elif isinstance(given, list):
        args = given
    else:
        args = [given]
    data = plain(func(ctx, ctx.name, plain(ctx.pillar), *args, **kwargs))
    ctx.secrets.add_from(data)
    return data


@dataclass(frozen=True)
class _Request:
    """The keys under `http_json` and `http_yaml`."""

    url: str = ""
    header_dict: Mapping[str, Any] = field(default_factory=dict, repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    namespace: str | None = None


class _Http:
    """Each URL is asked once in a process, however many devices share it."""

    def __init__(self, name: str) -> None:
        self._language = name.removeprefix("http_")
        self._locks: dict[str, threading.Lock] = {}
        self._replies: dict[str, dict[str, Any]] = {}

    def fetch(self, request: _Request, ctx: DeviceContext) -> Any:
        from sproxy.plugins.salt.http import query

        resolve = ctx.secrets.resolve
        url = str(resolve(request.url)).replace("%s", quote(ctx.name, safe=""))
        with self._locks.setdefault(url, threading.Lock()):
            if url not in self._replies:
                self._replies[url] = query(
                    url,
                    header_dict=resolve(request.header_dict),
                    username=resolve(request.username, secret=False),
                    password=resolve(request.password),
                    decode=True,
                    decode_type=self._language,
                    timeout=ctx.config.timeout,
                )
                ctx.secrets.add_from(self._replies[url].get("dict"))
        reply = self._replies[url]
        if "error" in reply:
            raise ConfigError(reply["error"])
        return {request.namespace: reply["dict"]} if request.namespace else reply["dict"]
