"""An access list while lines are typed into it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sproxy.configtree.tree import GROUP, Tree, numbered_copies, shown
from sproxy.platforms.definition import Platform, compiled

STEP = 10

_NUMBER = re.compile(r"(sequence |)(\d{1,10})(?: |$)")
_LINE_NUMBER = re.compile(r" line (\d{1,10})(?= )")


@dataclass(eq=False, slots=True)
class Entry:
    #: None for a remark that will take the number of the next entry to be typed.
    number: int | None
    text: str

    @property
    def is_remark(self) -> bool:
        return is_remark(self.text)


def is_remark(text: str) -> bool:
    return "remark " in text and "remark" in text.split(" ", 3)[:3]


def numbered(text: str) -> tuple[int | None, str]:
    """An entry's sequence number, and its text without one."""
    found = _NUMBER.match(text)
    return (int(found[2]), text[found.end() :]) if found else (None, text)


def section_for(key: str, platform: Platform) -> str | None:
    """The line that opens a list for editing. A numbered list may have none."""
    if not key.startswith(GROUP):
        return key
    for pattern, form in platform.meaning.numbered_sections.items():
        if found := compiled(pattern).fullmatch(shown(key)):
            return found.expand(form)
    return None


class AccessList:
    """`shows_numbers` says how the config will show the list, if it is still empty.

    `asked` has the numbers of its entries, if the config hides them and the device has told them.
    They serve the preview alone: no command rests on them.
    """

    def __init__(
        self,
        key: str,
        lines: Tree,
        platform: Platform,
        shows_numbers: bool,
        asked: Sequence[int] = (),
    ) -> None:
        self._meaning = platform.meaning
        #: What stands before each entry, in a list that has no section.
        self.start = f"{shown(key)} " if key.startswith(GROUP) else ""
        self._is_entry = compiled(platform.meaning.list_entries).match
        #: The lines that are no entries, and have no place in the order.
        self.options: Tree = {}
        self._entries: dict[Entry, None] = {}
        self._by_text: dict[str, dict[Entry, None]] = {}
        self._by_number: dict[int | None, dict[Entry, None]] = {}
        self._last: int | None = 0
        self._was_edited = False
        #: The entries that a negation has probably removed, each with that negation.
        self._doubted: dict[str, str] = {}
        first = next(filter(None, map(_NUMBER.match, lines)), None)
        #: The word that goes before a sequence number.
        self.keyword = first[1] if first else ""
        rows = [(line, *numbered(shown(line).removeprefix(self.start))) for line in lines]
        had_entries = any(self._is_entry(text) for _, _, text in rows)
        self.shows_numbers = bool(first) or (shows_numbers and not (self.start or had_entries))
        self.knows_numbers = self.shows_numbers or not had_entries
        count = sum(bool(self._is_entry(text)) and not is_remark(text) for _, _, text in rows)
        #: Whether the numbers are only taken to be 10, 20 and so on.
        self.assumes_numbers = not self.knows_numbers and len(asked) != count
        told = iter(() if self.knows_numbers or self.assumes_numbers else asked)
        for line, number, text in rows:
            if number is None and not (self.start or self._is_entry(text)):
                self.options[line] = lines[line]
            else:
                self._put(number if is_remark(text) else next(told, number), text)
        self._shown = set(self._entries)

    @property
    def entries(self) -> list[Entry]:
        return sorted(self._entries, key=self._place)

    def key(self, entry: Entry) -> str:
        if self.shows_numbers and entry.number is not None:
            return f"{self.keyword}{entry.number} {entry.text}"
        return self.start + entry.text

    def lines(self) -> Tree:
        return self.options | numbered_copies(map(self.key, self.entries))

    def add(self, line: str) -> bool:
        """Type an entry. False if the list has it already."""
        number, text = numbered(line.removeprefix(self.start))
        if number is None and not (self.start or self._is_entry(text)):
            had = text in self.options
            self.options.setdefault(text, {})
            return not had
        same = self._by_text.get(text, {})
        if number is not None and self.knows_numbers:
            if any(each.text == text for each in self._by_number.get(number, ())):
                return False
            if not self.shares_number(text):  # a device refuses it, or lets it take the place
                for other in list(self._by_number.get(number, ())):
                    if not self.shares_number(other.text):
                        self._drop(other)
        elif not is_remark(text):
            if same:  # IOS ignores a second copy, whatever its number
                return False
        elif same and next(iter(same)) in self._shown and not self._was_edited:
            return False  # a remark repeats in a list that is being built
        if text in self._doubted:  # that the two lines cancel out is only a guess
            self.options[self._doubted[text]] = {}
        self._put(number, text)
        self._was_edited = True
        return True

    def remove(self, line: str) -> list[str]:
        """Remove what a negation surely names, and return those lines."""
        number, text = numbered(line.removeprefix(self.start))
        if self.options.pop(text, None) is not None:
            return [text]
        if number is None:
            gone = list(self._by_text.get(text, ()))[:1]
        else:
            there = self._by_number.get(number, {}) if self.knows_numbers else {}
            gone = [each for each in there if text in ("", each.text)]
            if not self.shows_numbers:
                gone = [each for each in gone if not each.is_remark]
        for entry in gone:
            self._drop(entry)
        return [self.key(entry) for entry in gone]

    def lacks(self, line: str) -> bool:
        """Whether a negation surely names nothing."""
        number, _ = numbered(line)
        return self.shows_numbers and number is not None and not self._by_number.get(number)

    def guess(self, negation: str, line: str) -> None:
        """Show a negation of unknown effect. A number that is not shown is taken as the default."""
        number, text = numbered(line)
        there = () if number is None or text else self._by_number.get(number, ())
        likely = next((each.text for each in there if not each.is_remark), None)
        if likely is None:
            self.options[negation] = {}
        else:
            self.remove(likely)
            self._doubted[likely] = negation

    def resequence(self, first: int, step: int) -> None:
        entries, number = self.entries, first
        self._by_number, self._last, self.knows_numbers = {}, None, True
        self.assumes_numbers = False
        for entry in entries:
            if entry.number is not None:
                entry.number = number
                number += 0 if self.shares_number(entry.text) else step
            self._by_number.setdefault(entry.number, {})[entry] = None
        self._entries = dict.fromkeys(entries)

    def shares_number(self, text: str) -> bool:
        return self._meaning.remarks_share_numbers and is_remark(text)

    def _drop(self, entry: Entry) -> None:
        self._was_edited = True
        del self._entries[entry], self._by_text[entry.text][entry]
        del self._by_number[entry.number][entry]
        if entry.number == self._last:
            self._last = None

    def _place(self, entry: Entry) -> tuple[float, bool]:
        number = float("inf") if entry.number is None else entry.number
        return number, not self.shares_number(entry.text)

    def _put(self, number: int | None, text: str) -> None:
        if number is None and not self.shares_number(text):
            if self._last is None:
                self._last = max((each.number or 0 for each in self._entries), default=0)
            number = self._last + STEP
        entry = Entry(number, text)
        self._entries[entry] = None
        self._by_text.setdefault(text, {})[entry] = None
        here = self._by_number.setdefault(number, {})
        if number is not None and not self.shares_number(text):
            for remark in self._by_number.pop(None, ()):
                remark.number, here[remark] = number, None
        if number is not None and self._last is not None:
            self._last = max(self._last, number)
        here[entry] = None


