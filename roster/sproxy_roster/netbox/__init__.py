"""Devices from NetBox. Each one's record is its `netbox` grain."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.config.secrets import is_secret_key
from sproxy.config.settings import check_keys
from sproxy.core.data import MISSING, child, lookup
from sproxy.core.device import Device
from sproxy.core.errors import ConfigError
from sproxy.inventory.netbox import filters, server
from sproxy_roster._grains import split_secrets
from sproxy_roster._options import read_options
from sproxy_roster._platforms import Platforms
from sproxy_roster.netbox.cache import Cache

if TYPE_CHECKING:
    from sproxy.context import Context

_LINKS = ("url", "display_url")
_CONTEXTS = ("config_context", "local_context_data")
_USERS_DATA = (*_CONTEXTS, "custom_fields")
#: The filters that salt-sproxy lets a target use as a path, as in `-G netbox:site:ams1`.
_BY_SLUG = ("site", "role", "device_role", "platform", "tenant", "location", "status")


@dataclass(frozen=True)
class Options:
    """The keys under `netbox:`."""

    url: str = ""
    token: str | None = field(default=None, repr=False)
    filters: Mapping[str, Any] = field(default_factory=dict)
    #: For a connection setting, where a record has it: `port: custom_fields:ssh_port`.
    settings: Mapping[str, Any] = field(default_factory=dict)
    ssl_verify: Any = True
    timeout: float = 60
    page_size: int = 250
    cache_ttl: float = 0
    #: salt-sproxy's key for NetBox's secret store, which its roster never reads either.
    keyfile: Any = None


def devices(ctx: Context) -> Iterator[Device]:
    options = read_options(Options, ctx.config.netbox, "netbox")
    check_keys(options.settings, "netbox: settings")
    url = server.base_url(ctx, options.url)
    if not options.timeout:
        raise ConfigError("netbox: timeout must be more than 0")
    records = _records(ctx, options, url)
    _check_paths(ctx, options.settings, records)
    platforms = Platforms(ctx)
    return (
        _device(platforms, options, name, record, f"{url}/dcim/devices/{record['id']}/")
        for name, record in _named(ctx, records)
    )


def _check_paths(ctx: Context, settings: Mapping[str, Any], records: list[Any]) -> None:
    """With a mistyped path, every device would be dialled at its default address or port."""
    for key, path in settings.items():
        steps = str(path).split(":")
        if records and not any(_may_hold(record, steps) for record in records):
            fault = f"netbox: settings: {key}: no device's record has this path"
            if steps[0] not in _CONTEXTS or steps[0] not in records[0]:
                raise ConfigError(f"{fault}; write one such as custom_fields:ssh_port")
            ctx.notice(fault)  # a context has only the keys that apply to its device


def _may_hold(data: Any, steps: list[str]) -> bool:
    """Tell whether a path leads to a value, or to a field that is left empty."""
    for step in steps:
        if data in (None, []):
            return True
        if (data := child(data, step)) is MISSING:
            return False
    return True


def _records(ctx: Context, options: Options, url: str) -> list[Any]:
    token = server.plain_token(ctx, options.token)
    query = filters.as_query({k: v for k, v in options.filters.items() if k != "limit"})
    cache, ttl = Cache(ctx.config.cachedir, [url, token, query]), options.cache_ttl
    if ttl and (key := next(filter(is_secret_key, options.settings), None)):
        ctx.notice(f"NetBox's answer is not cached, because netbox: settings reads a {key} from it")
        ttl = 0
    if ttl and (cached := cache.read(ttl)) is not None:
        return cached
    records = _fetch(ctx, options, url, token, query)
    secret = split_secrets(dict(enumerate(records)))[1]
    ctx.secrets.add_from(secret, secret=True)
    if ttl and secret:
        index, found = next(iter(secret.items()))
        ctx.notice(
            f"NetBox's answer is not cached, because {records[index].get('name')} has a secret "
            f"in {next(iter(found))}; the filter 'exclude: config_context' leaves contexts out"
        )
    elif ttl:
        try:
            cache.write(records)
        except OSError as exc:
            ctx.notice(f"{cache.path}: NetBox's answer cannot be cached: {exc.strerror}")
    return records


def _fetch(
    ctx: Context, options: Options, url: str, token: str | None, query: filters.Filters
) -> list[Any]:
    try:
        with closing(
            server.connect(ctx, url, token, options.timeout, options.ssl_verify)
        ) as netbox:
            filters.check(netbox, query)
            records = netbox.records(filters.DEVICES, query, options.page_size)
            # The releases that have no `role` keep a NAPALM driver in the platform's own record.
            if old := [r["platform"] for r in records if r.get("platform") and "role" not in r]:
                try:
                    full = {
                        p["id"]: p for p in netbox.records("dcim/platforms", {}, options.page_size)
                    }
                except ConfigError as exc:
                    ctx.notice(f"the platforms' NAPALM drivers are unknown: {exc}")
                else:
                    for platform in old:
                        platform.update(full.get(platform.get("id"), {}))
    except ConfigError as exc:
        raise ConfigError(ctx.secrets.mask(str(exc))) from None
    _drop_links(records)
    return records


def _drop_links(records: list[Any]) -> None:
    """Links are a third of a record. The users' own data is left as it is."""
    for record in records:
        if isinstance(record, dict):
            for key in _LINKS:
                record.pop(key, None)
            for key, value in record.items():
                if isinstance(value, dict | list) and key not in _USERS_DATA:
                    _drop_links(value if isinstance(value, list) else [value])


