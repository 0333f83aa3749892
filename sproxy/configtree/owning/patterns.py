"""The patterns of `owns`, and the part of a config that they match."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sproxy.configtree.abbreviations import spelt
from sproxy.configtree.access_lists import section_for
from sproxy.configtree.draft import Path, unquoted, words
from sproxy.configtree.parser import MAX_DEPTH
from sproxy.configtree.tree import GROUP, Tree, keeps_order, lists, member_of, shown
from sproxy.core.errors import Refused
from sproxy.platforms.definition import Platform, compiled

#: The first words of a line.
Start = tuple[str, ...]


@dataclass(frozen=True)
class Pattern:
    #: As the user wrote it.
    text: str
    #: For each level of sections, the spellings of the words that a line there starts with.
    steps: tuple[tuple[Start, ...], ...]

    def matches(self, depth: int, key: str) -> bool:
        for start in self.steps[depth]:
            if start[-1] == "*" or start[-1] in key:  # most lines fail here, unsplit
                line = _words(shown(key))
                if len(line) >= len(start) and _agree(start, line):
                    return True
        return False

    def leads_along(self, path: Path) -> bool:
        """Whether the pattern matches these nested lines, as far as both go."""
        return all(self.matches(at, key) for at, key in enumerate(path[: len(self.steps)]))

    def covers(self, path: Path) -> bool:
        """Whether it owns the last of these nested lines."""
        return len(path) >= len(self.steps) and self.leads_along(path)

    def overlaps(self, other: Pattern) -> bool:
        """Whether there could be a line that both own."""
        return all(
            any(_may_agree(one, two) for one in ours for two in theirs)
            for ours, theirs in zip(self.steps, other.steps, strict=False)
        )


def _words(text: str) -> Start:
    return tuple(map(unquoted, words(text)))


def _agree(start: Start, line: Start) -> bool:
    return all(word in ("*", other) for word, other in zip(start, line, strict=False))


def _may_agree(one: Start, other: Start) -> bool:
    return all(a == b or "*" in (a, b) for a, b in zip(one, other, strict=False))


def read(text: str, platform: Platform, config: Tree | None = None) -> Pattern:
    """`config` helps to expand the short name of an interface."""
    steps: list[list[str]] = [[]]
    for word in words(text):
        if word == ">":
            steps.append([])
        elif word != "*" and "*" in word and word == unquoted(word):
            raise Refused(f"owns {text!r}: `*` stands for one whole word, and not a part of one")
        else:
            steps[-1].append(word)
    if not all(steps) or len(steps) > MAX_DEPTH or "\n" in text.strip():
        raise Refused(
            f"owns {text!r} is no pattern; give the first words of a line, such as 'logging host' "
            "or 'interface * > ip helper-address', or a list of such patterns"
        )
    if platform.is_flat:
        return Pattern(text, (_paths([word for step in steps for word in step], platform),))
    spellings = (
        _spellings(" ".join(step), platform, {} if depth else config or {}, inner=depth > 0)
        for depth, step in enumerate(steps)
    )
    return Pattern(text, tuple(spellings))


def _paths(path: list[str], platform: Platform) -> tuple[Start, ...]:
    """A path is owned with its marks, such as `deactivate`."""
    line = " ".join(path if path[0] == "set" else ["set", *path])
    if line == "set":
        raise Refused("owns 'set' names no path; to own the whole config, use replace=true")
    for pattern, form in platform.meaning.stored_forms.items():
        line = compiled(pattern).sub(form, line)
    return tuple((verb.strip(), *_words(line)[1:]) for verb in ("set", *platform.meaning.marks))


def _spellings(step: str, platform: Platform, section: Tree, inner: bool) -> tuple[Start, ...]:
    found = [step, spelt(step, section, platform, negated=True, inner=inner)]
    # A numbered access list is one list, whether the config shows it as lines or as a section.
    as_lines = f"access-list {step.rpartition(' ')[2]}"
    as_section = section_for(GROUP + as_lines, platform)
    if as_section and step in (as_lines, as_section):
        found += [as_lines, as_section]
    return tuple(dict.fromkeys(map(_words, found)))


def _matching(patterns: Sequence[Pattern], depth: int, key: str) -> tuple[bool, list[Pattern]]:
    """Whether a line is owned whole, and the patterns that match it."""
    found = [each for each in patterns if each.matches(depth, key)]
    return any(len(each.steps) == depth + 1 for each in found), found


def inside(tree: Tree, patterns: Sequence[Pattern], depth: int = 0) -> Tree:
    """The owned lines, under the sections that hold them."""
    owned: Tree = {}
    for key, below in tree.items():
        whole, deeper = _matching(patterns, depth, key)
        if whole:
            owned[key] = below
        elif deeper and (part := inside(below, deeper, depth + 1)):
            owned[key] = part
    return owned


def grafted(
    tree: Tree, owned: Tree, patterns: Sequence[Pattern], platform: Platform, path: Path = ()
) -> Tree:
    """The config with `owned` in place of all that the patterns match."""
    result: Tree = {}
    for key, below in tree.items():
        whole, deeper = _matching(patterns, len(path), key)
        if deeper and not whole:
            result[key] = grafted(below, owned.get(key, {}), deeper, platform, (*path, key))
        elif not whole:
            result[key] = below
    ours = {key: below for key, below in owned.items() if key not in result}
    result |= ours
    if not ours:
        return result
    if path and keeps_order(path[-1], platform):
        return {key: result[key] for key in _merged(list(tree), list(result), ours, str)}
    earlier = lists(tree, platform)
    for name, keys in lists(result, platform).items():
        if any(key in ours for key in keys) and not all(key in ours for key in keys):
            member = partial(member_of, name=name) if platform.is_flat else str
            for key in _merged(earlier.get(name, []), keys, ours, member):
                result[key] = result.pop(key)
    return result


def _merged(old: list[str], new: list[str], ours: Tree, member: Callable[[str], str]) -> list[str]:
    """The order of a list that is owned in part. The members that are not owned stay in place."""
    lines: dict[str, list[str]] = {}
    for key in new:
        lines.setdefault(member(key), []).append(key)
    theirs = {member(key) for key in new if key not in ours}
    places = dict.fromkeys(map(member, old))
    # Each owned member that stays takes the next owned place, with the new ones just before it.
    runs: list[list[str]] = [[]]
    for each in lines:
        if each not in theirs:
            runs[-1].append(each)
            if each in places:
                runs.append([])
    upcoming = iter(runs)
    order: list[str] = []
    end = None
    for each in places:
        if each in theirs:
            order.append(each)
        else:
            order += next(upcoming) if each in lines else []
            end = len(order)
    end = len(order) if end is None else end
    order[end:end] = runs[-1]
    return [key for each in order for key in lines[each]]
