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
from sproxy.platforms.maintenance import Files, Maintenance, Reload

__all__ = [
    "Candidate",
    "Changes",
    "Checkpoint",
    "ConfigText",
    "Driver",
    "Files",
    "Getters",
    "Maintenance",
    "Meaning",
    "Names",
    "Platform",
    "Reload",
    "Terminal",
    "Timer",
]
