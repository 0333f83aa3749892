"""The commands that take one config to another."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from sproxy.configtree import rules
from sproxy.configtree.diff import differs, edits
from sproxy.configtree.parser import Line
from sproxy.configtree.tree import GROUP, Tree, is_access_list, keeps_order, lists, shown
from sproxy.platforms.definition import Platform, compiled

_BANNER = re.compile(r"(banner \S+) \^C(.*)\^C", re.DOTALL)


def commands(now: Tree, wanted: Tree, platform: Platform, *, again: bool = False) -> list[Line]:
    """`again` is for what a first attempt has left: it tries the other way to say each thing."""
    have, need = (
        _acls(tree, platform) if platform.meaning.acl_lines else {} for tree in (now, wanted)
    )
    steps = [
        s for name in have | need for s in _by_line(name, have.get(name, []), need.get(name, []))
    ]
    steps += _between(_without(now, have), _without(wanted, need), (), platform, again)
    lines = []
    for number, (depth, text) in enumerate(steps, 1):
        banner = _BANNER.fullmatch(text)
        lines.append(Line(number, depth, *(banner.groups() if banner else text.split("\n", 1))))
    return lines


def _between(
    now: Tree, wanted: Tree, path: Sequence[str], platform: Platform, again: bool
) -> Iterator[tuple[int, str]]:
    depth = len(path)
    missing = {key: below for key, below in wanted.items() if key not in now}
    # The old route goes back before the new one is removed, as the session may depend on either.
    routes = []
    route_start = compiled(platform.meaning.route_start).match
    for key in reversed([key for key in now if key not in wanted]):
        if not again and not now[key] and rules.replaced(path, key, missing, platform):
            continue
        if again and now[key] and not key.startswith(GROUP):  # a section that cannot be removed
            yield depth, shown(key)
            yield from _between(now[key], {}, (*path, key), platform, again)
        command = rules.negated(path, key, platform, briefly=again)
        if route := route_start(key):
            # With another distance or name it is the same route, and `no` would remove it.
            if again or not any(_is_route(route[0], other, platform) for other in missing):
                routes.append((depth, command))
        elif command not in missing:
            yield depth, command
    in_order = path and keeps_order(path[-1], platform)
    orders = [list(wanted)] if in_order else lists(wanted, platform).values()
    moved = {key for order in orders for key in _out_of_order(now, order)}
    for key, below in wanted.items():
        if key not in now or key in moved:
            if key in now:  # one at a time, so that a group of servers is never empty
                yield depth, rules.negated(path, key, platform)
            yield from _whole(key, below, depth)
        elif not differs(key, now[key], below, platform):
            continue
        elif is_access_list(key, platform):
            yield from _access_list(key, now[key], below, depth, platform, again)
        else:
            yield depth, shown(key)
            yield from _between(now[key], below, (*path, key), platform, again)
    yield from routes


def _is_route(route: str, key: str, platform: Platform) -> bool:
    found = compiled(platform.meaning.route_start).match(key)
    return found is not None and found[0] == route


def _out_of_order(now: Tree, wanted: list[str]) -> list[str]:
    """What has to be added again, as a new line goes last. The default class always stays last."""
    order = [key for key in wanted if key != "class class-default"]
    kept = iter(now)
    return list(itertools.dropwhile(lambda key: key in kept, order))


def _by_line(name: str, now: list[str], wanted: list[str]) -> Iterator[tuple[int, str]]:
    """Edit an ASA's ACL by line number. Entries that are in order stay in force throughout."""
    pairs = edits(now, wanted)
    old, new = (
        [(at, key) for at, (sign, key) in enumerate(rows, 1) if sign != " "]
        for rows in ([pair for pair in pairs if pair[0] != other] for other in "+-")
    )
    for verb, entries in (("no ", old[::-1]), ("", new)):
        yield from ((0, f"{verb}{name} line {at}{shown(key)[len(name) :]}") for at, key in entries)


def _acls(tree: Tree, platform: Platform) -> dict[str, list[str]]:
    listed = lists(tree, platform)
    return {name: keys for name, keys in listed.items() if name.startswith("access-list ")}


def _without(tree: Tree, listed: dict[str, list[str]]) -> Tree:
    dropped = {key for keys in listed.values() for key in keys}
    return {key: below for key, below in tree.items() if key not in dropped}


def _whole(key: str, below: Tree, depth: int) -> Iterator[tuple[int, str]]:
    if not key.startswith(GROUP):
        yield depth, shown(key)
    for child, further in below.items():
        yield from _whole(child, further, depth + (not key.startswith(GROUP)))


def _access_list(
    key: str, now: Tree, wanted: Tree, depth: int, platform: Platform, again: bool
) -> Iterator[tuple[int, str]]:
    """Edit the list in place where that gives the right order. Otherwise build it anew."""
    kept = [entry for entry in now if entry in wanted]
    numbered = all(entry[0].isdigit() for entry in (*now, *wanted))
    if again or key.startswith(GROUP) or not (numbered or kept == list(wanted)[: len(kept)]):
        yield depth, platform.meaning.negation + shown(key)
        yield from _whole(key, wanted, depth)
        return
    yield depth, shown(key)
    for entry in reversed([entry for entry in now if entry not in wanted]):
        yield (
            depth + 1,
            platform.meaning.negation + (entry.split()[0] if numbered else shown(entry)),
        )
    yield from ((depth + 1, shown(entry)) for entry in wanted if entry not in now)
