"""The `napalm.config_*` functions, which search and compare a device's config."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, UsageError
from sproxy.plugins.function import read_only


def _config(ctx: DeviceContext, source: str) -> str:
    if source not in ("running", "startup", "candidate"):
        raise UsageError("a source must be running, startup or candidate")
    text: str = ctx.call("net.config", source=source)["out"][source]
    if not text.strip():  # or every line would seem to be absent
        raise DeviceError(f"the device has no {source} config; name another source")
    return text


def _search(regex: str) -> Callable[[str], object]:
    try:
        return re.compile(regex).search
    except re.error as exc:
        raise UsageError(f"{regex!r} is not a regular expression: {exc}") from None


def _sections(ctx: DeviceContext, source: str, regex: str) -> list[tuple[str, list[str]]]:
    """Each line that matches, with its indentation, and the lines directly under it."""
    from sproxy.configtree.parser import nested

    matches, found = _search(regex), []
    children: list[list[str]] = [[]]
    for depth, line in nested(_config(ctx, source), ctx.platform):
        text = " " * line.indent + line.text
        children[depth].append(text)
        children[depth + 1 :] = [[]]
        if matches(text):
            found.append((text, children[-1]))
    return found


@read_only
def config_find_lines(ctx: DeviceContext, regex: str, source: str = "running") -> list[str]:
    """List the config's lines that match.

    sproxy router1 napalm.config_find_lines '^interface Gig'
    """
    return [line for line, _ in _sections(ctx, source, regex)]


@read_only
def config_lines_w_child(
    ctx: DeviceContext, parent_regex: str, child_regex: str, source: str = "running"
) -> list[str]:
    """List the lines that match, and have a matching line directly under them."""
    matches, found = _search(child_regex), _sections(ctx, source, parent_regex)
    return [line for line, children in found if any(map(matches, children))]


@read_only
def config_lines_wo_child(
    ctx: DeviceContext, parent_regex: str, child_regex: str, source: str = "running"
) -> list[str]:
    """List the lines that match, and have no matching line directly under them."""
    matches, found = _search(child_regex), _sections(ctx, source, parent_regex)
    return [line for line, children in found if not any(map(matches, children))]


@read_only
def config_filter_lines(
    ctx: DeviceContext, parent_regex: str, child_regex: str, source: str = "running"
) -> list[dict[str, Any]]:
    """List each matching `parent` with each matching `child`, or with none and `match: false`."""
    matches = _search(child_regex)
    rows: list[dict[str, Any]] = []
    for line, children in _sections(ctx, source, parent_regex):
        found = [{"match": True, "parent": line, "child": c} for c in children if matches(c)]
        rows += found or [{"match": False, "parent": line, "child": None}]
    return rows


@read_only
def config_tree(ctx: DeviceContext, source: str = "running", with_tags: bool = False) -> Any:
    """Return the config as `iosconfig.tree` does."""
    return ctx.call("iosconfig.tree", _config(ctx, source), with_tags=with_tags)


def _merged(ctx: DeviceContext, form: str, source: str, *others: str | None) -> Any:
    return ctx.call(f"iosconfig.merge_{form}", _config(ctx, source), None, *others)


@read_only
def config_merge_tree(
    ctx: DeviceContext,
    source: str = "running",
    merge_config: str | None = None,
    merge_path: str | None = None,
    saltenv: str | None = None,
) -> Any:
    """Return the config's tree with these lines added. The device is not changed."""
    return _merged(ctx, "tree", source, merge_config, merge_path, saltenv)


@read_only
def config_merge_text(
    ctx: DeviceContext,
    source: str = "running",
    merge_config: str | None = None,
    merge_path: str | None = None,
    saltenv: str | None = None,
) -> Any:
    """Return `config_merge_tree` as text."""
    return _merged(ctx, "text", source, merge_config, merge_path, saltenv)


@read_only
def config_merge_diff(
    ctx: DeviceContext,
    source: str = "running",
    merge_config: str | None = None,
    merge_path: str | None = None,
    saltenv: str | None = None,
) -> Any:
    """Return the lines that the config lacks, as a unified diff."""
    return _merged(ctx, "diff", source, merge_config, merge_path, saltenv)


def _compared(ctx: DeviceContext, form: str, *sides: tuple[str, str | None]) -> Any:
    given: list[str | None] = []
    for source, path in sides:
        given += [None if path else _config(ctx, source), path]
    return ctx.call(f"iosconfig.diff_{form}", *given)


@read_only
def config_diff_tree(
    ctx: DeviceContext,
    source1: str = "candidate",
    candidate_path: str | None = None,
    source2: str = "running",
    running_path: str | None = None,
) -> Any:
    """Compare two of the device's configs as `iosconfig.diff_tree` does. A path replaces one."""
    return _compared(ctx, "tree", (source1, candidate_path), (source2, running_path))


@read_only
def config_diff_text(
    ctx: DeviceContext,
    source1: str = "candidate",
    candidate_path: str | None = None,
    source2: str = "running",
    running_path: str | None = None,
) -> Any:
    """Return a unified diff from the second config to the first. A path replaces one.

    sproxy router1 napalm.config_diff_text source1=running source2=startup
    """
    return _compared(ctx, "text", (source1, candidate_path), (source2, running_path))
