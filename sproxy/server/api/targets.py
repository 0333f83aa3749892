"""A remote caller's target: it cannot stall the server, or guess at a secret by matching it."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.core.data import MISSING
from sproxy.core.errors import UsageError
from sproxy.inventory.matchers import Malformed, Subject, Test
from sproxy.inventory.targeting import Compiler, Target
from sproxy.jobs.redaction import redact
from sproxy.server.api.tokens import Forbidden, Token

if TYPE_CHECKING:
    from sproxy.context import Context

MAX_PATTERN = 4096
#: The most `backtracking` for a name, and for a grain or pillar value, which may be long.
_MOST = (("pcre", 4 * 16**3), ("grain_pcre", 8 * 16**2), ("pillar_pcre", 8 * 16**2))
#: Seconds that a caller's own patterns may take, over all devices.
_SECONDS = 5.0
_UNBOUNDED = re.compile(r"\)[*+{]|\(\?(?!:|i\))|\\[1-9]")


def backtracking(pattern: str) -> float:
    """A bound on the ways to match, with each repeat counted as 16.

    Python cannot interrupt a match. This reads the text and not its parse, and so errs high.
    """
    if len(pattern) > MAX_PATTERN or _UNBOUNDED.search(pattern):
        return float("inf")
    repeats, optional = (
        sum(map(pattern.count, "*+{")),
        len(re.findall(r"(?<!\()\?|\\\(\?", pattern)),
    )
    bars = pattern.count("|")
    groups = min(pattern.count("(") + 1, bars) or 1
    if repeats + optional + groups > 64:
        return float("inf")
    return float(16**repeats * 2**optional * (1 + bars / groups) ** groups)


class _Masked:
    """A device as `pillar.items` and `grains.items` would show it."""

    def __init__(self, ctx: Context, subject: Subject) -> None:
        self.device, self.host = subject.device, subject.host
        self._ctx, self._subject = ctx, subject

    def grain(self, key: str) -> Any:
        return self._mask(key, self._subject.grain(key))

    def pillar_key(self, key: str) -> Any:
        return self._mask(key, self._subject.pillar_key(key))

    def _mask(self, key: str, value: Any) -> Any:
        if value is MISSING:
            return value
        self._ctx.secrets.add_from({key: value})
        return redact(self._ctx.secrets, {key: value}).popitem()[1]


class _CallersCompiler(Compiler):
    """Restricts one target. Nodegroups and top files are the owner's, and compile as ever."""

    def __init__(self, ctx: Context, target: object, tgt_type: str) -> None:
        self._ctx, self._asked, self._trusted = ctx, (target, tgt_type), ctx.inventory.compiler
        self._spent = 0.0

    def compile(self, target: Any, tgt_type: str = "glob", delimiter: str = ":") -> Target:
        if (target, tgt_type) != self._asked:
            return self._trusted.compile(target, tgt_type, delimiter)
        return super().compile(target, tgt_type, delimiter)

    def single(self, text: str, kind: str, delimiter: str, trail: tuple[str, ...]) -> Target:
        if kind.endswith("pcre") and backtracking(text) > dict(_MOST)[kind]:
            raise Malformed(
                "the expression could take too long; through the API, it may not repeat a group, "
                "look around or refer back, and has at most 3 repeats (2 on grains and pillar)"
            )
        compiled = self._trusted.single(text, kind, delimiter, trail)
        if compiled.names is not None or kind == "nodegroup":
            return compiled

        def test(subject: Subject) -> bool:
            if self._spent > _SECONDS:
                raise UsageError(f"the target took more than {_SECONDS:g} s to match; simplify it")
            if kind.startswith("pillar"):  # rendering it is not the pattern's time
                subject.pillar_key("")
            began = time.thread_time()
            try:
                return compiled.test(_Masked(self._ctx, subject))
            finally:
                self._spent += time.thread_time() - began

        def masked(has: Test) -> Test:  # a key may be a secret too
            return lambda subject: has(_Masked(self._ctx, subject))

        mentions = (replace(each, has=each.has and masked(each.has)) for each in compiled.mentions)
        return Target(test, mentions=tuple(mentions))


def restrict(
    ctx: Context, token: Token, target: str | Sequence[str], tgt_type: str
) -> frozenset[str] | None:
    """Prepare the context for this target, and give the only devices that it may choose."""
    if isinstance(target, str) and tgt_type != "list" and len(target) > MAX_PATTERN:
        raise UsageError(f"a target has at most {MAX_PATTERN} characters, unless it is a list")
    if not isinstance(target, str) and tgt_type != "list":
        raise UsageError(f"a {tgt_type} target must be text, not a list")
    allowed, inventory = token.devices(ctx), ctx.inventory
    inventory.compiler = _CallersCompiler(ctx, target, tgt_type)
    if allowed is not None:
        named = inventory.matcher(target, tgt_type).target.names
        if outside := sorted((named or frozenset()) - allowed):
            raise Forbidden(f"the token {token.name!r} may not target {', '.join(outside[:5])}")
        found = inventory.partition(target, tgt_type)
        if allowed.isdisjoint(device.name for device in found.matched + found.undecided):
            raise Forbidden(f"the target matches no device that the token {token.name!r} may use")
    return allowed
