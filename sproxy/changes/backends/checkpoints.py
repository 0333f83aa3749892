"""A copy of the config that the device keeps while a change is typed, and can return to."""

from __future__ import annotations

import contextlib
import re

from sproxy.changes.backends import sessions
from sproxy.changes.backends.console import Console, filled
from sproxy.core.errors import Refused, Rejected
from sproxy.platforms.definition import Checkpoint


def make(console: Console, commands: Checkpoint) -> str:
    """Give the new checkpoint's name, or "" if the device makes none. The device is locked."""
    name = sessions.new_name()
    try:
        for old in dict.fromkeys(re.findall(r"\w+", console.run(commands.show))):
            if sessions.is_leftover(old):
                remove(console, commands, old)
        console.demand(filled(commands.make, name=name))
    except (Refused, Rejected):  # it may have as many as it can hold
        return ""
    return name


def restore(console: Console, commands: Checkpoint, name: str) -> None:
    console.demand(filled(commands.restore, name=name), commands.restored)


def remove(console: Console, commands: Checkpoint, name: str) -> None:
    """One that stays is removed before the next is made."""
    with contextlib.suppress(Refused):
        console.say(filled(commands.remove, name=name))
