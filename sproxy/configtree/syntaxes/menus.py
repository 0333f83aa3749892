"""Configs of menus, whose items are made with `add` and changed with `set`.

In the tree, an item is one `add` line. What the device has built in gets one `set` line for each
property, as the config shows only those that differ from their defaults.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from sproxy.configtree.diff import edits
from sproxy.configtree.draft import Draft
from sproxy.configtree.effects import Effect, Typed
from sproxy.configtree.parser import Line
from sproxy.configtree.remediation import Step
from sproxy.configtree.syntaxes.menu_lines import (
    Items,
    Statement,
    absolute_lines,
    assignments,
    conditions,
    statement,
)
from sproxy.configtree.syntaxes.quoting import check_one_command
from sproxy.configtree.tree import Tree, append, keeps_order, shown
from sproxy.platforms.definition import Platform, compiled

Properties = Mapping[str, str]
_PLACE = "place-before"


def _read(text: str) -> Statement:
    found = statement(text)
    assert found is not None
    return found


def _item_key(properties: Properties) -> str:
    return f"add {assignments(properties)}".rstrip()


def _property_key(selector: str, name: str, value: str) -> str:
    return " ".join(filter(None, ["set", selector, assignments({name: value})]))


def _default(menu: str, name: str, platform: Platform) -> str | None:
    defaults = platform.meaning.unset_values.items()
    return next((v for pattern, v in defaults if compiled(pattern).match(f"{menu} {name}")), None)


def _without_defaults(menu: str, properties: Properties, platform: Platform) -> dict[str, str]:
    return {n: value for n, value in properties.items() if value != _default(menu, n, platform)}


def parse(text: str, platform: Platform) -> Tree:
    tree: Tree = {}
    for line in absolute_lines(text, platform):
        read = _read(line.text)
        section = tree.setdefault(read.menu, {})
        properties = _without_defaults(read.menu, read.properties, platform)
        if read.verb == "add":
            append(section, _item_key(properties))
        elif read.verb == "set":
            section.update({_property_key(read.selector, *each): {} for each in properties.items()})
        else:
            section[line.text.removeprefix(f"{read.menu} ")] = {}
    return {menu: section for menu, section in tree.items() if section}


def statements(text: str, platform: Platform) -> list[Line]:
    lines = list(absolute_lines(text, platform))
    for line in lines:
        check_one_command(line, platform)
        if "$" in re.sub(r"\\.", "", line.text):
            raise line.refused("holds a $, which would be read as a variable; write \\$")
    return lines


class _Menu:
    """One menu of a draft."""

    def __init__(self, draft: Draft, name: str, platform: Platform) -> None:
        self._draft, self._name, self._platform = draft, name, platform
        self._path = (name,)
        self._items = Items(draft.section(self._path))
        #: The items, less what the device works out by itself, once an `add` has needed them.
        self._gists: set[str] | None = None

    def apply(self, read: Statement, text: str) -> Effect:
        effect = self._add(read) if read.verb == "add" else self._edit(read)
        if effect is Effect.UNKNOWN:
            if text in self._draft.section(self._path):
                return Effect.SAME
            self._draft.add(self._path, text)
        if self._draft.tree.get(self._name) == {}:
            self._draft.remove((), self._name, noted=False)
        return effect

    def _gist(self, properties: Properties) -> str:
        is_derived = compiled(self._platform.meaning.derived).match
        return _item_key(
            {n: v for n, v in properties.items() if not is_derived(f"{self._name} {n}")}
        )

    def _add(self, read: Statement) -> Effect:
        properties = _without_defaults(self._name, read.properties, self._platform)
        place = properties.pop(_PLACE, None)
        if self._gists is None:
            self._gists = set(map(self._gist, self._items.all.values()))
        key = _item_key(properties)
        if key in self._items.all or key in self._gists:
            return Effect.SAME
        following = self._items.selected(conditions(place)) if place else []
        if place == "0":
            following = [
                each for each in self._draft.section(self._path) if each in self._items.all
            ][:1]
        if place and not following:
            return Effect.UNKNOWN
        self._draft.add(self._path, key)
        self._items.add(key, properties)
        self._gists.add(self._gist(properties))
        if following:
            self._put(key, following[0])
        return Effect.SET

    def _put(self, key: str, following: str) -> None:
        if not keeps_order(self._name, self._platform):
            return
        order = [each for each in self._draft.section(self._path) if each != key]
        order.insert(order.index(following), key)
        self._draft.refill(self._path, {each: {} for each in order})

    def _edit(self, read: Statement) -> Effect:
        wanted = conditions(read.selector) if read.selector else None
        found = self._items.selected(wanted)
        given = read.properties
        if read.verb in ("enable", "disable"):
            given = {"disabled": "no" if read.verb == "enable" else "yes"}
        elif read.verb == "remove":
            for key in found:
                self._forget(key)
            if found:
                return Effect.REMOVED
            return Effect.ABSENT if self._surely_lacks(wanted) else Effect.UNKNOWN
        elif read.verb != "set":
            return Effect.UNKNOWN
        if found:
            return max([self._set_item(key, given) for key in found])
        selector = self._built_in(read.selector, wanted)
        if selector is None:
            return Effect.UNKNOWN
        effects = [self._set_property(selector, *each) for each in given.items()]
        return max(effects, default=Effect.SAME)

    def _forget(self, key: str) -> None:
        self._draft.remove(self._path, key)
        self._items.remove(key)
        self._gists = None

    def _surely_lacks(self, wanted: Properties | None) -> bool:
        """Whether some value is far from that of every item, however either is spelt."""
        for name, value in (wanted or {}).items():
            values = [item.get(name) for item in self._items.all.values()]
            if value and name in ("name", "comment"):
                return value not in values
            if name.endswith("address") and ":" not in value:
                return not any(value.partition("/")[0] in (other or "") for other in values)
        return False

    def _set_item(self, key: str, given: Properties) -> Effect:
        properties = _without_defaults(
            self._name, {**self._items.all[key], **given}, self._platform
        )
        if properties == self._items.all[key]:
            return Effect.SAME
        new = _item_key(properties)
        while new in self._items.all:
            new += "\0"
        self._draft.add(self._path, new)
        self._items.add(new, properties)
        self._put(new, key)
        self._forget(key)
        return Effect.SET

    def _built_in(self, selector: str, wanted: Properties | None) -> str | None:
        """The selector as the config would show it. None if it may name any item."""
        keys = [key for key in self._draft.section(self._path) if key.startswith("set ")]
        known = [_read(key) for key in keys]
        if not selector or any(each.selector == selector for each in known):
            return selector
        if wanted is None:
            return None if self._items.all else selector
        for each in known:
            if len(wanted) == 1 and wanted in (each.properties, conditions(each.selector)):
                return each.selector
        for pattern, form in self._platform.meaning.stored_forms.items():
            if found := compiled(pattern).fullmatch(f"{self._name} {assignments(wanted)}"):
                return found.expand(form)
        return selector

    def _set_property(self, selector: str, name: str, value: str) -> Effect:
        key, section = _property_key(selector, name, value), self._draft.section(self._path)
        start = _property_key(selector, name, "").removesuffix('""')
        old = [each for each in section if each.startswith(start)]
        is_default = value == _default(self._name, name, self._platform)
        # A search that finds nothing here may find something that the config does not show.
        is_sure = not selector.startswith("[") or "default" in selector
        if key in section or (is_default and is_sure and not old):
            return Effect.SAME
        for each in old:
            self._draft.remove(self._path, each)
        if not (is_default and old):
            self._draft.add(self._path, key)
        return Effect.SET


def play(draft: Draft, lines: Sequence[Line], platform: Platform, goal: Tree) -> Iterator[Typed]:
    menus: dict[str, _Menu] = {}
    for line in lines:
        read = _read(line.text)
        if read.menu not in menus:
            menus[read.menu] = _Menu(draft, read.menu, platform)
        text = line.text.removeprefix(f"{read.menu} ")
        yield Typed(line, menus[read.menu].apply(read, text), (read.menu,), (), key=text)


def needed(typed: Sequence[Typed]) -> list[Line]:
    """After a line whose effect is not known, nothing in its menu is sure to be there."""
    lines, unsure = [], set()
    for each in typed:
        if each.effect is Effect.UNKNOWN:
            unsure.add(each.path)
        if each.effect > Effect.ABSENT or each.path in unsure:
            lines.append(each.line)
    return lines


def steps(now: Tree, wanted: Tree, platform: Platform) -> list[Step]:
    """A config shows a thing before those that use it, so items are removed last, and backwards."""
    changes: list[Step] = []
    removals: list[Step] = []
    for menu in now | wanted:
        old, new = now.get(menu, {}), wanted.get(menu, {})
        if list(old) != list(new):
            changes += _property_steps(menu, old, new, platform)
            for step in _item_steps(menu, Items(old), Items(new).all, platform):
                (changes if step.keys[0] in new else removals).append(step)
    return changes + removals[::-1]


def _step(menu: str, command: str, *keys: str) -> Step:
    return Step((menu,), keys, [(0, f"{menu} {command}")])


def _property_steps(menu: str, old: Tree, new: Tree, platform: Platform) -> Iterator[Step]:
    """A property whose default is not known cannot go back to it."""
    added = [key for key in new if key not in old and key.startswith("set ")]
    replaced = {(each.selector, *each.properties) for each in map(_read, added)}
    for key in old:
        if key not in new and key.startswith("set "):
            read = _read(key)
            for name in read.properties if len(read.properties) == 1 else ():
                default = _default(menu, name, platform)
                if default is not None and (read.selector, name) not in replaced:
                    yield _step(menu, _property_key(read.selector, name, default), key)
    yield from (_step(menu, key, key) for key in added)


def _item_steps(
    menu: str, present: Items, new: dict[str, Properties], platform: Platform
) -> Iterator[Step]:
    ordered = keeps_order(menu, platform)
    old = dict(present.all)
    leaving = [key for key in old if key not in new]
    # An item is edited only where it stands, so in an ordered menu both must be in the same gap.
    gaps: dict[tuple[str, str], int] = {}
    gap = 0
    for sign, key in edits(list(old), list(new)) if ordered else ():
        gap += sign == " "
        gaps[sign, key] = gap
    following: Properties | None = None
    steps: list[Step] = []
    for key in reversed(new) if ordered else new:
        item = new[key]
        if key not in old:
            near = (each for each in leaving if gaps.get(("-", each)) == gaps.get(("+", key)))
            earlier = next((each for each in near if _is_same_item(old[each], item)), None)
            values = _changes(menu, old[earlier], item, platform) if earlier else None
            if earlier and (values is not None or not ordered):
                leaving.remove(earlier)
                if values is not None and (search := present.search_for(old[earlier])):
                    steps.append(_step(menu, f"set {search} {assignments(values)}", key, earlier))
                    present.remove(earlier)
            elif not (ordered and following):
                steps.append(_step(menu, shown(key), key))
            elif search := present.search_for(following):
                steps.append(_step(menu, f"{shown(key)} {_PLACE}={search}", key))
            present.add(key, item)
        following = item
    yield from steps
    for key in leaving:
        if search := present.search_for(old[key]):
            yield _step(menu, f"remove {search}", key)


def _is_same_item(old: Properties, new: Properties) -> bool:
    if "name" in old and old["name"] == new.get("name"):
        return True
    return 2 * len(old.items() & new.items()) >= max(len(old), len(new))


def _changes(
    menu: str, old: Properties, new: Properties, platform: Platform
) -> dict[str, str] | None:
    """The values that make one item the other. None if that takes a default that is not known."""
    values = {name: value for name, value in new.items() if old.get(name) != value}
    for name in old.keys() - new.keys():
        if (default := _default(menu, name, platform)) is None:
            return None
        values[name] = default
    return values
