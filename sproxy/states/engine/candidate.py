"""Config states: each gives a piece of config text, and any number of pieces make one commit."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

from sproxy.changes.options import ChangeOptions, Owned
from sproxy.core.drift import DIFF_HEADING
from sproxy.jobs.review import DERIVED
from sproxy.plugins.function import trait
from sproxy.states.engine.model import Outcome, outcome
from sproxy.states.envelope import change_envelope

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

#: Keys of the engine's envelope that a state's result keeps.
_KEPT = ("commit_id", "outcome")
#: Junos statements that can remove any part of the config without naming it.
_SWEEPING = r"^\s*(delete|deactivate)( system| snmp)?\s*$|\b(replace|delete):"


@dataclass(frozen=True)
class Piece:
    text: str
    #: What the state reports beside the diff, such as the servers that it adds.
    changes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Candidate:
    """A config state whose arguments have been checked."""

    #: Gives the text, when the state's turn comes.
    build: Callable[[], Piece]
    options: ChangeOptions = field(default_factory=ChangeOptions)
    debug: bool = False
    #: Matches config text that would alter what `build` reads from the device.
    reads: str = ""
    #: The part of the config that is to be exactly the text.
    owned: Owned | None = None
    #: Patterns, in each syntax, for the lines that `build` itself keeps exact.
    keeps: tuple[str, ...] = ()
    #: The text, if it is known before the run.
    text: str = field(default="", repr=False)

    def follows(self, earlier: Sequence[Candidate], pieces: Sequence[Piece]) -> bool:
        """Whether sharing a commit with these pieces ends as it would if it ran after them."""
        if self.options != earlier[0].options or self.options.replace:
            return False
        if self.reads and any(each.owned for each in earlier):
            return False
        stale = f"(?im){self.reads}|{_SWEEPING}"
        return not (self.reads and any(re.search(stale, piece.text) for piece in pieces))


def config_state(func: Callable[..., Candidate]) -> Callable[..., Outcome]:
    """Make a state of a function that gives a Candidate. Called directly, it commits alone."""

    @trait("candidate", func)
    @functools.wraps(func)
    def state(ctx: DeviceContext, /, name: str, *args: Any, **kwargs: Any) -> Outcome:
        candidate = func(ctx, name, *args, **kwargs)
        return {"name": name, **commit(ctx, [candidate], [candidate.build()], ctx.test)[0]}

    return state


def commit(
    ctx: DeviceContext, candidates: Sequence[Candidate], pieces: Sequence[Piece], test: bool
) -> list[Outcome]:
    """Commit the pieces as one, and give each its own outcome."""
    from sproxy.changes import steps
    from sproxy.changes.engine import apply
    from sproxy.changes.result import ChangeResult
    from sproxy.configtree.diff import NO_DIFF

    options = replace(candidates[0].options, test=test)
    # An owner with no text has the most to do.
    sends = [bool(c.owned or p.text.strip()) for c, p in zip(candidates, pieces, strict=True)]
    texts = [piece.text for piece in compress(pieces, sends)]
    sending = list(compress(candidates, sends))
    owned = [candidate.owned for candidate in sending]
    derived = [at for at, candidate in enumerate(sending) if candidate.reads]
    if any(c.reads and not piece.text.strip() for c, piece in zip(candidates, pieces, strict=True)):
        steps.note(ctx, steps.unchanged([DERIVED]))
    result = apply(ctx, texts, options, derived=derived, owned=owned) if texts else ChangeResult()
    if not result.ok:
        return failures(change_envelope(ctx, result), len(pieces))
    # A change that no piece accounts for is the first one's.
    divided = len(texts) > 1 and result.diff and any(result.shares)
    shares = iter(result.shares if divided else [result.diff])
    found = []
    for candidate, piece, is_sent in zip(candidates, pieces, sends, strict=True):
        share = replace(result, diff=next(shares, NO_DIFF) if is_sent else NO_DIFF)
        if result.diff_kind == "observed" and share.diff != result.diff:
            share = replace(share, diff_kind="computed")  # only the whole is read back
        envelope = change_envelope(ctx, share, piece.text if candidate.debug else "")
        found.append(from_envelope(envelope, test, options.commit, piece.changes))
    return found


def failures(envelope: Mapping[str, Any], count: int) -> list[Outcome]:
    """The outcomes of states whose commit failed. The first shows what is left on the device."""
    kept = {key: envelope[key] for key in _KEPT if key in envelope}
    left = envelope.get("diff") and envelope.get("outcome") in ("left", "unknown")
    changes = [{"diff": envelope["diff"]} if left else {}, *[{}] * (count - 1)]
    return [outcome(False, str(envelope["comment"]), each, **kept) for each in changes]


def from_envelope(
    envelope: Mapping[str, Any],
    test: bool,
    committed: bool = True,
    summary: Mapping[str, Any] | None = None,
) -> Outcome:
    """A state's outcome from what `net.load_config` would return."""
    if envelope["result"] is False:
        return failures(envelope, 1)[0]
    if envelope["already_configured"]:
        return outcome(True, "Already configured.")
    diff, loaded, changes = envelope["diff"], envelope.get("loaded_config"), dict(summary or {})
    kept = {key: envelope[key] for key in ("commit_id", "diff_kind") if key in envelope}
    if test or not committed or "commit_at" in envelope:
        comment = envelope["comment"]
        comment += f"\n\nLoaded config:\n\n{loaded}" if loaded else ""
        return outcome(None, pending(comment, diff), changes, **kept)
    changes |= {"diff": diff, **({"loaded_config": loaded} if loaded else {})}
    return outcome(True, f"Configuration changed!\n{envelope['comment']}", changes, **kept)


def pending(comment: str, diff: str) -> str:
    """The comment of a state whose change is yet to be made."""
    return f"{comment}\n\n{DIFF_HEADING}{diff}" if diff else comment
