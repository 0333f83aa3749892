"""What typing some texts would do to a config, and the fewest commands that do it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sproxy.configtree import names, rules
from sproxy.configtree.diff import Diff, between
from sproxy.configtree.editor import is_outermost
from sproxy.configtree.effects import Effect, Typed
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.retyping import with_lists_in_place
from sproxy.configtree.scope import topic
from sproxy.configtree.syntaxes import own_syntax
from sproxy.configtree.text import EXIT
from sproxy.configtree.tree import Tree, shown
from sproxy.platforms.definition import Meaning, Platform, compiled


@dataclass(frozen=True)
class Forecast:
    #: It may share sections with the config that it came from, so neither is to be edited.
    after: Tree
    diff: Diff
    #: What each piece changes.
    shares: tuple[Diff, ...]
    #: What to type for each piece.
    commands: tuple[tuple[Line, ...], ...]
    #: The access lists that a line edits by a sequence number that is only assumed.
    assumed: frozenset[str] = frozenset()


def forecast(
    before: Tree,
    pieces: Sequence[Sequence[Line]],
    platform: Platform,
    numbers: Mapping[str, Sequence[int]] | None = None,
) -> Forecast:
    """`numbers` has the sequence numbers of access lists that show none."""
    numbers = numbers or {}
    prediction, doubts = Prediction(before, platform, numbers=numbers), _Doubts(platform)
    shares, commands = [], []
    assumed: set[str] = set()
    for lines in pieces:
        earlier = prediction.tree
        typed = prediction.type(lines)
        if syntax := own_syntax(platform):
            lines = syntax.needed(typed)
        elif platform.meaning != Meaning():
            edited = with_lists_in_place(typed, earlier, prediction.tree, platform)
            if edited is not None:
                valid = {k: v for k, v in numbers.items() if earlier.get(k) is before.get(k)}
                prediction = Prediction(earlier, platform, numbers=valid)
                typed = prediction.type(edited)
            needed = _needed(typed, doubts, platform)
            lines, as_written = _in_safe_order(needed, earlier, platform), [t.line for t in needed]
            if lines != as_written and not _leads_to(prediction.tree, earlier, lines, platform):
                lines = as_written
        shares.append(between(earlier, prediction.tree, platform))
        commands.append(tuple(lines))
        assumed |= prediction.assumed
    diff = shares[0] if len(shares) == 1 else between(before, prediction.tree, platform)
    return Forecast(prediction.tree, diff, tuple(shares), tuple(commands), frozenset(assumed))


def _leads_to(after: Tree, before: Tree, lines: Sequence[Line], platform: Platform) -> bool:
    """Another order must mean the same. It may not, where a line names a list of things."""
    played = Prediction(before, platform)
    played.type(lines)
    return not between(after, played.tree, platform)


class _Doubts:
    """Where the lines so far may have changed more than is predicted, so that none is left out."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._everywhere = False
        #: Outermost sections in which anything may have changed, and those with any change.
        self._sections: set[str] = set()
        self._changed: set[str] = set()
        #: The subjects of outermost lines, under (), and of the lines of each section.
        self._subjects: set[tuple[tuple[str, ...], str]] = set()

    def covers(self, typed: Typed) -> bool:
        if self._everywhere or (typed.path, self._subject(typed.key)) in self._subjects:
            return True
        if not typed.path:
            return False
        outermost = typed.path[0]
        if typed.effect is Effect.ABSENT and outermost in self._changed:
            return True  # a new interface, for one, may be shut down without a line that says so
        return outermost in self._sections or ((), topic(outermost)) in self._subjects

    def note(self, typed: Typed) -> None:
        outermost = typed.path[0] if typed.path else typed.key
        self._changed.add(outermost)
        if typed.access_list is not None and typed.effect is not Effect.UNKNOWN:
            return
        for cause, affected in self._platform.meaning.side_effects.items():
            if compiled(cause).match(typed.key) or compiled(cause).match(outermost):
                self._subjects.add(((), affected))
                self._everywhere = self._everywhere or not affected
        if typed.effect is Effect.UNKNOWN and not typed.path:
            self._everywhere = True
        elif typed.effect >= Effect.REMOVED and typed.path:
            self._sections.add(outermost)
        elif typed.effect >= Effect.ADDED:
            self._subjects.add((typed.path, self._subject(typed.key)))

    def _subject(self, text: str) -> str:
        if self._platform.is_flat and text.startswith("set "):
            return text.partition(' "')[0] if text.endswith('"') else text.rpartition(" ")[0]
        return topic(text)


