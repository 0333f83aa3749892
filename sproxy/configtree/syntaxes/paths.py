"""Configs that are shown in braces, and edited with one whole path on each line.

In the tree, a container's key ends in its brace. Only that tells an empty container, which is
deleted by its whole line, from a leaf, which is deleted by its name.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from sproxy.configtree.draft import Draft, Path, section_at, unquoted
from sproxy.configtree.effects import Effect, Typed
from sproxy.configtree.parser import MAX_DEPTH, Line
from sproxy.configtree.remediation import Step
from sproxy.configtree.syntaxes.quoting import check_one_command, whole_lines
from sproxy.configtree.tree import Tree
from sproxy.platforms.definition import Platform, compiled

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'(?!\S)|[\[\]]|[^\s\[\]]+""", re.DOTALL)
_OPEN = " {"


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def _lines(text: str, platform: Platform) -> Iterator[tuple[int, list[str]]]:
    """The number and the words of each line. A list in square brackets may take several."""
    held: list[str] = []
    first = depth = 0
    for line in whole_lines(text, platform):
        tokens = _tokens(line.text)
        first = first if held else line.number
        held += tokens
        depth += tokens.count("[") - tokens.count("]")
        if depth <= 0:
            yield first, held
            held, depth = [], 0
    if held:
        raise Line(first, 0, " ".join(held[:5])).refused("opens a list that is never closed")


def _entries(text: str, platform: Platform) -> Iterator[tuple[int, Path, str]]:
    """Each container and leaf: its line's number, the containers that hold it, and its key."""
    path: list[str] = []
    number = 0
    for number, tokens in _lines(text, platform):
        held: list[str] = []
        for token in [*tokens, ""]:
            if token not in ("{", "}", ""):
                held.append(token)
                continue
            key, held = " ".join(held), []
            if token == "{":
                yield number, tuple(path), key + _OPEN
                path.append(key + _OPEN)
                if len(path) > MAX_DEPTH:
                    raise Line(number, 0, key).refused(f"is nested more than {MAX_DEPTH} deep")
            elif key:
                yield number, tuple(path), key
            if token == "}":
                if not path:
                    raise Line(number, 0, token).refused("closes nothing")
                path.pop()
    if path:
        raise Line(number, 0, path[0]).refused("has no closing brace")


def parse(text: str, platform: Platform) -> Tree:
    stack: list[Tree] = [{}]
    for _, path, key in _entries(text, platform):
        stack[len(path) + 1 :] = [stack[len(path)].setdefault(key, {})]
    root = platform.config.root
    return stack[0].get(root + _OPEN, {}) if root else stack[0]


def _joined(*keys: str) -> str:
    return " ".join(key.removesuffix(_OPEN) for key in keys)


def _setting(path: Path, key: str, platform: Platform) -> str:
    meaning = platform.meaning
    ending = meaning.empty_container if key.endswith(_OPEN) else ""
    return meaning.path_start + _joined(*path, key) + ending


def statements(text: str, platform: Platform) -> list[Line]:
    """Every line gets its whole path, so that none can be a command or depend on a context."""
    is_absolute = compiled(platform.config.not_commands).match
    entries, lines = list(_entries(text, platform)), []
    for at, (number, path, key) in enumerate(entries):
        following = entries[at + 1][1] if at + 1 < len(entries) else ()
        if len(following) > len(path):
            continue  # the lines inside it make the container
        if path and compiled(platform.config.not_config).match(path[0]):
            continue
        whole = _joined(*path, key)
        if is_absolute(whole):
            command = whole + (platform.meaning.empty_container if key.endswith(_OPEN) else "")
            for pattern, form in platform.config.typed_forms.items():
                command = compiled(pattern).sub(form, command)
        elif path or key.endswith(_OPEN):
            command = _setting(path, key, platform)
        else:
            start = platform.meaning.path_start.strip()
            raise Line(number, 0, key).refused(
                f"is not config with its whole path; start it with {start!r}, or use net.cli"
            )
        lines.append(Line(number, 0, command))
        check_one_command(lines[-1], platform)
    return lines


