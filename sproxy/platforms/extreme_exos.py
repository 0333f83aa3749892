"""Extreme EXOS."""

from sproxy.platforms.definition import Names, Platform

PLATFORM = Platform("extreme_exos", Names(device_types="extreme_exos", aliases=("exos",)))
