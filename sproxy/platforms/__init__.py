"""What sproxy knows about each network operating system: one file for each.

These names are what a definition is written with, ours or a user's.
"""

from sproxy.platforms.definition import (
    Changes,
    ConfigText,
    Driver,
    Getters,
    Meaning,
    Names,
    Platform,
    Terminal,
)

__all__ = ["Changes", "ConfigText", "Driver", "Getters", "Meaning", "Names", "Platform", "Terminal"]
