"""What a piece of work did to a device."""

from __future__ import annotations

from enum import Enum


class Effect(str, Enum):
    """Members are in order of how much attention they need. Each equals its own text."""

    #: The device is as it was.
    UNCHANGED = "unchanged"
    #: A change failed, and sproxy took it back.
    UNDONE = "undone"
    #: A change was not confirmed, and the device's timer took it back.
    REVERTED = "reverted"
    #: The device took the change, or a command that is not known to be read-only.
    CHANGED = "changed"
    #: A change failed, and a known part of it is still on the device.
    LEFT = "left"
    #: The device may or may not have changed.
    UNKNOWN = "unknown"

    def __str__(self) -> str:
        return self.value

    def then(self, later: Effect) -> Effect:
        """The effect of two pieces of work together: whichever needs more attention."""
        return max(self, later, key=list(Effect).index)
