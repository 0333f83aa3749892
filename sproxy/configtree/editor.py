"""What one typed line does to the section that takes it, in a config with sections."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from sproxy.configtree import companions, grouping, rules
from sproxy.configtree import tree as trees
from sproxy.configtree.abbreviations import sections, spelt, with_vlans
from sproxy.configtree.absence import surely_absent
from sproxy.configtree.access_lists import AccessList, LineList, numbered, section_for
from sproxy.configtree.draft import Draft, Path, section_at
from sproxy.configtree.effects import Effect
from sproxy.configtree.tree import GROUP, Tree
from sproxy.platforms.definition import Platform, compiled

_RESEQUENCE = re.compile(r"(.*resequence.*) (\d{1,10}) (\d{1,10})")


class Editor:
    def __init__(self, draft: Draft, platform: Platform, goal: Tree) -> None:
        self._draft, self._platform, self._goal = draft, platform, goal
        self._meaning, self._before = platform.meaning, draft.tree
        #: The negations that are in the tree only because their effect is not known.
        self._guesses: set[Path] = set()
        self._added: set[Path] = set()
        self._lists: dict[Path, AccessList] = {}
        self._line_lists: dict[str, LineList] = {}
        #: For each prefix list that was typed without numbers, the number of each entry.
        self._sequences: dict[str, dict[str, int]] = {}
        self._last_sequence: dict[str, int] = {}
        self._edited: set[Path] = set()
        #: For access lists that show no numbers, those that the device has told.
        self.numbers: Mapping[str, Sequence[int]] = {}
        #: The access lists in which a line has named a number that is only assumed.
        self.assumed: set[str] = set()
        #: The outermost sections that are open. A range or a list of VLANs opens several.
        self.roots: list[str] = []
        #: The outermost access list that the last line was about.
        self.access_list: str | None = None

    def apply(self, path: Path, text: str) -> tuple[Effect, str | None]:
        """Also give the line's key, if it is now in the config."""
        meaning, platform = self._meaning, self._platform
        self.access_list = None
        if path and (path in self._lists or trees.is_access_list(path[-1], platform)):
            return self._entry(path, text), None
        target = text.removeprefix(meaning.negation)
        if not path and meaning.acl_lines and target.startswith("access-list "):
            return self._line_entry(text, target), None
        section = self._draft.section(path)
        if self._goal and (undone := self._defaulted(path, text)):
            self._draft.remove(path, undone)
            return Effect.REMOVED, None
        if target != text and text in section:
            return Effect.SAME, text
        if target != text:
            return self._negate(path, text, target), None
        if not path and (group := trees.group_of(text, platform)):
            return self._entry((group,), text), None
        if not path and self._resequence(text):
            return Effect.SET, None
        key = self._stored(path, text)
        if not path and (batch := self._batch_line(key)) and key not in section:
            effect = self.apply((), batch)[0]
            self.roots = [key]
            self._draft.add((), key)
            return effect, key
        if listed := grouping.values(key, platform):
            self._split(path, listed[0])
            effect = max([self._add(path, each) for each in listed[1]])
            return min(effect, Effect.SET), None
        keys = [key]
        if not path:
            keys = self.roots = self._outermost(key)
            if trees.is_access_list(keys[-1], platform):
                self.access_list = keys[-1]
        effect = max([self._add(path, each) for each in keys])
        return effect, keys[-1] if keys[-1] in self._draft.section(path) else None

    def finish(self) -> None:
        """Write the lists that were edited into the tree."""
        draft = self._draft
        for path in self._edited & self._lists.keys():
            draft.refill(path, self._lists[path].lines())
        for path in self._edited:
            if path[0].startswith(GROUP) and draft.tree.get(path[0]) == {}:
                draft.remove((), path[0])
        if names := {name for name in self._line_lists if (name,) in self._edited}:
            tree = dict(draft.tree)
            for name in names:
                for key in draft.index(()).under(name).keys:
                    del tree[key]
                tree.update(trees.numbered_copies(self._line_lists[name].entries))
            draft.refill((), tree)
        self._edited = set()
        companions.hide_emptied(draft, self._goal or self._before, self._platform)

    def _batch_line(self, key: str) -> str | None:
        """For a VLAN's section, the line that lists that VLAN."""
        return companions.listing(key, self._platform) if key.count(" ") == 1 else None

    def _defaulted(self, path: Path, text: str) -> str | None:
        """The line that a command from the definition's `defaults` or `negations` takes back."""
        meaning = self._meaning
        is_special = text in meaning.defaults.values() or any(
            text.startswith(form.partition("\\")[0]) for form in meaning.negations.values()
        )
        if not is_special or text in section_at(self._goal, path):
            return None
        for key in self._draft.section(path):
            name = rules.setting(key, self._platform)
            if (name and meaning.defaults.get(name) == text) or any(
                (found := compiled(pattern).match(key)) and found.expand(form) == text
                for pattern, form in meaning.negations.items()
            ):
                return key
        return None

    def _stored(self, path: Path, text: str, *, negated: bool = False) -> str:
        """A line as the config would show it."""
        section = self._draft.section(path)
        if text in section or text in section_at(self._goal, path):
            return text
        text = spelt(text, section, self._platform, negated=negated, inner=bool(path))
        if text in section:
            return text
        if found := compiled(self._meaning.sequenced_lines).fullmatch(text):
            return self._sequenced(path, found[1], found[2])
        text = companions.with_number(text, section, self._platform)
        return text if negated else with_vlans(text, section, self._meaning.trunk_vlans)

    def _sequenced(self, path: Path, name: str, entry: str) -> str:
        """A prefix list's entry keeps its number, or gets the next."""
        start = f"{name} seq "
        keys = self._draft.index(path).under(start).keys
        numbers = self._sequences.get(name)
        if numbers is None or len(numbers) != len(keys):
            rows = (key[len(start) :].partition(" ") for key in keys)
            numbers = {text: int(number[:10]) for number, _, text in rows if number.isdecimal()}
            self._sequences[name] = numbers
            self._last_sequence[name] = max(numbers.values(), default=0)
        if entry not in numbers:
            numbers[entry] = self._last_sequence[name] = self._last_sequence[name] + 5
        return f"{start}{numbers[entry]} {entry}"

    def _outermost(self, key: str) -> list[str]:
        """The sections that an outermost line opens."""
        draft, platform = self._draft, self._platform
        if key in draft.tree:
            return [key]
        if grouping.span(key, platform):
            present = grouping.spans(draft.tree, platform)
            draft.refill((), grouping.cut(draft.tree, [key], platform))
            return grouping.parts(key, present, platform)
        if key[-1].isdecimal() and trees.is_access_list(key, platform):
            for group in draft.tree:
                if group.startswith(GROUP) and section_for(group, platform) == key:
                    return [group]
        return sections(key, draft.tree, platform)

    def _split(self, path: Path, start: str) -> None:
        """Give each value of the lines that start so a line of its own."""
        keys = self._draft.index(path).under(start).keys
        joined = (grouping.values(key, self._platform) for key in keys)
        if any(found and len(found[1]) > 1 for found in joined):
            self._draft.refill(path, grouping.singly(self._draft.section(path), self._platform))

    def _add(self, path: Path, key: str) -> Effect:
        draft, platform, negation = self._draft, self._platform, self._meaning.negation
        if key in draft.section(path):
            return Effect.SAME
        did_reset = self._reset(path, key)
        if negation + key in draft.section(path):
            draft.remove(path, negation + key)
            if self._goal:
                is_default = key not in section_at(self._goal, path)
            else:
                is_default = key != "shutdown" and (*path, key) not in self._guesses
            if is_default:
                return Effect.REMOVED
        name = rules.setting(key, platform)
        old = rules.replaced(path, key, draft.index(path), platform)
        for other in (old, *switched_off_by(key, platform)):
            if other is not None and other in draft.section(path):
                draft.remove(path, other)
        if path:
            companions.displace(draft, path, key, platform)
        draft.add(path, key)
        self._added.add((*path, key))
        if key.startswith("default "):
            return Effect.UNKNOWN
        if did_reset:
            return Effect.REMOVED
        is_known = name or old or compiled(self._meaning.off_unless_shown).match(key)
        return Effect.SET if is_known else Effect.ADDED

    def _reset(self, path: Path, command: str) -> bool:
        victims = rules.reset_by(command, self._platform) if path else None
        if victims is not None:
            for key in list(filter(victims.match, self._draft.section(path))):
                self._draft.remove(path, key, noted=False)
        return victims is not None

    def _negate(self, path: Path, text: str, target: str) -> Effect:
        target = self._stored(path, target, negated=True)
        self._sequences.clear()
        if not path:
            target = self._batch_line(target) or target
        if listed := grouping.values(target, self._platform):
            self._split(path, listed[0])
            targets = listed[1]
        else:
            targets = [target] if path else trees.vlan_sections(target, self._platform)
        effect = max([self._remove(path, each) for each in targets])
        if effect is Effect.REMOVED or not rules.setting(target, self._platform):
            self._reset(path, self._meaning.negation + target)
        if text in section_at(self._goal, path) and text not in self._draft.section(path):
            self._draft.add(path, text)
        return effect

    def _remove(self, path: Path, target: str) -> Effect:
        draft, platform, meaning = self._draft, self._platform, self._meaning
        if not path and (group := trees.group_of(f"{target} ", platform)):
            target = group  # naming one entry of a numbered ACL removes all of it
        elif found := compiled(meaning.defining_lines).match(target):
            target = found[1]
        gone = self._named_by(path, target)
        if not path and (section := companions.listing(target, platform)) in draft.tree:
            gone.append(str(section))
        for key in gone:
            draft.remove(path, key)
            self._lists.pop((*path, key), None)
            if not path and trees.is_access_list(key, platform):
                self.access_list = key
        # A line that was only typed may have been on by default, and is now off.
        if any((*path, key) not in self._added for key in gone):
            return Effect.REMOVED
        target = trees.shown(target)
        # The device may file a line elsewhere in its section, and an unknown one may open any.
        outermost = not path or is_outermost(target, platform)
        scope = draft.tree if outermost else draft.section(path[:1])
        # Many things but interfaces are shut down until the config says otherwise.
        unsure = target == "shutdown" and not (path and path[0].startswith("interface "))
        if not unsure and surely_absent(target, scope, platform):
            return Effect.REMOVED if gone else Effect.ABSENT
        draft.add(path, meaning.negation + target)
        self._guesses.add((*path, target))
        return Effect.UNKNOWN

    def _named_by(self, path: Path, target: str) -> list[str]:
        """The lines that the negation of `target` removes."""
        platform, index = self._platform, self._draft.index(path)
        only_itself = compiled(self._meaning.shared_lines).match(target)
        if only_itself or target.startswith(GROUP):
            return [target] if target in self._draft.section(path) else []
        gone = list(index.under(target).keys)
        name = rules.setting(target, platform)
        if name == target:  # `no enable secret` leaves `enable secret level 5`
            gone = [key for key in gone if rules.setting(key, platform) in (name, None)]
        if name and not gone and (other := rules.replaced(path, target, index, platform)):
            return [other]
        return gone

    @cached_property
    def _shows_numbers(self) -> bool:
        acls = (v for key, v in self._before.items() if trees.is_access_list(key, self._platform))
        return self._meaning.shows_numbers or any(
            entry[0].isdecimal() for acl in acls for entry in acl
        )

    def _list(self, path: Path) -> AccessList:
        if path not in self._lists:
            lines, goal = self._draft.section(path), section_at(self._goal, path)
            shows = not lines and self._shows_numbers
            if goal:
                shows = any(numbered(entry)[0] is not None for entry in goal)
            asked = self.numbers.get(path[-1], ())
            self._lists[path] = acl = AccessList(path[-1], lines, self._platform, shows, asked)
            if goal and not lines:
                acl.keyword = AccessList(path[-1], goal, self._platform, shows).keyword
        return self._lists[path]

    def _entry(self, path: Path, text: str) -> Effect:
        """Add an entry to an access list or remove one, by its number or by its text."""
        if len(path) == 1:
            self.access_list = path[0]
            if path[0] not in self._draft.tree:
                self._draft.add((), path[0])
        acl, target = self._list(path), text.removeprefix(self._meaning.negation)
        effect = Effect.SET
        if acl.assumes_numbers and numbered(target)[0] is not None:
            self.assumed.add(path[-1])
        if (found := _RESEQUENCE.fullmatch(text)) and found[1] == "resequence":
            acl.resequence(int(found[2]), int(found[3]))
        elif target == text:
            if not acl.add(text):
                return Effect.SAME
        elif gone := acl.remove(target):
            self._draft.removed += [(path, key, {}) for key in gone]
        elif acl.lacks(target):
            return Effect.ABSENT
        else:
            acl.guess(text, target)
            effect = Effect.UNKNOWN
        self._edited.add(path)
        return effect

    def _resequence(self, text: str) -> bool:
        found = _RESEQUENCE.fullmatch(text)
        if found is None:
            return False
        for key in self._draft.tree:
            if not trees.is_access_list(key, self._platform):
                continue
            opening = section_for(key, self._platform) or ""
            for pattern, form in self._meaning.resequence.items():
                named = compiled(pattern).fullmatch(opening)
                if named and named.expand(form) == found[1]:
                    self._list((key,)).resequence(int(found[2]), int(found[3]))
                    self._edited.add((key,))
                    self.access_list = key
                    return True
        return False

    def _line_entry(self, text: str, target: str) -> Effect:
        name = " ".join(target.split()[:2])
        if name not in self._line_lists:
            self._line_lists[name] = LineList(name, self._draft.index(()).under(name).keys)
        if target == text:
            if not self._line_lists[name].add(text):
                return Effect.SAME
        elif removed := self._line_lists[name].remove(target):
            self._draft.removed.append(((), removed, {}))
        else:
            if text not in self._draft.tree:
                self._draft.add((), text)
            return Effect.UNKNOWN
        self._edited.add((name,))
        return Effect.SET


def switched_off_by(key: str, platform: Platform) -> list[str]:
    """The negations that a line takes the place of, as an address does of `no ip address`."""
    starts = (rules.setting(key, platform), " ".join(key.split(" ", 2)[:2]))
    return [platform.meaning.negation + start for start in starts if start and start != key]


def is_outermost(text: str, platform: Platform) -> bool:
    meaning = platform.meaning
    return bool(
        compiled(meaning.global_lines).match(text) or compiled(meaning.sections).match(text)
    )
