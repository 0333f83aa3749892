"""Extreme EXOS."""

from sproxy.platforms.definition import Changes, Getters, Names, Platform

PLATFORM = Platform(
    "extreme_exos",
    Names(
        device_types="extreme_exos",
        napalm=("exos",),
        aliases=("exos",),
        version_line="Image +: (?:ExtremeXOS|Extreme Networks Switch Engine)",
    ),
    getters=Getters(tables="sproxy.platforms.tables.extreme_exos"),
    changes=Changes(offers={"preview": "computed, with `config_command`"}),
)
