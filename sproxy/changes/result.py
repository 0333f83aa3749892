"""What came of a change."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from sproxy.configtree.diff import NO_DIFF, Diff
from sproxy.core.effect import Effect

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

#: Whether the device gave the diff, sproxy worked it out, or the config was read back for it.
DiffKind = Literal["device", "computed", "observed"]


@dataclass(frozen=True)
class ChangeResult:
    effect: Effect = Effect.UNCHANGED
    #: What was or would be changed. After a failure, what is left on the device.
    diff: Diff = field(default=NO_DIFF, repr=False)
    #: Sentences for the user. No code reads them.
    notes: tuple[str, ...] = ()
    error: Exception | None = None
    #: Whether the failure came after work had begun on the device, so that there is more to tell.
    begun: bool = False
    diff_kind: DiffKind | None = None
    #: Each text's part of the diff.
    shares: tuple[Diff, ...] = field(default=(), repr=False)
    #: Names a change that awaits its confirmation, or its time.
    commit_id: str = ""
    commit_at: str = ""

    @property
    def ok(self) -> bool:
        return self.error is None


def not_begun(ctx: DeviceContext, error: Exception) -> ChangeResult:
    """A failure before anything was sent. An interruption counts for more than what it broke."""
    return ChangeResult(error=ctx.link.error or error)
