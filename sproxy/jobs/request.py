"""What a caller asks for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Target = str | Sequence[str]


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
