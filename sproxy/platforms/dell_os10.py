"""Dell OS10."""

from sproxy.platforms.definition import Names, Platform

PLATFORM = Platform("dell_os10", Names(device_types="dell_os10", aliases=("os10",)))
