"""EdgeOS and VyOS both come from Vyatta, and are configured alike."""

from dataclasses import replace

from sproxy.platforms import vyos
from sproxy.platforms.definition import Getters, Names

PLATFORM = replace(
    vyos.PLATFORM,
    name="ubiquiti_edgerouter",
    names=Names(
        device_types="ubiquiti_edgerouter",
        napalm=("edgeos",),
        aliases=("edgeos",),
        version_line="HW model: +EdgeRouter",
    ),
    evidence=(),
    getters=Getters(tables="sproxy.platforms.tables.ubiquiti_edgerouter"),
)