def _needed(typed: list[Typed], doubts: _Doubts, platform: Platform) -> list[Typed]:
    """The lines that may change something, and those that lead to the right section for them."""
    kept: set[int] = set()
    # Lines that leave a section which was entered, and unindented ones that may enter one unseen.
    leaving: list[int] = []
    entering: list[int] = []
    margin = min((each.line.indent for each in typed), default=0)
    opened = {at for each in typed for at in each.openers[-1:]}
    for at, each in enumerate(typed):
        is_exit = EXIT.fullmatch(each.line.text)
        is_bare = each.line.indent == margin and not platform.is_flat
        is_global = (
            is_bare
            and not each.path
            and is_outermost(each.key.removeprefix(platform.meaning.negation), platform)
        )
        only_enters = at in opened and each.effect is Effect.SAME
        if is_exit:
            if not kept.isdisjoint(each.leaves) or (not each.leaves and at - 1 in kept):
                kept.add(at)
            entering = []
        elif each.effect > Effect.ABSENT or (not only_enters and doubts.covers(each)):
            held = compiled(platform.meaning.held_lines).match
            if is_global:
                entering = [n for n in entering if held(f"{typed[n].key}\n{each.key}")]
            for needed in (at, *leaving, *(entering if is_bare else ())):
                kept.update((needed, *typed[needed].openers))
            leaving, entering = [], []
            if each.effect > Effect.ABSENT:
                doubts.note(each)
        elif not kept.isdisjoint(each.leaves):
            leaving.append(at)
        elif is_global or at in opened:
            entering = []
        elif is_bare and each.access_list is None and not rules.setting(each.key, platform):
            entering = [at] if each.effect is Effect.SAME else entering
    return [typed[at] for at in sorted(kept)]


def _in_safe_order(typed: list[Typed], before: Tree, platform: Platform) -> list[Line]:
    """Define a new thing before the first line that uses it, and remove one after the last."""
    lines = [each.line for each in typed]
    if platform.is_flat or any(each.effect is Effect.UNKNOWN for each in typed):
        return lines
    negation = platform.meaning.negation
    blocks: list[list[Typed]] = []
    for each in typed:
        if blocks and (each.path or EXIT.fullmatch(each.line.text)):
            blocks[-1].append(each)
        else:
            blocks.append([each])
    # Only indentation shows for certain where a section ends.
    if len(blocks) < 2 or any(each.path and each.line.indent <= lines[0].indent for each in typed):
        return lines
    heads = [block[0].key.removeprefix(negation) for block in blocks]
    if not all(is_outermost(shown(head), platform) or head in before for head in heads):
        return lines
    defined = [names.defined(head, platform) for head in heads]
    removed = {
        name
        for name, block in zip(defined, blocks, strict=True)
        if block[0].effect is Effect.REMOVED
    }
    if not any(defined):
        return lines
    uses = [{name for each in block for name in names.used(each.key, platform)} for block in blocks]
    first_use: dict[names.Name, int] = {}
    for at, used in enumerate(uses):
        for each_name in used:
            first_use.setdefault(each_name, at)
    rebuilt = {
        name
        for name, block in zip(defined, blocks, strict=True)
        if block[0].effect is not Effect.REMOVED
    }
    places: list[tuple[int, int, int]] = []
    for at, (name, head) in enumerate(zip(defined, heads, strict=True)):
        if (
            name is None
            or names.rank(head, platform) is None
            or (name in removed and name in rebuilt)
        ):
            places.append((at, 0, at))
        elif name in removed:
            still_bound = head in before and next(names.users(before, {name}, platform), None)
            places.append((len(blocks), -name[0], at) if still_bound else (at, 0, at))
        else:
            places.append(
                (min(at, first_use.get(name, at)), name[0] - len(platform.meaning.named), at)
            )
    return [each.line for *_, at in sorted(places) for each in blocks[at]]
