"""HPE ProCurve and ArubaOS-Switch."""

from dataclasses import replace

from sproxy.platforms import ios_like
from sproxy.platforms.definition import Getters, Names, Platform

PLATFORM = Platform(
    "hp_procurve",
    names=Names(
        device_types="hp_procurve|aruba_procurve",
        napalm=("procurve",),
        version_line="Image stamp: ",
    ),
    meaning=replace(ios_like.MEANING, hier_config="HP_PROCURVE"),
    getters=Getters(
        neighbors="show lldp info remote-device detail",
        tables="sproxy.platforms.tables.hp_procurve",
    ),
)
