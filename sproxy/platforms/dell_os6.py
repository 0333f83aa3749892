"""Dell OS6."""

from sproxy.platforms.definition import Names, Platform

PLATFORM = Platform("dell_os6", Names(device_types="dell_os6", aliases=("os6",)))
