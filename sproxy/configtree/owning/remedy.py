"""Turns a text that owns a part of the config into an ordinary text, which merges."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sproxy.configtree import grouping, names
from sproxy.configtree.abbreviations import sections, spelt
from sproxy.configtree.access_lists import is_remark, numbered
from sproxy.configtree.effects import Typed
from sproxy.configtree.owning import edits
from sproxy.configtree.owning.patterns import Pattern, grafted, inside, read
from sproxy.configtree.owning.sequences import with_sequences
from sproxy.configtree.owning.sorting import SortedText, with_sections_marked
from sproxy.configtree.owning.spellings import as_shown
from sproxy.configtree.owning.terms import with_whole_lists
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.text import EXIT
from sproxy.configtree.tree import Tree, copy, is_access_list, key_of, shown
from sproxy.core.errors import Refused, suggest
from sproxy.platforms.definition import Platform, compiled


class Remedy(NamedTuple):
    commands: list[Line]
    #: The config that they should lead to.
    after: Tree


def remedy(
    config: Tree,
    lines: Sequence[Line],
    owns: Sequence[str],
    platform: Platform,
    allow_empty: bool = False,
) -> Remedy:
    """The text's lines outside what it owns as they are, and the fewest commands for the rest."""
    given = [read(each, platform, config) for each in owns]
    lines = with_sections_marked(lines, config, platform)
    patterns = with_whole_lists(config, played({}, lines, platform), given, platform)[1]
    lines = with_sequences(lines, config, patterns, platform)
    # Typed into a config that lacks all that is owned, the text says what that part is to be.
    emptied = grafted(config, _interfaces(lines, config, patterns, platform), patterns, platform)
    prediction = Prediction(emptied, _numbering(config, platform))
    typed = prediction.type(lines)
    text = SortedText(typed, config, copy(inside(prediction.tree, patterns)), patterns, platform)
    text.keep_neighbours(prediction.removed)
    outside, last = text.outside()
    if not allow_empty:
        for pattern, whole in zip(given, patterns, strict=True):
            _refuse_if_empty(pattern, whole, text.said, config, platform)
    owned = with_whole_lists(config, text.said, given, platform)[0]
    owned = as_shown(owned, inside(config, patterns), platform)
    # A physical interface cannot go, so it is emptied.
    is_fixed = compiled(platform.meaning.fixed_sections).match
    for key in filter(is_fixed, config):
        if not grouping.span(key, platform) and any(each.covers((key,)) for each in patterns):
            owned.setdefault(key, {})
    with_numbers = {
        row.path[0] for row in typed if row.path and numbered(row.key)[0] is not None
    }.difference(key for key in owned if _has_terms(key, given))

    # What an outside line refers to is defined before that line.
    first_use, needed = _first_use(outside, owned, config, platform)
    commands = [row.line for row in outside[:first_use]]
    now = played(config, commands, platform)
    if needed:
        defining, now = edits.commands(now, now | needed, patterns, with_numbers, platform)
        rest = [row.line for row in outside[first_use:]]
        commands += [*defining, *rest]
        now = played(now, rest, platform)
    wanted = grafted(now, owned, patterns, platform)
    remaining, now = edits.commands(now, wanted, patterns, with_numbers, platform)
    return Remedy([*commands, *remaining, *last], played(now, last, platform))


def played(config: Tree, lines: Sequence[Line], platform: Platform) -> Tree:
    prediction = Prediction(config, platform)
    prediction.type(lines)
    return prediction.tree


def _numbering(config: Tree, platform: Platform) -> Platform:
    """Only its access lists tell whether a device shows their numbers, and all may be owned."""
    lists = (entries for key, entries in config.items() if is_access_list(key, platform))
    if any(numbered(entry)[0] is not None for entries in lists for entry in entries):
        return replace(platform, meaning=replace(platform.meaning, shows_numbers=True))
    return platform


def _interfaces(
    lines: Sequence[Line], config: Tree, patterns: Sequence[Pattern], platform: Platform
) -> Tree:
    """The owned interfaces that a text opens, empty. Only the config knows how they are spelt."""
    outermost = (spelt(key_of(line), config, platform) for line in lines if not line.indent)
    opened = (each for each in outermost if each.startswith("interface "))
    return {
        key: {}
        for each in opened
        for key in sections(each, config, platform)
        if key in config and any(pattern.covers((key,)) for pattern in patterns)
    }


def _has_terms(key: str, patterns: Sequence[Pattern]) -> bool:
    return any(len(each.steps) > 1 and each.matches(0, key) for each in patterns)


def _refuse_if_empty(
    pattern: Pattern, whole: Pattern, said: Tree, config: Tree, platform: Platform
) -> None:
    """A variable that is missing, or a slip in the pattern, must not wipe a part of the config."""
    ours, theirs = (list(_matched(tree, whole)) for tree in (said, config))
    if whole != pattern:  # a term of an access list
        entries = (numbered(shown(entry))[1] for _, below in ours for entry in below)
        ours = ours if any(pattern.matches(1, entry) for entry in entries) else []
    if not ours and not theirs:
        length = len(pattern.steps[0][0])
        starts = {" ".join(shown(key).split()[platform.is_flat : length]) for key in config}
        hint = suggest(pattern.text, starts) if len(pattern.steps) == 1 else ""
        raise Refused(
            f"owns {pattern.text!r} matches nothing in the text or in the config; correct it, or "
            f"pass allow_empty=true if there are to be no such lines{hint}"
        )
    if not ours or (
        _has_content(theirs, whole, platform) and not _has_content(ours, whole, platform)
    ):
        raise Refused(
            f"the text has nothing in {pattern.text!r}, so all that the device has there would be "
            "removed; pass allow_empty=true if that is meant"
        )


def _matched(tree: Tree, pattern: Pattern, depth: int = 0) -> Iterator[tuple[str, Tree]]:
    for key, below in tree.items():
        if pattern.matches(depth, key):
            if depth + 1 == len(pattern.steps):
                yield key, below
            else:
                yield from _matched(below, pattern, depth + 1)


def _has_content(matched: list[tuple[str, Tree]], pattern: Pattern, platform: Platform) -> bool:
    """Whether there is more than the headings of sections, and remarks."""
    if platform.is_flat:
        return any(len(key.split()) > len(pattern.steps[0][0]) for key, _ in matched)
    lines = (line for _, below in matched for line in below)
    return not all(map(is_remark, lines))


def _first_use(
    outside: list[Typed], owned: Tree, config: Tree, platform: Platform
) -> tuple[int, Tree]:
    """The owned definitions that are new and used outside, and where the first use starts."""
    new = {key: names.defined(key, platform) for key in owned if key not in config}
    wanted = names.all_defined(new, platform) - names.all_defined(config if new else (), platform)
    first, start, used = len(outside), 0, set[names.Name]()
    for at, row in enumerate(() if platform.is_flat else outside):
        start = start if row.path or EXIT.fullmatch(row.line.text) else at
        if found := wanted & names.used(row.key, platform):
            first, used = min(first, start), used | found
    if not used:
        return first, {}
    # A definition may itself use others.
    return first, {
        key: owned[key]
        for key, name in new.items()
        if name in used or (name in wanted and names.rank(key, platform) is not None)
    }
