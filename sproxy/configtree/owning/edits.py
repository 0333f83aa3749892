"""The commands that take a config to the one that its owner wants."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from sproxy.configtree import remediation
from sproxy.configtree.access_lists import numbered
from sproxy.configtree.diff import between
from sproxy.configtree.draft import Index, section_at, words
from sproxy.configtree.list_edits import Commands, Numbers, gist, in_place
from sproxy.configtree.owning.patterns import Pattern
from sproxy.configtree.owning.spellings import may_be_same, without_hashed
from sproxy.configtree.parser import Line
from sproxy.configtree.predict import Prediction
from sproxy.configtree.remediation import Step
from sproxy.configtree.scope import topic
from sproxy.configtree.tree import Tree, is_access_list, shown
from sproxy.core.errors import Refused
from sproxy.platforms.definition import Platform, compiled

#: A removal may take other lines with it, which a further round puts back.
_ROUNDS = 3
#: With more pairs of a new line and a late removal than this, all are taken to be alike.
_MOST_PAIRS = 10_000


def commands(
    now: Tree,
    wanted: Tree,
    patterns: Sequence[Pattern],
    with_numbers: Collection[str],
    platform: Platform,
) -> tuple[list[Line], Tree]:
    """Also give the config that they lead to. `with_numbers` are the lists whose numbers count."""
    wanted, in_lists = dict(wanted), {}
    for key, entries in wanted.items():
        if key in now and entries is not now[key] and is_access_list(key, platform):
            numbers: Numbers = "exact" if key in with_numbers else "free"
            if edit := _list_edit(key, now[key], entries, numbers, platform):
                in_lists[key], wanted[key] = edit
    now = now if platform.is_flat else without_hashed(now, wanted)
    lines: list[Line] = []
    for _ in range(_ROUNDS):
        steps = remediation.steps(now, wanted, platform)
        if platform.is_flat:
            steps = list(_deleting_whole(steps, now, wanted, patterns, platform))
        else:
            steps = [_with_edit(step, in_lists) for step in steps]
            steps += _typed_again(steps, wanted, platform)
        typed = [line for line, _ in remediation.typed(steps, platform)]
        for line in typed:
            if compiled(platform.meaning.never_typed).match(line.text):
                raise Refused(
                    f"owns is refused, as it would take {line.text!r}, which is not safe to "
                    "type; own less, or make that change by hand"
                )
        played = Prediction(now, platform, goal=wanted)
        played.type(typed)
        lines, now, in_lists = lines + typed, played.tree, {}
        if not (left := between(now, wanted, platform)):
            return lines, now
    raise Refused(f"owns is refused, as sproxy knows no commands for this part:\n{left}")


def _list_edit(
    key: str, old: Tree, new: Tree, numbers: Numbers, platform: Platform
) -> tuple[Commands, Tree] | None:
    """The commands that edit an access list in place, and the list afterwards."""
    is_entry = compiled(platform.meaning.list_entries).match

    def texts(entries: Tree) -> list[str]:
        found = [numbered(shown(entry))[1] for entry in entries]
        start = f"{shown(key)} "
        return sorted(found, key=lambda text: "" if is_entry(text.removeprefix(start)) else text)

    shows_numbers = any(numbered(entry)[0] is not None for entry in old)
    if texts(old) == texts(new) and (numbers == "free" or not shows_numbers):
        return [], old
    for with_remarks in (False, True):
        rows = in_place(key, old, new, platform, numbers, gist, with_remarks=with_remarks)
        if rows is None:
            return None
        played = Prediction({key: old}, platform)
        played.type([Line(0, depth, text) for depth, text in rows])
        if texts(played.tree.get(key, {})) == texts(new):
            return rows, played.tree.get(key, {})
    return None


def _with_edit(step: Step, in_lists: dict[str, Commands]) -> Step:
    if not step.path and len(step.keys) == 1 and step.keys[0] in in_lists:
        return step._replace(commands=in_lists[step.keys[0]])
    return step


def _typed_again(steps: list[Step], wanted: Tree, platform: Platform) -> list[Step]:
    """A stray that goes after a new line has come may have been that line, spelt otherwise."""
    added: dict[tuple[str, ...], list[Step]] = {}
    removed: dict[tuple[str, ...], list[str]] = {}
    for step in steps:
        key = step.keys[0]
        subject = (*step.path, topic(key))
        if key not in section_at(wanted, step.path):
            if subject in added:
                removed.setdefault(subject, []).append(key)
        elif step.commands[:1] == [(0, key)] and not is_access_list(key, platform):
            added.setdefault(subject, []).append(step)
    return [
        step
        for subject, strays in removed.items()
        for step in added[subject]
        if len(strays) * len(added[subject]) > _MOST_PAIRS
        or any(may_be_same(step.keys[0], stray, platform) for stray in strays)
    ]


def _deleting_whole(
    steps: list[Step], now: Tree, wanted: Tree, patterns: Sequence[Pattern], platform: Platform
) -> Iterator[Step]:
    """Deleting `server X prefer` would leave `server X`, so delete the widest path that can go."""
    negation = platform.meaning.negation
    kept = Index(key for key in now if key in wanted)
    deleted: set[str] = set()
    for step in steps:
        if not step.commands[0][1].startswith(negation) or step.keys[0] in wanted:
            yield step
            continue
        for key in step.keys:
            parts = words(key)
            owners = (each.steps[0][0] for each in patterns if each.matches(0, key))
            length = min(map(len, owners), default=len(parts))
            while length < len(parts) and (
                kept.under(path := " ".join(parts[:length])).keys
                or compiled(platform.meaning.open_paths).search(path)
            ):
                length += 1
            command = negation + " ".join(parts[1:length])
            if command not in deleted:
                deleted.add(command)
                yield Step((), (key,), [(0, command)])
