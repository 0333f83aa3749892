"""A config that is being edited. It copies only the sections that it changes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from sproxy.configtree.tree import Tree

#: The keys of some nested sections, outermost first.
Path: TypeAlias = tuple[str, ...]

_WORD = re.compile(r""""(?:[^"\\]|\\.)*"(?!\S)|'[^']*'(?!\S)|\S+""")


def words(text: str) -> list[str]:
    """A quoted value is one word."""
    return _WORD.findall(text) if '"' in text or "'" in text else text.split()


def unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


def _word_at(text: str, at: int) -> str:
    if '"' in text or "'" in text:
        parts = [unquoted(word) for word in words(text)]
    else:
        parts = text.split(None, at + 1)
    return parts[at] if at < len(parts) else ""


class Index:
    """Finds lines by their first words, whatever their quotes. It grows as it is searched."""

    def __init__(self, keys: Iterable[str] = (), depth: int = 0) -> None:
        self.keys = dict.fromkeys(keys)
        self._depth = depth
        self._branches: dict[str, Index] | None = None

    @property
    def branches(self) -> dict[str, Index]:
        """The lines by their next word. Those that have none are under ""."""
        if self._branches is None:
            groups, depth = defaultdict(list), self._depth
            for key in self.keys:
                groups[_word_at(key, depth)].append(key)
            self._branches = {word: Index(keys, depth + 1) for word, keys in groups.items()}
        return self._branches

    def under(self, start: str) -> Index:
        index = self
        for word in words(start):
            index = index.branches.get(unquoted(word)) or Index()
        return index

    def add(self, key: str) -> None:
        self.keys[key] = None
        if self._branches is not None:
            self._branch(key).add(key)

    def remove(self, key: str) -> None:
        self.keys.pop(key, None)
        if self._branches is not None:
            self._branch(key).remove(key)

    def _branch(self, key: str) -> Index:
        word, branches = _word_at(key, self._depth), self.branches
        if word not in branches:
            branches[word] = Index((), self._depth + 1)
        return branches[word]


def section_at(tree: Tree, path: Path) -> Tree:
    for key in path:
        tree = tree.get(key, {})
    return tree


class Draft:
    def __init__(self, config: Tree) -> None:
        self.tree = config
        #: The sections that are this draft's own copies, by their `id`.
        self._own: dict[int, Tree] = {}
        #: The indexes of sections, by the outermost key of their path.
        self._indexes: dict[Path, dict[Path, Index]] = {}
        #: Each line that was removed, with its path and what stood beneath it.
        self.removed: list[tuple[Path, str, Tree]] = []

    def release(self) -> Tree:
        """The config as it is now. Later edits leave the result alone."""
        self._own = {}
        return self.tree

    def section(self, path: Path) -> Tree:
        return section_at(self.tree, path)

    def index(self, path: Path) -> Index:
        indexes = self._indexes.setdefault(path[:1], {})
        if path not in indexes:
            indexes[path] = Index(self.section(path))
        return indexes[path]

    def add(self, path: Path, key: str) -> None:
        self._editable(path)[key] = {}
        if index := self._indexes.get(path[:1], {}).get(path):
            index.add(key)

    def remove(self, path: Path, key: str, *, noted: bool = True) -> None:
        below = self._editable(path).pop(key)
        if noted:
            self.removed.append((path, key, below))
        if index := self._indexes.get(path[:1], {}).get(path):
            index.remove(key)
        if below:
            self._indexes.pop((*path, key)[:1], None)

    def refill(self, path: Path, lines: Tree) -> None:
        """Give a section other lines, or the same in another order."""
        section = self._editable(path)
        if lines is not section:
            section.clear()
            section.update(lines)
        if path:
            self._indexes.pop(path[:1], None)
        else:
            self._indexes.clear()

    def _editable(self, path: Path) -> Tree:
        section = self.tree = self._owned(self.tree)
        for depth, key in enumerate(path):
            if key not in section:
                self.add(path[:depth], key)
            section[key] = self._owned(section[key])
            section = section[key]
        return section

    def _owned(self, section: Tree) -> Tree:
        if id(section) not in self._own:
            section = dict(section)
            self._own[id(section)] = section
        return section
