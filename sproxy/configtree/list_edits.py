"""The commands that edit an access list in place, so that it stays in force throughout."""

from __future__ import annotations

import contextlib
import ipaddress
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Literal

from sproxy.configtree.access_lists import STEP, AccessList, Entry, is_remark, section_for
from sproxy.configtree.alignment import aligned
from sproxy.configtree.tree import Tree, shown
from sproxy.platforms.definition import Platform, compiled

#: Each command, after the number of sections that hold it.
Commands = list[tuple[int, str]]
#: How much the wanted sequence numbers count. With "if cheap", they are given up where they could
#: be had only by retyping most of the list.
Numbers = Literal["exact", "if cheap", "free"]

_MAX_NUMBER = 2**31 - 1
_NETWORK = re.compile(r"(\d+\.\d+\.\d+\.\d+)(?:/(\d+)| ([02]\d*\.\d+\.\d+\.\d+))?")


def gist(text: str) -> str:
    """What two spellings of one entry have in common: the action and the networks."""
    networks = []
    for address, length, wildcard in _NETWORK.findall(text):
        with contextlib.suppress(ValueError):
            free = int(ipaddress.IPv4Address(wildcard or "0.0.0.0"))
            free = (1 << max(32 - int(length), 0)) - 1 if length else free
            networks.append(int(ipaddress.IPv4Address(address)) & ~free)
    return f"{text[:1]} {[network for network in networks if network]}"


