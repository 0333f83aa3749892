"""Nokia SR OS."""

from sproxy.platforms.definition import Names, Platform

PLATFORM = Platform("nokia_sros", Names(device_types="nokia_sros", aliases=("sros",)))
