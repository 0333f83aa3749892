"""The default roster: one file, rendered as Jinja and then read as YAML."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sproxy.core.device import Device
from sproxy.core.errors import ConfigError
from sproxy.inventory.devices import make_device
from sproxy_roster._options import roster_path, side_context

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
    if unused and (named := _named_in_pillar(ctx)):
        yield from named
        return
    if not os.path.isfile(path):
        hint = "set roster_file" if ctx.config.folder else "give a config folder with -c DIR"
        raise ConfigError(f"there is no roster file {path}; {hint}, or run 'sproxyctl init'")
    variables = {"grains": {}, "pillar": {}, **ctx.template_variables()}
    for name, place, entry in ctx.templates.load_entries(path, variables, roster=True):
        yield make_device(name, entry, place)


def _named_in_pillar(ctx: Context) -> list[Device]:
    """salt-sproxy needs no roster for a device that top.sls names, and gives a `proxy:`."""
    side = side_context(ctx)
    files = side.inventory.pillar_files
    try:
        side.for_device(Device("*")).pillar  # noqa: B018 - renders the top files
    except ConfigError:
        if not any(files.connected()):
            raise
    return [Device(name, source=str(path)) for name, path in dict(files.connected()).items()]
