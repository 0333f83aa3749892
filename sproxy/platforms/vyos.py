"""VyOS, and its relatives Vyatta and EdgeOS."""

from sproxy.platforms import set_like
from sproxy.platforms.definition import Changes, ConfigText, Getters, Names, Platform

PLATFORM = Platform(
    "vyos",
    names=Names(
        device_types="vyos|vyatta|brocade_vyos",
        napalm=("vyos",),
        version_line="Version: +VyOS ",
    ),
    config=ConfigText("show configuration commands", startup="", syntax="set", braces=True),
    meaning=set_like.MEANING,
    changes=Changes(discard="discard"),
    getters=Getters(tables="sproxy.platforms.tables.vyos"),
)
