"""A roster's own settings, and the context that it reads pillar in."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from sproxy.config.schema import read_section
from sproxy.context import Context, build_context
from sproxy.core.errors import ConfigError, suggest

T = TypeVar("T")


def roster_path(ctx: Context, roster: str) -> Path:
    """Give a roster's entry in `roster_files`, or else `roster_file`."""
    files = ctx.config.roster_files
    for name in files:
        if name not in ctx.config.roster and (hint := suggest(str(name), ctx.config.roster)):
            raise ConfigError(f"roster_files: {name!r} is not a roster in use{hint}")
    if files.get(roster) is None:
        return ctx.config.roster_file
    if not isinstance(files[roster], str | Path):
        raise ConfigError(f"roster_files: {roster} must be one path")
    return (ctx.config.folder or Path.cwd()) / os.path.expanduser(str(files[roster]))


def side_context(ctx: Context, **settings: Any) -> Context:
    """A context with no devices, for compiling pillar while the job's devices are not yet known."""
    side = build_context(ctx.config.replace(**settings), devices={})
    side.secrets, side.notices, side.kept = ctx.secrets, ctx.notices, ctx.kept
    return side


def read_options(kind: type[T], written: Mapping[str, Any], where: str) -> T:
    """Like `read_section`, but a key with no value has its default, as it does in Salt."""
    known = get_type_hints(kind)
    given = {key: value for key, value in written.items() if value is not None or key not in known}
    return read_section(kind, given, where)
