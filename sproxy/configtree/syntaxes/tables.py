"""Configs of tables and rows: `config`, `edit`, `set`, `next` and `end`.

A table is in the tree only while it holds something, and values that the device encrypts anew at
each showing are masked there.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sproxy.configtree.diff import differs, edits
from sproxy.configtree.draft import Draft, Path, section_at, unquoted, words
from sproxy.configtree.effects import Effect, Typed
from sproxy.configtree.parser import MAX_DEPTH, Line
from sproxy.configtree.remediation import Step
from sproxy.configtree.syntaxes.quoting import NOT_CONFIG, check_one_command, whole_lines
from sproxy.configtree.tree import Tree, keeps_order
from sproxy.platforms.definition import Platform, compiled
from sproxy.platforms.volatile import ENCRYPTED, without_ciphers

_OPENERS = ("config", "edit")
_FIELD_VERBS = ("set", "unset", "append", "select", "unselect")
_ROW_VERBS = ("delete", "move", "purge", "rename", "clone")
_Rows = list[tuple[int, str]]


def _verb(text: str) -> str:
    return text.partition(" ")[0]


def _nested(text: str, platform: Platform) -> Iterator[Line]:
    """Each line, indented by the number of tables and rows that hold it."""
    opened: list[Line] = []
    for line in whole_lines(text, platform):
        verb, inside = _verb(line.text), _verb(opened[-1].text) if opened else ""
        if verb == "end" and inside == "edit":  # it closes the row too
            opened.pop()
            yield Line(line.number, len(opened), "next")
        if verb in ("next", "end"):
            if not opened or (verb == "next" and inside != "edit"):
                raise line.refused("closes nothing")
            opened.pop()
        elif verb == "edit" and inside != "config":
            raise line.refused("is in no table; `config` or `next` is missing before it")
        yield Line(line.number, len(opened), line.text)
        if verb in _OPENERS:
            opened.append(line)
            if len(opened) > MAX_DEPTH:
                raise line.refused(f"is nested more than {MAX_DEPTH} deep")
    if opened:
        raise opened[0].refused("has no closing `end`")


def parse(text: str, platform: Platform) -> Tree:
    stack: list[Tree] = [{}]
    for line in _nested(without_ciphers(text, platform), platform):
        if line.text not in ("next", "end"):
            stack[line.indent + 1 :] = [stack[line.indent].setdefault(line.text, {})]
    return _without_empty_tables(stack[0])


def _without_empty_tables(tree: Tree) -> Tree:
    pruned = {key: _without_empty_tables(below) for key, below in tree.items()}
    return {key: below for key, below in pruned.items() if below or _verb(key) != "config"}


def statements(text: str, platform: Platform) -> list[Line]:
    """In a backup, an encrypted value is marked by an empty body: it cannot be compared."""
    is_backup = compiled(platform.config.first_line).match(text.lstrip("\ufeff \r\n"))
    lines = []
    for line in _nested(text, platform):
        check_one_command(line, platform)
        verb, count = _verb(line.text), len(words(line.text))
        if verb in ("next", "end", "purge"):
            is_config = count == 1
        elif verb == "config":
            is_config = count > 1
        else:
            is_config = verb in ("edit", *_FIELD_VERBS, *_ROW_VERBS) and count > 1
        if not is_config or (not line.indent and verb not in ("config", "end")):
            raise line.refused(NOT_CONFIG)
        is_cipher = is_backup and without_ciphers(line.text, platform) != line.text
        lines.append(Line(line.number, line.indent, line.text, "" if is_cipher else None))
    return lines


def play(draft: Draft, lines: Sequence[Line], platform: Platform, goal: Tree) -> Iterator[Typed]:
    stack: list[tuple[str, int]] = []
    before = draft.tree
    for at, line in enumerate(lines):
        verb, key, closed = _verb(line.text), line.text, tuple(n for _, n in stack[line.indent :])
        left = tuple(name for name, _ in stack)
        del stack[line.indent :]
        path, openers = tuple(name for name, _ in stack), tuple(n for _, n in stack)
        effect = Effect.SAME
        if verb == "end" and left and section_at(draft.tree, path).get(left[-1]) == {}:
            draft.remove(path, left[-1], noted=False)
        elif verb == "config":
            key = " ".join(key.split())
        elif verb == "edit":
            effect, key = _edit(draft, path, key)
        elif verb in _FIELD_VERBS:
            effect = _field(draft, path, line)
        elif verb in _ROW_VERBS:
            effect = _row(draft, path, key)
        # A table that the config does not show may be one that it shows, abbreviated.
        if effect is Effect.ABSENT and _may_be_short(path, before):
            draft.add(path, key)
            effect = Effect.UNKNOWN
        if verb in _OPENERS:
            stack.append((key, at))
        yield Typed(line, effect, path, openers, closed, key)


def _may_be_short(path: Path, tree: Tree) -> bool:
    for key in path:
        if key not in tree:
            typed = key.split()
            return _verb(key) == "config" and any(
                len(other) == len(typed) and all(map(str.startswith, other, typed))
                for other in map(str.split, tree)
            )
        tree = tree[key]
    return False


def _find(draft: Draft, path: Path, start: str) -> str | None:
    """The line that starts with these words, with or without quotes."""
    return next(iter(draft.index(path).under(start).keys), None)


def _find_row(section: Tree, name: str) -> str | None:
    forms = (f"edit {unquoted(name)}", f'edit "{unquoted(name)}"')
    return next((key for key in forms if key in section), None)


def _edit(draft: Draft, path: Path, text: str) -> tuple[Effect, str]:
    name = unquoted(text.partition(" ")[2].strip())
    if key := _find_row(draft.section(path), name):
        return Effect.SAME, key
    if name == "0":  # the next free number
        taken = (int(key[5:]) for key in draft.section(path) if key[5:].isdecimal())
        name = str(max(taken, default=0) + 1)
    is_bare = name.isdecimal() and '"' not in text
    key = f"edit {name}" if is_bare or path == ("config vdom",) else f'edit "{name}"'
    draft.add(path, key)
    return Effect.SET, key


def _field(draft: Draft, path: Path, line: Line) -> Effect:
    verb, name, *given = words(line.text)
    old = _find(draft, path, f"set {name}")
    if old and line.body is not None and ENCRYPTED in old:
        return Effect.SAME
    had = words(old)[2:] if old else []
    if verb in ("unset", "unselect") and not old:
        if line.text in draft.section(path):
            return Effect.SAME
        if not any(key.startswith(f"set {name}") for key in draft.section(path)):
            return Effect.ABSENT
        draft.add(path, line.text)
        return Effect.UNKNOWN
    named, present = set(map(unquoted, given)), set(map(unquoted, had))
    values = given
    if verb == "append":
        values = had + [value for value in given if unquoted(value) not in present]
    elif verb == "unselect":
        values = [value for value in had if unquoted(value) not in named]
    if old and list(map(unquoted, values)) == list(map(unquoted, had)):
        return Effect.SAME
    if had and had[0].startswith('"'):
        values = [f'"{unquoted(value)}"' for value in values]
    for key in filter(None, (old, _find(draft, path, f"unset {name}"))):
        draft.remove(path, key)
    if values or verb == "set":
        draft.add(path, line.text if line.text.count("\n") else " ".join(["set", name, *values]))
    return Effect.SET


def _row(draft: Draft, path: Path, text: str) -> Effect:
    verb, *names = words(text)
    section = draft.section(path)
    found = [_find_row(section, name) for name in names[::2]]
    if verb == "purge" or (verb == "delete" and len(names) == 1):
        gone = list(section) if verb == "purge" else list(filter(None, found))
        for key in gone:
            draft.remove(path, key)
        return Effect.REMOVED if gone else Effect.ABSENT
    if verb == "move" and names[1:2] in (["before"], ["after"]) and len(set(found) - {None}) == 2:
        moving, anchor = map(str, found)
        order = [key for key in section if key != moving]
        order.insert(order.index(anchor) + (names[1] == "after"), moving)
        if order == list(section):
            return Effect.SAME
        draft.refill(path, {key: section[key] for key in order})
        return Effect.SET
    draft.add(path, text)
    return Effect.UNKNOWN


def needed(typed: Sequence[Typed]) -> list[Line]:
    """One field may reset others, so the fields that follow a changed one are typed too."""
    kept: set[int] = set()
    changed: set[tuple[int, ...]] = set()
    for at, each in enumerate(typed):
        is_plain = each.line.body is None and "\n" not in each.key
        is_field = _verb(each.key) == "set" and is_plain
        if each.effect > Effect.ABSENT or (is_field and each.openers in changed):
            kept.update((at, *each.openers))
            changed.add(each.openers)
        elif not kept.isdisjoint(each.leaves):
            kept.add(at)
    lines = (typed[at].line for at in sorted(kept))
    return [Line(line.number, line.indent, line.text) for line in lines]


def steps(now: Tree, wanted: Tree, platform: Platform) -> list[Step]:
    """A config shows a thing before those that use it, so rows are deleted last, and backwards."""
    changes: list[Step] = []
    deletions: list[Step] = []

    def compare(old: Tree, new: Tree, path: Path) -> None:
        fields = _fields(old, new)
        if fields:
            changes.append(_step(path, list(fields.values()), [(0, text) for text in fields]))
        for key in old:
            if key not in new and _verb(key) == "edit":
                deletions.append(_step(path, [key], [(0, f"delete {key[5:]}")]))
            elif key not in new and _verb(key) == "config":
                compare(old[key], {}, (*path, key))
        for key, below in new.items():
            if key not in old and _verb(key) == "edit":
                changes.append(_step(path, [key], list(_whole(key, below, 0))))
            elif below is not old.get(key) and differs(key, old.get(key, {}), below, platform):
                compare(old.get(key, {}), below, (*path, key))
        if path and keeps_order(path[-1], platform):
            changes.extend(_moves(old, new, path))

    compare(now, wanted, ())
    return changes + deletions[::-1]


def _fields(old: Tree, new: Tree) -> dict[str, str]:
    """The commands for the fields that differ, each with the line that it is for."""
    added = {key: key for key in new if key not in old and _verb(key) in ("set", "unset")}
    names = {words(key)[1] for key in added}
    gone = (key for key in old if key not in new and _verb(key) == "set")
    return {f"unset {words(key)[1]}": key for key in gone if words(key)[1] not in names} | added


def _moves(old: Tree, new: Tree, path: Path) -> Iterator[Step]:
    """A new row goes last, and is then moved."""
    order = [key for key in old if key in new] + [key for key in new if key not in old]
    target = list(new)
    placed = {key for sign, key in edits(order, target) if sign == " "}
    for at, key in enumerate(target):
        if key not in placed:
            first = next(other for other in target if other in placed) if not at else ""
            where = f"after {target[at - 1][5:]}" if at else f"before {first[5:]}"
            yield _step(path, [key], [(0, f"move {key[5:]} {where}")])


def _closer(key: str) -> str:
    return "next" if _verb(key) == "edit" else "end"


def _whole(key: str, below: Tree, depth: int) -> Iterator[tuple[int, str]]:
    yield depth, key
    for child, further in below.items():
        yield from _whole(child, further, depth + 1)
    if _verb(key) in _OPENERS:
        yield depth, _closer(key)


def _step(path: Path, keys: list[str], rows: _Rows) -> Step:
    opening = list(enumerate(path))
    inner = [(len(path) + depth, text) for depth, text in rows]
    closing = [(depth, _closer(key)) for depth, key in reversed(opening)]
    return Step(path, tuple(keys), opening + inner + closing)
