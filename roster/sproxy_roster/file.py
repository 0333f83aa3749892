"""The default roster: one file, rendered as Jinja and then read as YAML."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from sproxy.core.device import Device
from sproxy.core.errors import ConfigError
from sproxy.inventory.devices import make_device
from sproxy.inventory.pillar import NOBODY
from sproxy_roster._options import roster_path, side_context
from sproxy_roster._platforms import Platforms

if TYPE_CHECKING:
    from sproxy.context import Context

_NOT_A_COMMENT = re.compile(r"^\s*[^#\s]", re.MULTILINE)


def devices(ctx: Context) -> Iterator[Device]:
    """List the entries of `roster_file`."""
    path = roster_path(ctx, "file")
    # Salt's packages install a roster file that is all comments.
    unused = ctx.config.names_no_roster and not (
        os.path.lexists(path) and _NOT_A_COMMENT.search(ctx.templates.text(path))
    )
    if unused:
        side = side_context(ctx)
        named = _named_in_pillar(side, NOBODY)
        named.pop(NOBODY, None)
        if _depends_on_name(side):
            ctx.inventory.finder = lambda name: _named_in_pillar(side, name).get(name)
        if named or ctx.inventory.finder:
            yield from named.values()
            return
    if not os.path.isfile(path):
        hint = "set roster_file" if ctx.config.folder else "give a config folder with -c DIR"
        raise ConfigError(f"there is no roster file {path}; {hint}, or run 'sproxyctl init'")
    variables = {"grains": {}, "pillar": {}, **ctx.template_variables()}
    platforms = Platforms(ctx)
    for name, place, entry in ctx.templates.load_entries(path, variables, roster=True):
        device = make_device(name, entry, place)
        # As in other rosters, a platform that sproxy knows beats the config's default driver.
        if isinstance(platform := device.proxy.get("platform"), str):
            device = replace(device, inferred=platforms.settings(platform))
        yield device


def _named_in_pillar(side: Context, asking: str) -> dict[str, Device]:
    """salt-sproxy needs no roster for a device that top.sls names, and gives a `proxy:`."""
    files = side.inventory.pillar_files
    try:
        side.for_device(Device(asking)).pillar  # noqa: B018 - renders the top files
    except ConfigError:
        if not (any(files.connected()) or _depends_on_name(side) or asking != NOBODY):
            raise
    return {name: Device(name, source=str(path)) for name, path in files.connected()}


def _depends_on_name(side: Context) -> bool:
    """Whether a top file names the device that it is rendered for."""
    entries = (entry for top in side.inventory.pillar_files.tops() for entry in top.entries)
    return any(NOBODY in (entry.target.names or ()) for entry in entries)
