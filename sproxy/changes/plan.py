"""What a change would take on one device, as a value."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sproxy.changes.backends.base import UNREAD, Config

if TYPE_CHECKING:
    from sproxy.changes.options import Intent
    from sproxy.configtree.diff import Diff
    from sproxy.configtree.inverse import Inverse
    from sproxy.configtree.parser import Line
    from sproxy.configtree.tree import Tree


@dataclass(frozen=True)
class ChangePlan:
    """What an intent would do to a device. Making one leaves the running config as it is."""

    intent: Intent
    diff: Diff = field(repr=False)
    #: Each text's part of the diff.
    shares: tuple[Diff, ...] = field(repr=False)
    #: The lines to send for each text. There are none where the device takes the text as data.
    commands: tuple[tuple[Line, ...], ...] = field(default=(), repr=False)
    #: The config that the plan was made from, with its digest.
    base: Config = field(default=UNREAD, repr=False)
    #: The config that it should lead to, where that can be told.
    expected: Tree | None = field(default=None, repr=False)
    #: The proven way back, where the device keeps none of its own.
    inverse: Inverse | None = field(default=None, repr=False)
    #: What the diff may have wrong, in sentences for the preview.
    doubts: tuple[str, ...] = ()
