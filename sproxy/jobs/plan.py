"""What a runner is asked to do."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy.core.results import Result
    from sproxy.plugins.function import Call


def new_jid() -> str:
    """A job id in Salt's form: twenty digits of UTC time. The last three tell apart twins."""
    moment = datetime.now(timezone.utc).strftime("%Y%m%d%H%M%S%f")
    return f"{moment[:17]}{(int(moment[17:]) + os.getpid()) % 1000:03}"


@dataclass
class Plan:
    """One call on a list of devices. Limits such as the deadline are in the context's config."""

    call: Call
    devices: Sequence[Device]
    jid: str = field(default_factory=new_jid)
    #: A survey only asks devices about themselves, so no failure stops it.
    survey: bool = False
    #: Set from any thread or a signal handler. Runners look at it several times a second.
    cancelled: bool = False
    #: Set by a runner that has processes of its own: ends them, even from a signal handler.
    kill: Callable[[], None] | None = None


class Runner(Protocol):
    """Yields exactly one result for each device of the plan, as they finish."""

    def __call__(self, ctx: Context, plan: Plan) -> Iterator[Result]: ...