def in_place(
    key: str,
    now: Tree,
    wanted: Tree,
    platform: Platform,
    numbers: Numbers = "if cheap",
    identity: Callable[[str], str] = str,
    *,
    with_remarks: bool = False,
) -> Commands | None:
    """None if there is no way. Entries with one `identity` cannot stand in a list together.

    `with_remarks` types an entry again if its remarks differ, which may be the only way.
    """
    old = AccessList(key, now, platform, platform.meaning.shows_numbers)
    new = AccessList(key, wanted, platform, old.shows_numbers)
    have, need = old.entries, new.entries
    had, needed = ([entry.text for entry in entries] for entries in (have, need))
    if old.start and had == needed[: len(had)]:
        return [(0, old.start + text) for text in needed[len(had) :]]
    opening = section_for(key, platform)
    if opening is None:
        return None
    if not have:
        old.shows_numbers, old.keyword = new.shows_numbers, new.keyword
    edit = _Edit(opening, old, platform, identity)
    for option in old.options.keys() - new.options.keys():
        edit.type(platform.meaning.negation + option)
    for option in new.options:
        if option not in old.options:
            edit.type(option)
    if with_remarks:
        had, needed = _with_remarks(had), _with_remarks(needed)
    pairs = list(aligned(had, needed))
    if numbers == "free" or not (old.shows_numbers and new.shows_numbers):
        return edit.commands if edit.by_order(have, need, pairs) else None
    kept = [(have[a], need[b]) for a, b in pairs if a is not None and b is not None]
    renumbered = sum(one.number != other.number for one, other in kept)
    if renumbered > max(len(kept) // 2, 1) and edit.resequencing is not None:
        spacing = _spacing(need)
        if spacing or numbers == "if cheap":
            if not edit.by_order(have, need, pairs):
                return None
            if spacing:
                edit.resequence(*spacing)
            return edit.commands
    edit.by_number(have, need)
    return edit.commands


def _with_remarks(texts: list[str]) -> list[str]:
    """Each line, marked with the entry and the remarks that it stands with."""
    marked: list[str] = []
    group: list[str] = []
    for text in texts:
        group.append(text)
        if not is_remark(text):
            marked += [f"{at} {group}" for at in range(len(group))]
            group = []
    return marked + group


def _spacing(entries: list[Entry]) -> tuple[int, int] | None:
    """The first number and the step, if the entries are evenly numbered."""
    numbers = sorted({entry.number for entry in entries if entry.number is not None})
    steps = {high - low for low, high in pairwise(numbers)} or {STEP}
    return (numbers[0], steps.pop()) if numbers and len(steps) == 1 else None


class _Edit:
    """New entries go in before old ones leave, unless the old one is in the way."""

    def __init__(
        self, opening: str, acl: AccessList, platform: Platform, identity: Callable[[str], str]
    ) -> None:
        self.commands: Commands = []
        self._opening, self._acl, self._identity = opening, acl, identity
        self._negation = platform.meaning.negation
        self._is_open = False
        forms = platform.meaning.resequence.items()
        found = ((compiled(pattern).fullmatch(opening), form) for pattern, form in forms)
        self.resequencing = next((match.expand(form) for match, form in found if match), None)

    def type(self, text: str) -> None:
        if not self._is_open:
            self.commands.append((0, self._opening))
            self._is_open = True
        self.commands.append((1, text))

    def resequence(self, first: int, step: int) -> None:
        command = f"{self.resequencing} {first} {step}"
        if command.startswith(" "):
            self.type(command.strip())
        else:
            self.commands.append((0, command))
            self._is_open = False
        self._acl.resequence(first, step)

    def by_number(self, have: list[Entry], need: list[Entry]) -> None:
        had, needed = ({(each.number, each.text) for each in side} for side in (have, need))
        self._swap(
            [entry for entry in have if (entry.number, entry.text) not in needed],
            [entry for entry in need if (entry.number, entry.text) not in had],
            have,
        )

    def by_order(
        self, have: list[Entry], need: list[Entry], pairs: list[tuple[int | None, int | None]]
    ) -> bool:
        """Put each new entry in the gap where it belongs. False if there is no room."""
        acl = self._acl
        # The new entries that go before each old one that stays, or last.
        runs: list[tuple[Entry | None, list[str], Entry | None]] = []
        run: list[str] = []
        previous = None
        for at_old, at_new in pairs:
            if at_old is None and at_new is not None:
                run.append(need[at_new].text)
            elif at_old is not None and at_new is not None:
                entry = have[at_old]
                # Such a remark goes with the entry after it, and takes up no number.
                if acl.shares_number(entry.text) and (entry.number is None or not run):
                    continue
                if run:
                    runs.append((previous, run, entry))
                run, previous = [], entry
        leaving = [have[a] for a, b in pairs if b is None and a is not None]
        placed = self._placed(runs, leaving) if acl.knows_numbers or not runs else None
        if placed is None:
            step = STEP * (max(len(texts) for _, texts, _ in runs) // STEP + 1)
            if self.resequencing is None or step * (len(have) + len(run) + 1) > _MAX_NUMBER:
                return False
            self.resequence(step, step)
            placed = self._placed(runs, leaving) or []
        self._swap(leaving, [*placed, *(Entry(None, text) for text in run)], have)
        return True

    def _placed(
        self, runs: list[tuple[Entry | None, list[str], Entry | None]], leaving: list[Entry]
    ) -> list[Entry] | None:
        acl, placed = self._acl, []
        taken = {entry.number for entry in leaving}
        for previous, texts, following in runs:
            low = (previous and previous.number) or 0
            high = (following and following.number) or 0
            count = sum(not acl.shares_number(text) for text in texts)
            if high - low <= count:
                return None
            step = (high - low) // (count + 1)
            numbers = list(range(low + step, high, step))[:count]
            # A number that is still in use would make the old entry leave before the new is in.
            if step > 1:
                numbers = [number + (number in taken) for number in numbers]
            upcoming = [high, *reversed(numbers)]
            for text in texts:
                if not acl.shares_number(text):
                    placed.append(Entry(upcoming.pop(), text))
                elif acl.shows_numbers:
                    placed.append(Entry(upcoming[-1], text))
                elif len(upcoming) > 1:  # otherwise it would land at the end of the list
                    placed.append(Entry(None, text))
        return placed

    def _swap(self, leaving: list[Entry], coming: list[Entry], have: list[Entry]) -> None:
        acl, left = self._acl, dict.fromkeys(leaving)
        shared = {each.number for each in have if acl.shares_number(each.text)}
        in_the_way: dict[object, list[Entry]] = defaultdict(list)
        for entry in leaving:
            for claim in self._claims(entry):
                in_the_way[claim].append(entry)

        def remove(entry: Entry) -> None:
            if entry in left:
                del left[entry]
                self.type(self._negation + self._name(entry, entry.number in shared))

        for entry in leaving:
            if acl.shares_number(entry.text):
                remove(entry)
        for entry in coming:
            for claim in self._claims(entry) if left else ():
                for other in in_the_way.pop(claim, ()):
                    remove(other)
            number = "" if entry.number is None else f"{acl.keyword}{entry.number} "
            self.type(number + entry.text)
        for entry in reversed(leaving):
            remove(entry)

    def _claims(self, entry: Entry) -> Iterator[object]:
        if self._acl.knows_numbers and not self._acl.shares_number(entry.text):
            yield entry.number
        if not entry.is_remark:
            yield self._identity(entry.text)

    def _name(self, entry: Entry, shares_number: bool) -> str:
        """What names this entry alone."""
        if not self._acl.shows_numbers or entry.number is None:
            return entry.text
        if shares_number:
            return self._acl.key(entry) if entry.is_remark else entry.text
        return f"{self._acl.keyword}{entry.number}"


def by_line(name: str, now: list[str], wanted: list[str], platform: Platform) -> Commands:
    """Edit a list by line number. It is never empty on the way, which would unbind it."""
    old, new = ([shown(key) for key in keys] for keys in (now, wanted))

    def command(verb: str, line: int, text: str) -> tuple[int, str]:
        return 0, f"{verb}{name} line {line}{text[len(name) :]}"

    negation, pairs, stays = platform.meaning.negation, list(aligned(old, new)), set(new)
    # An entry cannot stand twice, so one that moves has to leave first.
    gone = [at for at, other in pairs if at is not None and other is None]
    moving = {at for at in gone if old[at] in stays or is_remark(old[at])}
    if len(moving) == len(old):
        moving = {at for at in moving if old[at] in stays}
    commands = [command(negation, at + 1, old[at]) for at in sorted(moving, reverse=True)]
    both = list(enumerate((pair for pair in pairs if pair[0] not in moving), 1))
    commands += [command("", line, new[b]) for line, (a, b) in both if a is None and b is not None]
    leaving = [(line, old[a]) for line, (a, b) in both if b is None and a is not None]
    return commands + [command(negation, line, text) for line, text in reversed(leaving)]
