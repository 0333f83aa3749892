"""Turns a text that deletes a list and types it anew into edits that keep the list in force."""

from __future__ import annotations

from sproxy.configtree import remediation
from sproxy.configtree.access_lists import numbered, section_for
from sproxy.configtree.draft import Index
from sproxy.configtree.effects import Effect, Typed
from sproxy.configtree.list_edits import Numbers, gist, in_place
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.text import EXIT
from sproxy.configtree.tree import Tree, shown
from sproxy.platforms.definition import Platform, compiled


def with_lists_in_place(
    typed: list[Typed], before: Tree, after: Tree, platform: Platform
) -> list[Line] | None:
    """The lines, with edits in place of each list that they delete and type anew. None if none."""
    by_list: dict[str, list[int]] = {}
    for at, each in enumerate(typed):
        key = each.access_list
        if key is None and each.leaves and EXIT.fullmatch(each.line.text):
            key = typed[each.leaves[0]].access_list
        if key in before and key in after:
            by_list.setdefault(key, []).append(at)
    replacements = _sequenced_lists(typed, before, after, platform)
    for key, positions in by_list.items():
        deletions = [
            at for at in positions if not typed[at].path and typed[at].effect is Effect.REMOVED
        ]
        # Whatever came before the last deletion leaves no trace.
        retyped = [at for at in positions if deletions and at > deletions[-1]]
        if retyped:
            rows = [typed[at] for at in retyped]
            lines = _edits(key, rows, before[key], after[key], platform)
            if lines is not None:
                replacements.update({at: [] for at in positions})
                replacements[retyped[0]] = lines
    if not replacements:
        return None
    return [line for at, each in enumerate(typed) for line in replacements.get(at, [each.line])]


def _sequenced_lists(
    typed: list[Typed], before: Tree, after: Tree, platform: Platform
) -> dict[int, list[Line]]:
    """The same for lists of outermost lines with a `seq`: what to type in place of each line."""
    negation = platform.meaning.negation
    by_name: dict[str, list[int]] = {
        each.key.removeprefix(negation): []
        for each in typed
        if each.effect is Effect.REMOVED and not each.path and not platform.is_flat
    }
    if not by_name:
        return {}
    for at, each in enumerate(typed):
        name = each.key.removeprefix(negation).partition(" seq ")[0].partition(" description ")[0]
        if name in by_name and not each.path:
            by_name[name].append(at)
    had, has = Index(before), Index(after)
    replacements: dict[int, list[Line]] = {}
    for name, positions in by_name.items():
        if not (had.under(f"{name} seq").keys and has.under(f"{name} seq").keys):
            continue
        if any(typed[at].effect is Effect.UNKNOWN for at in positions):
            continue
        old = {key: before[key] for key in had.under(name).keys}
        new = {key: after[key] for key in has.under(name).keys}
        first = typed[positions[0]].line
        sources = {typed[at].key: typed[at].line.number for at in positions}
        replacements.update({at: [] for at in positions})
        replacements[positions[0]] = [
            Line(sources.get(line.text, first.number), first.indent, line.text)
            for line in remediation.commands(old, new, platform)
        ]
    return replacements


def _edits(
    key: str, rows: list[Typed], old: Tree, new: Tree, platform: Platform
) -> list[Line] | None:
    start = f"{shown(key)} "
    is_entry = compiled(platform.meaning.list_entries).match
    sources: dict[str, int] = {}
    has_numbers = False
    negation = platform.meaning.negation
    # These name no entry that the text has typed, unless by another spelling, so they go last.
    doubtful = [row for row in rows if row.effect is Effect.UNKNOWN]
    if any(not row.path or row.key not in new for row in doubtful):
        return None
    last = [row for row in doubtful if numbered(row.key.removeprefix(negation))[0] is None]
    named = {gist(row.key.removeprefix(negation)) for row in last}
    if last and any(gist(numbered(row.key)[1]) in named for row in rows[rows.index(last[0]) :]):
        return None
    dropped = {row.key for row in doubtful}
    new = {entry: below for entry, below in new.items() if entry not in dropped}
    for row in rows:
        if row.access_list and (row.path or row.key.startswith(start)):
            if row.key.startswith(negation):
                continue
            number, text = numbered(row.key.removeprefix(start))
            if not is_entry(text) and row.key not in old:
                return None  # it may be a short form, or a line that is not the list's at all
            sources.setdefault(text, row.line.number)
            has_numbers = has_numbers or number is not None
    first = rows[0].line
    for with_remarks in (False, True):
        numbers: Numbers = "exact" if has_numbers else "free"
        commands = in_place(key, old, new, platform, numbers, gist, with_remarks=with_remarks)
        if commands is None:
            return None
        lines = []
        for depth, text in commands:
            source = sources.get(numbered(text.removeprefix(start))[1], first.number)
            lines.append(Line(source, first.indent + depth, text))
        played = Prediction({key: old}, platform)
        played.type(lines)
        if _texts(played.tree.get(key, {})) == _texts(new):
            if last:
                lines.append(Line(first.number, first.indent, section_for(key, platform) or key))
            return lines + [Line(row.line.number, first.indent + 1, row.line.text) for row in last]
    return None


def _texts(acl: Tree) -> list[str]:
    return [numbered(shown(entry))[1] for entry in acl]
