"""Configuration mode: applies lines, typed or read from a file, to a config tree."""

from __future__ import annotations

from collections.abc import Callable, Collection

from sproxy.lab.ios import forms, lists, syntax
from sproxy.lab.ios.grammar import Match, Refusal
from sproxy.lab.tree import Key, Node

MAX_BANNER = 65536


class Editor:
    """One visit to configuration mode. `feed` raises Refusal for a line that it does not take."""

    def __init__(self, root: Callable[[], Node], ports: Collection[str]) -> None:
        self._root, self._ports = root, ports
        self._path: list[tuple[str, Key]] = []  # the mode and key of each open section
        self._range: list[Key] = []  # the outermost sections, where a list opened several
        self._banner: tuple[Match[syntax.Rule], str, str] | None = None
        self.done = False
        self.applied: str | None = None  # the last line in full, if it was a change
        self.command: str | None = None  # what the last line asked for with `do`

    @property
    def mode(self) -> str:
        mode = syntax.MODES[self._path[-1][0] if self._path else "config"][0]
        return "config-if-range" if self._range and mode == "config-if" else mode

    @property
    def in_banner(self) -> bool:
        return self._banner is not None

    def feed(self, line: str) -> str:
        """Apply a line, and return what the device says to it."""
        self.applied = self.command = None
        if self._banner:
            match, delimiter, text = self._banner
            self._extend_banner(match, delimiter, f"{text}\n", line)
            return ""
        if not line.strip() or line.lstrip().startswith("!"):
            return ""
        if members := forms.members(line):
            self._open_all(members, line)
            return ""
        depth, match = self._match(line)
        action = match.target.action
        if action == "do":
            self.command = match.values[0]
        elif action == "end" or (action == "exit" and not self._path):
            self.done = True
        elif action == "exit":
            self._path.pop()
        else:
            path = self._path[:depth]
            for key in self._range[:-1] if depth else ():
                self._change([(path[0][0], key)], match, line)
            said = self._change(path, match, line)
            self._range = self._range if depth else []
            self._path, self.applied = path, " ".join(match.words)
            return said
        return ""

    def _open_all(self, members: list[str], line: str) -> None:
        opened: list[Key] = []
        for member in members:
            try:
                self.feed(member)
            except Refusal as refusal:
                raise Refusal(
                    refusal.message or "% Command failed on interface. Aborting"
                ) from None
            opened += [key for _, key in self._path]
        self._range, self.applied = opened, line.strip()

    def _match(self, line: str) -> tuple[int, Match[syntax.Rule]]:
        """A line that its own mode does not know is tried in each enclosing one."""
        refusals = []
        for depth in range(len(self._path), -1, -1):
            try:
                mode = self._path[depth - 1][0] if depth else "config"
                return depth, syntax.grammar(mode).match(line)
            except Refusal as refusal:
                refusals.append(refusal)
        raise max(refusals, key=lambda each: len(line) if each.column is None else each.column)

    def _change(self, path: list[tuple[str, Key]], match: Match[syntax.Rule], line: str) -> str:
        section = self._root()
        for _, key in path:  # another session may have removed the section
            section = section.children.get(key) or Node()
        adding = match.target.action == "set"
        words = match.words if adding else match.words[1:]
        if path and path[-1][0].endswith("nacl"):
            acl = self._access_list(path[-1][1])
            acl.add(words) if adding else acl.remove(words)
        elif words[:3] == ["ip", "access-list", "resequence"]:
            self._resequence(words[3], int(words[4]), int(words[5]))
        elif words[:2] == ["ip", "access-list"] and words[3].isdecimal():
            if adding:  # a numbered list can be edited as a named one, and prints as it did
                path.append((match.target.opens, ("access-list", words[3])))
            else:
                section.remove(("access-list", words[3]))
        elif adding and words[0] == "access-list":
            self._access_list(("access-list", words[1])).add(words[2:])
        elif lists.change_values(section, words, (match.target.rank,), adding):
            pass
        elif match.target.action != "set":
            self._remove(section, match)
        elif match.words[0] == "banner":
            text = match.values[0]
            delimiter = "^C" if text.startswith("^C") else text[0]
            self._extend_banner(match, delimiter, "", text[len(delimiter) :])
            if self._banner:
                return f"Enter TEXT message.  End with the character '{delimiter[0]}'.\n"
        else:
            forms.check(section, match.words, line, self._ports)
            key = forms.key_of(match.key)
            text = forms.as_kept(match, section.children.get(key))
            if text in syntax.ON_BY_DEFAULT:
                section.children.pop(key, None)
                return ""
            node = section.put(key, text, forms.rank_of(match))
            if match.target.opens:
                node.ordered = match.target.opens.endswith("nacl")
                path.append((match.target.opens, key))
        return ""

    def _access_list(self, key: Key) -> lists.AccessList:
        if key[0] != "access-list":
            return lists.AccessList(self._root().children.get(key) or Node())
        rank = syntax.grammar("config").match("access-list 1 permit any").target.rank
        return lists.AccessList(self._root(), key, (rank, int(key[1])))

    def _resequence(self, name: str, first: int, step: int) -> None:
        keys: list[Key] = [("ip", "access-list", kind, name) for kind in ("standard", "extended")]
        for key in [("access-list", name)] if name.isdecimal() else keys:
            self._access_list(key).resequence(first, step)

    def _remove(self, section: Node, match: Match[syntax.Rule]) -> None:
        key = forms.key_of(match.key[1:])
        if match.words[:2] == ["default", "interface"]:
            section.children.get(key, Node()).children.clear()
        elif key[0] == "interface" and key[1] in self._ports:
            raise Refusal("% Removal of physical interfaces is not permitted")
        elif key[0] == "access-list":  # as on IOS, removing one entry removes the whole list
            section.remove(key[:2])
        elif match.target.action == "purge" or match.words[1:] == ["ip", "address"]:
            section.remove(key)
        elif key[0] == "neighbor" and key[2] == "remote-as":
            section.remove(key[:2])
        elif " ".join(key) in syntax.ON_BY_DEFAULT and match.words[0] == "no":
            section.put(key, f"no {' '.join(key)}", (match.target.rank,))
        else:
            section.children.pop(key, None)

    def _extend_banner(
        self, match: Match[syntax.Rule], delimiter: str, text: str, line: str
    ) -> None:
        more, closed, _ = line.partition(delimiter)
        self._banner = None
        if len(text) > MAX_BANNER:
            raise Refusal("% Banner too long")
        if closed:
            self.applied = f"{' '.join(match.key)} ^C{text}{more}^C"
            self._root().put(match.key, self.applied, forms.rank_of(match))
        else:
            self._banner = (match, delimiter, text + more)