def _name(record: Any) -> str:
    """A device with no name goes by its address."""
    return str(record.get("name") or (lookup(record, "primary_ip:address") or "").partition("/")[0])


def _named(ctx: Context, records: list[Any]) -> Iterator[tuple[str, Any]]:
    """Give each record an id of its own. NetBox lets a name be null, or repeat across sites."""
    if nameless := [str(record["id"]) for record in records if not _name(record)]:
        ids = ", ".join(nameless[:10]) + (", ..." if len(nameless) > 10 else "")
        ctx.notice(f"skipped {len(nameless)} NetBox device(s) with no name or address: id {ids}")
    by_name: dict[str, list[Any]] = {}
    for record in records:
        if name := _name(record):
            by_name.setdefault(name, []).append(record)
    for name, namesakes in by_name.items():
        if len(namesakes) == 1:
            yield name, namesakes[0]
            continue
        sites = [f"{name}@{lookup(record, 'site:slug', '')}" for record in namesakes]
        repeats = Counter(sites)
        names = [
            site if repeats[site] == 1 and site not in by_name else f"{site}-{record['id']}"
            for site, record in zip(sites, namesakes, strict=True)
        ]
        ctx.notice(f"NetBox has {len(names)} devices named {name}; they are {', '.join(names)}")
        yield from zip(names, namesakes, strict=True)


def _device(platforms: Platforms, options: Options, name: str, record: Any, source: str) -> Device:
    stated = {key: lookup(record, path) for key, path in options.settings.items()}
    stated = {key: value for key, value in stated.items() if value not in (None, "")}
    platform = record.get("platform") or {}
    slug = platform.get("slug") or ""
    inferred = platforms.mapped(slug)
    if not inferred and platform.get("napalm_driver"):
        inferred = {"driver": platform["napalm_driver"]}
        inferred["optional_args"] = platform.get("napalm_args") or {}
    inferred = inferred or platforms.settings(slug) or platforms.settings(platform.get("name", ""))
    problem = ""
    if "host" in stated:
        stated["host"] = str(stated["host"]).partition("/")[0]
    elif address := lookup(record, "primary_ip:address"):
        inferred["host"] = address.partition("/")[0]
    elif name != record["name"]:
        problem = f"{source}: shares its name with another device, so it needs a primary IP"
    grains = {"netbox": _grain(record)}
    return Device(name, stated, grains, {}, (), source, problem, inferred, slug)


def _grain(record: dict[str, Any]) -> dict[str, Any]:
    role = record.get("role") or record.get("device_role")
    grain = {**record, "role": role, "device_role": role}
    for key in _BY_SLUG:
        item = grain.get(key)
        if isinstance(item, dict) and (slug := item.get("slug") or item.get("value")):
            grain[key] = {str(slug): True, **item}
    tags = record.get("tags") or ()
    grain["tag"] = [tag["slug"] if isinstance(tag, dict) else tag for tag in tags]
    grain["manufacturer"] = lookup(record, "device_type:manufacturer:slug")
    return grain
