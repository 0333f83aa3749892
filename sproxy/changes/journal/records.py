"""Makes a commit's record, and the copy of it that holds no secret."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sproxy.changes.journal.entry import Record, Records
from sproxy.configtree import diff
from sproxy.configtree.merge import excerpts
from sproxy.configtree.tree import Tree, render, shown
from sproxy.platforms.sanitize import sanitized

if TYPE_CHECKING:
    from sproxy.changes.backends.base import Config
    from sproxy.changes.plan import ChangePlan
    from sproxy.context import DeviceContext

#: Wider than the sanitizer: to seal a harmless line costs nothing while the key is at hand.
_MAY_BE_SECRET = re.compile(
    r"pass(?!ive)|secret|community|key|md5|sha\d*\b|auth|psk|token|cipher|crypt|://"
    r"|snmp-server (?:host|user)",
    re.IGNORECASE,
)


def expected(ctx: DeviceContext, plan: ChangePlan) -> Records:
    """The record of a commit that is about to be made. It may end anywhere short of the plan."""
    before, after = _sections(ctx, plan.base, plan.expected)
    typed = [line.text for lines in plan.commands for line in lines]
    removed = [shown(each.line) for each in plan.diff.operations if not each.added]
    whole = Record(
        before=before,
        after=after,
        before_digest=plan.base.digest,
        config=plan.base.text,
        sent=tuple(dict.fromkeys([*typed, *plan.diff.added])),
        removed=tuple(removed),
    )
    return with_public_copy(ctx, whole)


def observed(ctx: DeviceContext, base: Config, now: Config, hidden: list[str]) -> Records:
    """The record of a commit that took the config from `base` to `now`."""
    before, after = _sections(ctx, base, now.tree)
    whole = Record(
        before=before,
        after=after,
        observed=True,
        before_digest=base.digest,
        after_digest=now.digest,
        config=base.text if base.tree is None else "",
        hidden=tuple(hidden),
    )
    return with_public_copy(ctx, whole)


def _sections(ctx: DeviceContext, base: Config, after: Tree | None) -> tuple[Tree, Tree]:
    if base.tree is None or after is None:
        return {}, {}
    return excerpts(base.tree, after, ctx.platform)


def with_public_copy(ctx: DeviceContext, whole: Record) -> Records:
    """The copy has no digest, as one would let a weak secret be guessed from the other lines."""

    def is_secret(line: str) -> bool:
        known = _MAY_BE_SECRET.search(line) or ctx.secrets.found_in(line)
        return bool(known) or sanitized(line) != line

    before = _without(whole.before, whole.after, is_secret)
    after = _without(whole.after, whole.before, is_secret)
    changes = diff.between(whole.before, whole.after, ctx.platform)
    lacks_some = bool(changes.without(diff.between(before, after, ctx.platform)))
    incomplete = lacks_some or bool(whole.hidden)
    public = Record(before=before, after=after, observed=whole.observed, incomplete=incomplete)
    return Records(_with_latin1(ctx, whole), _with_latin1(ctx, public))


def _with_latin1(ctx: DeviceContext, record: Record) -> Record:
    return replace(record, latin1=ctx.link.latin1.found_in(render(record.before)))


def _without(tree: Tree, other: Tree, is_secret: Callable[[str], bool]) -> Tree:
    """A section that only one side has stays or goes whole, so that no half of it is restored."""
    kept = {}
    for key, below in tree.items():
        if key in other and not is_secret(key):
            kept[key] = _without(below, other[key], is_secret)
        elif key not in other and not any(map(is_secret, render({key: below}))):
            kept[key] = below
    return kept
