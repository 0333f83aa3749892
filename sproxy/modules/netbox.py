"""Read records from the NetBox server that the config's `netbox:` names."""

from __future__ import annotations

import re
from typing import Any

from sproxy.context import Context
from sproxy.core.errors import ConfigError, UsageError
from sproxy.plugins.function import masked, offline


@offline
@masked
def filter_(ctx: Context, app: str, endpoint: str, **kwargs: Any) -> list[Any]:
    """List the records that match. A filter that NetBox would ignore is an error.

    sproxy router1 netbox.filter ipam prefixes site=ams1
    """
    return [_without_url(record) for record in _records(ctx, app, endpoint, kwargs)]


@offline
@masked
def get(ctx: Context, app: str, endpoint: str, id: int | None = None, **kwargs: Any) -> Any:
    """Return the one record that has this id or matches, or {} if there is none.

    sproxy router1 netbox.get dcim sites slug=ams1
    """
    found = _records(ctx, app, endpoint, kwargs if id is None else {"id": id})
    if len(found) > 1:
        raise UsageError(f"{len(found)} records match; narrow the filters, or use netbox.filter")
    return found[0] if found else {}


def _records(ctx: Context, app: str, endpoint: str, given: dict[str, Any]) -> list[Any]:
    from sproxy.inventory.netbox.server import Server

    if not all(re.fullmatch("[a-z][a-z0-9_-]*", name) for name in (app, endpoint)):
        raise UsageError("app and endpoint must be names, such as ipam and ip-addresses")
    # As in Salt, the pillar may name the server.
    device = ctx.as_device
    section = ctx.config.netbox or (device.pillar.get("netbox") if device else None)
    # The external pillar has this key too, for a device's record, whose `url` is its own.
    if not isinstance(section, dict) or not section.get("url") or "node_type" in section:
        raise ConfigError("no NetBox is named; add 'netbox: {url: ..., token: ...}' to the config")
    url, token = section.get("url"), section.get("token")
    server = ctx.shared((Server, url, token), lambda: Server(ctx.job, url, token))
    wanted = {key: value for key, value in given.items() if key not in ("test", "limit")}
    return server.records(f"{app}/{endpoint.replace('_', '-')}", wanted, vet=True)


def _without_url(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {key: _without_url(value) for key, value in data.items() if key != "url"}
