"""Dell OS9."""

from sproxy.platforms.definition import Names, Platform

PLATFORM = Platform(
    "dell_os9",
    Names(
        device_types="dell_os9",
        aliases=("os9",),
        version_line="Dell (?:EMC )?Real Time Operating System",
    ),
)
