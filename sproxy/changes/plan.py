"""A change as values: what is wanted, and what it would take on one device."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sproxy.configtree.diff import Diff
    from sproxy.configtree.parser import Line
    from sproxy.plugins.function import Call


@dataclass(frozen=True)
class Intent:
    """Texts to apply as one commit, and the terms of that commit."""

    texts: tuple[str, ...] = field(default=(), repr=False)
    replace: bool = False
    save: bool = True
    #: Seconds until the device takes the change back by itself, or 0.
    timer: int = 0
    #: Whether the change is left for a later `confirm_commit`.
    provisional: bool = False
    verify: Call | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(6))


@dataclass(frozen=True)
class ChangePlan:
    """What an intent would do to a device. Making one leaves the running config as it is."""

    intent: Intent
    diff: Diff = field(repr=False)
    #: Each text's part of the diff.
    shares: tuple[Diff, ...] = field(repr=False)
    #: The lines to send for each text. There are none where the device takes the text as data.
    commands: tuple[tuple[Line, ...], ...] = field(default=(), repr=False)
    #: The digest of the config that the plan was made from, if that had to be read.
    base: str = ""
