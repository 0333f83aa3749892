"""Read, merge and compare indented config text. No device is asked.

Each config is given as text, or as the path of a file such as `salt://r1.cfg`. These functions know
only indentation: to learn what a device would do with a line, use `net.load_config test=true`.
"""

from __future__ import annotations

import difflib
from typing import Any

from sproxy.configtree.parser import nested
from sproxy.configtree.tree import Tree, render
from sproxy.context import Context
from sproxy.core.data import deep_merge
from sproxy.core.errors import UsageError
from sproxy.platforms.definition import UNDEFINED
from sproxy.plugins.function import offline
from sproxy.plugins.salt.library import check_saltenv


@offline
def tree(
    ctx: Context,
    config: str | None = None,
    path: str | None = None,
    with_tags: bool = False,
    saltenv: str | None = None,
) -> dict[str, Any]:
    """Return each line with a map of the lines under it. Comments are left out.

    sproxy router1 iosconfig.tree path=salt://router1.cfg
    """
    check_saltenv(ctx, saltenv)
    if path:
        config = ctx.templates.text(ctx.templates.find(path))
    if config is None:
        raise UsageError("each config must be given, as text or as a path")
    sections: list[Tree] = [{}]
    for depth, line in nested(config, UNDEFINED):
        sections[depth + 1 :] = [sections[depth].setdefault(line.text, {})]
    return _tagged(sections[0]) if with_tags else sections[0]


def _tagged(section: Tree) -> dict[str, Any]:
    below = {line: _tagged(lines) | {"#standalone": True} for line, lines in section.items()}
    return {"#list": [], "#text": list(section)[-1], **below} if section else {}


@offline
def clean(
    ctx: Context, config: str | None = None, path: str | None = None, saltenv: str | None = None
) -> str:
    """Return the config without comments or repeats, and indented by one space."""
    return _text(tree(ctx, config, path, saltenv=saltenv))


@offline
def merge_tree(
    ctx: Context,
    initial_config: str | None = None,
    initial_path: str | None = None,
    merge_config: str | None = None,
    merge_path: str | None = None,
    saltenv: str | None = None,
) -> dict[str, Any]:
    """Return the tree of the initial config, with the lines of the other added."""
    initial = tree(ctx, initial_config, initial_path, saltenv=saltenv)
    return deep_merge(initial, tree(ctx, merge_config, merge_path))


@offline
def merge_text(
    ctx: Context,
    initial_config: str | None = None,
    initial_path: str | None = None,
    merge_config: str | None = None,
    merge_path: str | None = None,
    saltenv: str | None = None,
) -> str:
    """Return `merge_tree` as text."""
    return _text(merge_tree(ctx, initial_config, initial_path, merge_config, merge_path, saltenv))


@offline
def merge_diff(
    ctx: Context,
    initial_config: str | None = None,
    initial_path: str | None = None,
    merge_config: str | None = None,
    merge_path: str | None = None,
    saltenv: str | None = None,
) -> str:
    """Return what `merge_text` adds to the initial config, as a unified diff."""
    merged = merge_text(ctx, initial_config, initial_path, merge_config, merge_path, saltenv)
    return _unified(clean(ctx, initial_config, initial_path), merged)


@offline
def diff_tree(
    ctx: Context,
    candidate_config: str | None = None,
    candidate_path: str | None = None,
    running_config: str | None = None,
    running_path: str | None = None,
    saltenv: str | None = None,
) -> dict[str, Any]:
    """Return what only the running config has, as `old`, and only the candidate, as `new`."""
    new = tree(ctx, candidate_config, candidate_path, saltenv=saltenv)
    old = tree(ctx, running_config, running_path)
    sides = {"old": _differing(old, new), "new": _differing(new, old)}
    return {side: lines for side, lines in sides.items() if lines}


@offline
def diff_text(
    ctx: Context,
    candidate_config: str | None = None,
    candidate_path: str | None = None,
    running_config: str | None = None,
    running_path: str | None = None,
    saltenv: str | None = None,
) -> str:
    """Return a unified diff from the running config to the candidate."""
    candidate = clean(ctx, candidate_config, candidate_path, saltenv)
    return _unified(clean(ctx, running_config, running_path), candidate)


def _differing(ours: Tree, theirs: Tree) -> Tree:
    return {
        line: _differing(below, theirs.get(line, {}))
        for line, below in ours.items()
        if below != theirs.get(line)
    }


def _text(lines: Tree) -> str:
    return "".join(f"{line}\n" for line in render(lines))


def _unified(old: str, new: str) -> str:
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True)))
