"""The `reactor:` section of the config. Reading it needs no server."""

from __future__ import annotations

import fnmatch
import glob
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.core.errors import ConfigError
from sproxy.server.bus import SERVER_ID, Event
from sproxy.server.section import Section, option
from sproxy.templates.rendering import has_jinja

if TYPE_CHECKING:
    from sproxy.context import Context

_FORM = "- 'site/link/*': [salt://reactor/link.sls]"


@dataclass(frozen=True)
class Rule:
    pattern: str
    files: tuple[Path, ...]
    #: Seconds for which a reaction waits, to merge with its repeats.
    debounce: float
    #: How often the same reaction may run in a minute.
    limit: int

    def matches(self, tag: str) -> bool:
        return fnmatch.fnmatchcase(tag, self.pattern)


def _find(ctx: Context, name: str) -> list[Path]:
    """A plain path starts at the config folder. The server's own folder plays no part."""
    config = ctx.config
    if name.startswith("salt://"):
        name, roots = name.removeprefix("salt://").lstrip("/"), list(config.file_roots)
    else:
        name, roots = os.path.expanduser(name), [config.folder or Path(), *config.file_roots]
    for root in roots:
        found = sorted(glob.glob(os.path.join(glob.escape(str(root)), name)))
        if files := [Path(os.path.abspath(path)) for path in found if os.path.isfile(path)]:
            return files
    raise ConfigError(f"there is no file {name} in {', '.join(dict.fromkeys(map(str, roots)))}")


def _try(ctx: Context, path: Path) -> None:
    """Without an event, only a file that has no Jinja can be checked to the end."""
    from sproxy.server.reactor.reactions import reactions
    from sproxy.server.reactor.shield import Shield

    shield = Shield(ctx)
    shield.compile_file(path)
    if not has_jinja(ctx.templates.text(path)):
        for reaction in reactions(ctx, shield, path, Event("check", SERVER_ID, {})):
            ctx.inventory.matcher(reaction.target, reaction.tgt_type)


def _rule(ctx: Context, pattern: str, section: Section) -> Rule:
    given = {"sls": section}
    if any(isinstance(item.value, Mapping) for item in section.items()):
        given = section.entries("sls: [salt://link.sls]", ("sls", "debounce", "limit"))
    files = []
    for item in given["sls"].items() if "sls" in given else ():
        name = item.read(str)
        with item.blamed():
            for path in _find(ctx, name):
                _try(ctx, path)
                files.append(path)
    if not files:
        raise section.error(f"names no file; write `{_FORM}`")
    rule = Rule(
        pattern,
        tuple(dict.fromkeys(files)),
        option(given, "debounce", float, 1.0),
        option(given, "limit", int, 10),
    )
    if not rule.limit:
        raise given["limit"].error("must be 1 or more")
    return rule


def read_rules(ctx: Context) -> list[Rule]:
    return [_rule(ctx, *pair) for pair in Section.of(ctx.config, "reactor").pairs(_FORM)]


def check(ctx: Context) -> Iterator[str]:
    for pair in Section.of(ctx.config, "reactor").pairs(_FORM):
        try:
            _rule(ctx, *pair)
        except ConfigError as exc:
            yield str(exc)
