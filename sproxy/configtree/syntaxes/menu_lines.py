"""One statement of a config of menus, such as `/ip address add address=192.0.2.1/24`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from sproxy.configtree.draft import unquoted
from sproxy.configtree.parser import Line
from sproxy.configtree.syntaxes.quoting import NOT_CONFIG, rows, whole_lines
from sproxy.platforms.definition import Platform

_VERBS = "add|set|remove|enable|disable|unset|move"
_STATEMENT = re.compile(rf"(?:(/[\w /-]*?)[ /]+)?({_VERBS})(?: +(.*))?", re.DOTALL)
_MENU = re.compile(r"/[\w /-]*")
_STRING = r'"(?:[^"\\]|\\.)*"'
_WORD = re.compile(rf'(?:{_STRING}|\[(?:{_STRING}|[^\]"])*\]|[^\s"])+', re.DOTALL)
_PROPERTY = re.compile(r"([\w.-]+)=(.*)", re.DOTALL)
_BARE = re.compile(r"[\w.,:/!*+@-]+", re.ASCII)
_FIND = re.compile(r"\[ *find\b(.*)\]", re.DOTALL)


@dataclass(frozen=True)
class Statement:
    menu: str
    verb: str
    #: What names the items: a name, a number or `[ find ... ]`.
    selector: str
    #: The values have no quotes around them.
    properties: Mapping[str, str]


class Items:
    """A menu's items by their lines, to be searched by their properties."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.all: dict[str, Mapping[str, str]] = {}
        self._having: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for line in lines:
            if line.startswith("add") and (read := statement(line)):
                self.add(line, read.properties)

    def add(self, line: str, properties: Mapping[str, str]) -> None:
        self.all[line] = properties
        for each in properties.items():
            self._having[each][line] = None

    def remove(self, line: str) -> None:
        for each in self.all.pop(line).items():
            del self._having[each][line]

    def selected(self, wanted: Mapping[str, str] | None) -> list[str]:
        if wanted is None:
            return []
        lines = min((self._having[each] for each in wanted.items()), key=len, default=None)
        candidates = self.all if lines is None else lines
        return [line for line in candidates if wanted.items() <= self.all[line].items()]

    def search_for(self, item: Mapping[str, str]) -> str | None:
        """A selector that finds this item and no other, if there is one."""
        for names in (["name"], ["comment"], [name for name in item if not name.startswith("!")]):
            wanted = {name: item[name] for name in names if name in item}
            if wanted and len(self.selected(wanted)) == 1:
                return f"[ find {assignments(wanted, quoted=True)} ]"
        return None


def statement(text: str) -> Statement | None:
    found = _STATEMENT.fullmatch(text.rstrip("\0"))
    if found is None:
        return None
    others, properties = [], {}
    for word in _WORD.findall(found[3] or ""):
        if assigned := _PROPERTY.fullmatch(word):
            properties[assigned[1]] = _value(assigned[2])
        elif word.startswith("!"):  # a property that is switched off
            properties[word] = ""
        else:
            others.append(word)
    selector = properties.pop("numbers", "") or " ".join(others)
    if selector.startswith("[") and (wanted := conditions(selector)) is not None:
        selector = " ".join(filter(None, ["[ find", assignments(wanted), "]"]))
    return Statement(_menu(found[1] or ""), found[2], selector, properties)


def _menu(text: str) -> str:
    return "/" + " ".join(text.replace("/", " ").split()) if text else ""


def _value(text: str) -> str:
    return re.sub(r"\\.", lambda pair: " " if pair[0] == "\\_" else pair[0], unquoted(text))


def assignments(properties: Mapping[str, str], *, quoted: bool = False) -> str:
    """In a search, an address matches only if it is `quoted`. A yes or a no never is."""
    words = []
    for name, value in sorted(properties.items()):
        is_bare = value in ("yes", "no") if quoted else _BARE.fullmatch(value)
        shown = value if is_bare else f'"{value}"'
        words.append(name if name.startswith("!") else f"{name}={shown}")
    return " ".join(words)


def conditions(selector: str) -> dict[str, str] | None:
    """The values that a selector asks for. None if it is more than a list of those."""
    search = _FIND.fullmatch(selector)
    if search is None:
        is_name = len(_WORD.findall(selector)) == 1 and not re.search(r"^[\d*\[]|,", selector)
        return {"name": _value(selector)} if is_name else None
    words = [word for word in _WORD.findall(search[1]) if word not in ("where", "and")]
    found = [_PROPERTY.fullmatch(word) for word in words]
    return {each[1]: _value(each[2]) for each in found if each} if all(found) else None


def absolute_lines(text: str, platform: Platform) -> Iterator[Line]:
    """Each statement on one line, which starts with its menu."""
    menu: Line | None = None
    is_used = True
    for line in whole_lines(_unwrapped(text), platform):
        found = _STATEMENT.fullmatch(line.text)
        if found and found[1]:
            yield line
        elif found and menu:
            is_used = True
            yield Line(line.number, 0, f"{_menu(menu.text)} {line.text}")
        elif found:
            raise line.refused("is in no menu; put one such as /ip address before it")
        elif not _MENU.fullmatch(line.text):
            raise line.refused(NOT_CONFIG)
        elif menu and not is_used:
            break
        else:
            menu, is_used = line, False
    if menu and not is_used:  # `/system reboot` looks like a menu
        raise menu.refused(NOT_CONFIG)


def _unwrapped(text: str) -> str:
    """Join the rows that end in a backslash. Each line keeps its number."""
    joined: list[str] = []
    held: list[str] = []
    for row in [*rows(text), ""]:
        is_comment = not held and row.startswith("#")
        held.append(row.lstrip())
        if is_comment or (len(row) - len(row.rstrip("\\"))) % 2 == 0:
            joined += ["".join(part[:-1] for part in held[:-1]) + held[-1], *[""] * len(held[1:])]
            held = []
    return "\n".join(joined)
