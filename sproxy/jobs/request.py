"""What a caller asks for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import UsageError

if TYPE_CHECKING:
    from sproxy.core.terms import Step

Target = str | Sequence[str]
_LONGEST_COMMENT = 500


@dataclass(frozen=True)
class Delivery:
    """How a job's changes are to land."""

    comment: str = ""
    #: Whether it is a dry run that notes each device's steps.
    planning: bool = False
    #: Each device's steps as they were reviewed. If any now differs, nothing is sent anywhere.
    reviewed: Mapping[str, Sequence[Step]] | None = field(default=None, repr=False)
    #: Whether the changes land on all devices or on none.
    atomic: bool = False
    #: A function and its arguments, which decide whether an all-or-none change is kept.
    verify: str | None = None
    #: A compound target for that function, if not the job's own.
    verify_on: str | None = None
    #: The only devices that `verify_on` may choose.
    among: Collection[str] | None = None

    def __post_init__(self) -> None:
        if self.verify is not None and not self.atomic:
            raise UsageError("--verify needs --atomic; for a check on each device, use verify=")
        if self.verify_on is not None and self.verify is None:
            raise UsageError("--verify-on needs --verify")
        if len(self.comment) > _LONGEST_COMMENT or not self.comment.isprintable():
            raise UsageError(f"a comment is one line of at most {_LONGEST_COMMENT} characters")

    @property
    def has_phases(self) -> bool:
        return self.atomic or self.reviewed is not None

    def reviewing(self, reviewed: Mapping[str, Sequence[Step]]) -> Delivery:
        return replace(self, planning=False, reviewed=reviewed)


@dataclass(frozen=True)
class Request:
    """One function on the devices of a target. Limits and the like are in the context's config."""

    target: Target
    function: str | Callable[..., Any]
    args: Sequence[Any] = field(default=(), repr=False)
    kwargs: Mapping[str, Any] | None = field(default=None, repr=False)
    tgt_type: str = "glob"
    delimiter: str = ":"
    #: Whose job it is, if not the local user's.
    user: str | None = None
    #: The only devices that may be chosen.
    among: Collection[str] | None = None
    #: A poll may use cached grains, as a function that only reads does.
    polling: bool = False
    delivery: Delivery = field(default_factory=Delivery)