class LineList:
    """An access list whose entries are outermost lines, and are placed with `line N`."""

    def __init__(self, name: str, keys: Iterable[str]) -> None:
        self._name = name
        self.entries = [shown(key) for key in keys]
        self._held = set(self.entries)
        self._shown = set(self.entries)
        self._was_edited = False

    def add(self, line: str) -> bool:
        at, text = self._placed(line)
        if text in self._held and not is_remark(text):
            return False
        if at is None and text in self._shown and not self._was_edited:
            return False
        if at is not None and self.entries[at : at + 1] == [text]:
            return False
        self.entries.insert(len(self.entries) if at is None else at, text)
        self._held.add(text)
        self._was_edited = True
        return True

    def remove(self, line: str) -> str | None:
        """Remove the entry that a negation names, and return it."""
        at, text = self._placed(line)
        if at is None and text in self.entries:
            at = self.entries.index(text)
        if at is None or self.entries[at : at + 1] != [text]:
            return None
        self._held.discard(text)
        self._was_edited = True
        return self.entries.pop(at)

    def _placed(self, line: str) -> tuple[int | None, str]:
        found = _LINE_NUMBER.match(line, len(self._name))
        if found is None:
            return None, line
        return max(int(found[1]) - 1, 0), self._name + line[found.end() :]
