"""What sproxy knows about each network operating system: one file for each.

These names are what a definition is written with, ours or a user's.
"""

from sproxy.platforms.definition import (
    Candidate,
    Changes,
    Checkpoint,
    ConfigText,
    Driver,
    Getters,
    Meaning,
    Names,
    Platform,
    Terminal,
    Timer,
)

__all__ = [
    "Candidate",
    "Changes",
    "Checkpoint",
    "ConfigText",
    "Driver",
    "Getters",
    "Meaning",
    "Names",
    "Platform",
    "Terminal",
    "Timer",
]