def play(draft: Draft, lines: Sequence[Line], platform: Platform, goal: Tree) -> Iterator[Typed]:
    """With no schema, a path that neither config has is one leaf. The device's diff is exact."""
    start = _tokens(platform.meaning.path_start)
    for line in lines:
        tokens = [token for token in _tokens(line.text) if token not in ("{", "}")]
        deletes = "delete" in tokens[:-1]
        if deletes:
            tokens.remove("delete")
        while tokens and tokens[0] in start:
            del tokens[0]
        path, rest = _descend(draft, goal, tokens)
        effect = _delete(draft, path, rest) if deletes else _set(draft, path, rest, goal)
        yield Typed(line, effect, path, (), key=" ".join(rest))


def _descend(draft: Draft, goal: Tree, tokens: list[str]) -> tuple[Path, list[str]]:
    """The known containers that a path leads through, and its other words."""
    path: Path = ()
    while tokens:
        starts = (" ".join(tokens[:count]) + _OPEN for count in range(1, len(tokens) + 1))
        sections = draft.section(path), section_at(goal, path)
        key = next((key for key in starts if key in sections[0] or key in sections[1]), None)
        if key is None:  # quotes may differ
            index = draft.index(path)
            for token in tokens:
                index = index.under(token)
                if key := next(iter(index.under("{").keys), None):
                    break
        if key is None:
            break
        path, tokens = (*path, key), tokens[len(_tokens(key)) - 1 :]
    return path, tokens


def _leaf(draft: Draft, path: Path, name: str) -> str | None:
    keys = draft.index(path).under(name).keys
    return next((key for key in keys if not key.endswith(_OPEN)), None)


def _set(draft: Draft, path: Path, rest: list[str], goal: Tree) -> Effect:
    if not rest:
        if not path or path[-1] in draft.section(path[:-1]):
            return Effect.SAME
        draft.add(path[:-1], path[-1])
        return Effect.SET
    is_leaf = len(rest) <= 2 or rest[1] == "[" or " ".join(rest) in section_at(goal, path)
    old = _leaf(draft, path, rest[0] if is_leaf else " ".join(rest))
    had = _tokens(old) if old else []
    if had[1:2] == rest[1:2] == ["["]:  # values join a list
        present = set(map(unquoted, had))
        rest = [*had[:-1], *(value for value in rest[2:] if unquoted(value) not in present), "]"]
    if list(map(unquoted, had)) == list(map(unquoted, rest)):
        return Effect.SAME
    if old:
        draft.remove(path, old)
    draft.add(path, " ".join(rest))
    return Effect.SET


def _delete(draft: Draft, path: Path, rest: list[str]) -> Effect:
    if not rest and path and path[-1] in draft.section(path[:-1]):
        draft.remove(path[:-1], path[-1])
        return Effect.REMOVED
    gone = list(draft.index(path).under(" ".join(rest)).keys)
    for key in gone:
        draft.remove(path, key)
    return Effect.REMOVED if gone else Effect.ABSENT


def needed(typed: Sequence[Typed]) -> list[Line]:
    """All of them: the device's candidate tells what they change."""
    return [each.line for each in typed]


def steps(now: Tree, wanted: Tree, platform: Platform) -> list[Step]:
    return list(_between(now, wanted, (), platform))


def _between(old: Tree, new: Tree, path: Path, platform: Platform) -> Iterator[Step]:
    leaves = {_tokens(key)[0]: key for key in new if key not in old and not key.endswith(_OPEN)}
    retyped: set[str] = set()
    for key in old:
        if key in new:
            continue
        name = key if key.endswith(_OPEN) else _tokens(key)[0]
        rows = [(0, platform.meaning.negation + _joined(*path, name))]
        if name not in leaves:
            yield Step(path, (key,), rows)
        elif key.endswith("]"):  # a new list would join the old one
            retyped.add(leaves[name])
            rows.append((0, _setting(path, leaves[name], platform)))
            yield Step(path, (key, leaves[name]), rows)
    for key, below in new.items():
        if key not in old and key not in retyped:
            yield Step(path, (key,), [(0, text) for text in _whole(path, key, below, platform)])
        elif key in old and below is not old[key]:
            yield from _between(old[key], below, (*path, key), platform)


def _whole(path: Path, key: str, below: Tree, platform: Platform) -> Iterator[str]:
    if not below:
        yield _setting(path, key, platform)
    for child, further in below.items():
        yield from _whole((*path, key), child, further, platform)
