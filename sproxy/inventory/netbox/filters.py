"""Refuse a filter that NetBox would ignore, and so answer with every device.

The server itself is asked, by counting: a filter that it applies changes the count, or draws an
error, for some value. Unlike the OpenAPI schema, which is megabytes long and may be switched off,
that covers custom fields, lookups and plugins on every release.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError, suggest

if TYPE_CHECKING:
    from sproxy.inventory.netbox.api import NetBox

#: Every release has these filters, so they cost no request.
_CERTAIN = frozenset(
    [
        "id",
        "name",
        "q",
        "site",
        "site_id",
        "region",
        "role",
        "role_id",
        "status",
        "tag",
        "tenant",
        "platform",
        "manufacturer",
        "model",
        "rack_id",
        "serial",
    ]
)
_OTHERS = ["location", "site_group", "tenant_group", "device_type", "has_primary_ip", "asset_tag"]
#: These shape the reply and select nothing.
_SHAPING = frozenset({"exclude", "omit", "ordering"})
_UNUSABLE = ("brief", "fields", "offset", "start")
_NEGATIONS = ("n", "nic", "nie", "nisw", "niew")
_NONSENSE = "sproxy-no-such-value"

DEVICES = "dcim/devices"
Filters = dict[str, list[str]]


def as_query(written: Mapping[str, Any]) -> Filters:
    """Give each filter's values as NetBox reads them."""
    filters = {}
    for key, value in written.items():
        values = value if isinstance(value, list | tuple) else [value]
        if key in _UNUSABLE:
            raise ConfigError(f"netbox: filters: {key} would cut the list short; remove it")
        if not values or any(
            item is None or isinstance(item, dict | list) or not str(item).strip()
            for item in values
        ):
            raise ConfigError(
                f"netbox: filters: {key} needs a value or a list of them, or NetBox would "
                "return every device; for 'has none', write \"null\" in quotes"
            )
        filters[str(key)] = [str(v).lower() if isinstance(v, bool) else str(v) for v in values]
    return filters


def check(netbox: NetBox, filters: Filters, kind: str = DEVICES) -> None:
    certain = _CERTAIN if kind == DEVICES else {"id"}
    count = partial(netbox.count, kind)
    doubtful = [key for key in filters if key not in certain | _SHAPING]
    if not doubtful:
        return
    total = count({})
    for _ in range(3):
        ignored = [key for key in doubtful if total and _ignored(count, key, filters[key], total)]
        # A device that was added meanwhile would make an ignored filter seem to have an effect.
        before, total = total, count({})
        if total != before:
            continue
        if ignored:
            key = ignored[0]
            hint = suggest(key.replace("device_role", "role"), _CERTAIN.union(_OTHERS) - {key})
            noun, hint = ("device", hint) if kind == DEVICES else (f"record of {kind}", "")
            raise ConfigError(
                f"netbox: filters: NetBox ignores {key!r} as written, and would return every "
                f"{noun}{hint or '; check its name and its value'}"
            )
        return
    raise ConfigError("NetBox's devices kept changing while the filters were checked; run again")


def _ignored(count: Callable[[Filters], int], key: str, values: list[str], total: int) -> bool:
    from sproxy.inventory.netbox.api import BadFilter

    if count({key: values}) != total:
        return False
    # Every device came back. That is right only if the filter can be shown to match them all.
    field, _, lookup = key.rpartition("__")
    # Try a value that no device has. A boolean filter ignores that, so try its opposite too.
    opposite = {"true": ["false"], "false": ["true"]}.get(values[0].lower())
    for probe in filter(None, ([_NONSENSE], opposite)):
        try:
            if count({key: probe}) != total:
                return False
        except BadFilter:
            return False
    if lookup not in _NEGATIONS:
        return True
    # A negated filter rightly matches every device if its positive form matches none.
    try:
        return count({f"{field}__{lookup[1:]}".removesuffix("__"): values}) != 0
    except BadFilter:
        return True
