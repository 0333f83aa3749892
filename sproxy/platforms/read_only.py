"""Platforms of which sproxy knows only how to read the tables."""

from sproxy.platforms.definition import Changes, Getters, Names, Platform

ALLIED_TELESIS_AWPLUS = Platform(
    "allied_telesis_awplus",
    Names(
        device_types="allied_telesis_awplus",
        aliases=("awplus",),
        version_line=r"AlliedWare Plus \(TM\)",
    ),
    getters=Getters(tables="sproxy.platforms.tables.allied_telesis_awplus"),
)
ARUBA_OS = Platform(
    "aruba_os",
    Names(
        device_types="aruba_os(?:_|$)",
        version_line=r"ArubaOS \(MODEL: ",
    ),
    getters=Getters(tables="sproxy.platforms.tables.aruba_os"),
)
CHECKPOINT_GAIA = Platform(
    "checkpoint_gaia",
    Names(device_types="checkpoint_gaia", napalm=("gaiaos",), aliases=("gaia",)),
    changes=Changes(offers={"preview": "computed, with `config_command`"}),
    getters=Getters(tables="sproxy.platforms.tables.checkpoint_gaia"),
)
CISCO_FTD = Platform(
    "cisco_ftd",
    Names(device_types="cisco_ftd", napalm=("ftd",), aliases=("ftd",)),
    getters=Getters(tables="sproxy.platforms.tables.cisco_asa:FTD"),
)
UBIQUITI_EDGESWITCH = Platform(
    "ubiquiti_edgeswitch",
    Names(
        device_types="ubiquiti_edge(?:switch)?(?:_|$)",
        aliases=("edgeswitch",),
        version_line=r"Machine Type\.+ EdgeSwitch",
    ),
    getters=Getters(tables="sproxy.platforms.tables.ubiquiti_edgeswitch"),
)
ZTE_ZXROS = Platform(
    "zte_zxros",
    Names(device_types="zte_zxros", aliases=("zxros",), version_line="ZTE ZX(?:R10|CTN|ROS)"),
    getters=Getters(tables="sproxy.platforms.tables.zte_zxros"),
)
