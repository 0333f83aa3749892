"""How each platform's command line shows and takes config."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sproxy.config.settings import Settings


@dataclass(frozen=True)
class Dialect:
    name: str = ""
    #: The member of `hier_config.Platform` whose rules apply.
    rules: str = "GENERIC"
    running: str = "show running-config"
    startup: str = "show startup-config"
    #: The commands around config mode. Where one is empty, netmiko's platform class knows.
    enter: str = ""
    leave: str = ""
    save: str = ""
    #: What drops the lines typed so far, on a platform that commits.
    discard: str = ""
    up: str = "exit"
    negation: str = "no "
    #: "delimited" as on IOS, "eof" as on EOS, or "" where a banner is an ordinary line.
    banners: str = ""
    #: The config is a list of `set` lines, with no sections.
    flat: bool = False
    #: An ACL's entries are removed singly and inserted by `line N`, as on an ASA.
    acl_lines: bool = False


_CISCO = Dialect(enter="configure terminal", leave="end", banners="delimited")
_SET = Dialect(negation="delete ", flat=True, startup="")
_VRP = Dialect(
    rules="HUAWEI_VRP",
    running="display current-configuration",
    startup="display saved-configuration",
    up="quit",
    negation="undo ",
)
IOS = replace(_CISCO, name="ios", rules="CISCO_IOS", save="write memory")
EOS = replace(_CISCO, name="eos", rules="ARISTA_EOS", save="write memory", banners="eof")

#: By the start of netmiko's device type. Any other platform is taken to be like IOS.
_DIALECTS = {
    ("cisco_ios", "cisco_xe"): IOS,
    ("arista_eos",): EOS,
    ("cisco_nxos",): replace(
        _CISCO, name="nxos", rules="CISCO_NXOS", save="copy running-config startup-config"
    ),
    ("cisco_xr",): Dialect("iosxr", "CISCO_XR", discard="abort", banners="delimited"),
    ("cisco_asa",): Dialect(acl_lines=True),
    ("juniper_screenos",): Dialect(running="get config"),
    ("juniper",): replace(
        _SET,
        name="junos",
        running="show configuration | display set",
        enter="configure exclusive",
        discard="rollback 0",
    ),
    ("vyos", "vyatta", "brocade_vyos", "ubiquiti_edgerouter"): replace(
        _SET, running="show configuration commands", discard="discard"
    ),
    ("huawei",): _VRP,
    ("hp_comware", "h3c_comware"): replace(_VRP, rules="HP_COMWARE5"),
    ("hp_procurve", "aruba_procurve"): Dialect(rules="HP_PROCURVE"),
    ("aruba_aoscx",): Dialect(rules="ARUBA_AOSCX", banners="delimited"),
    ("ruckus_fastiron",): Dialect(rules="RUCKUS_FASTIRON", banners="delimited"),
}


def dialect_of(settings: Settings) -> Dialect:
    device_type = settings.device_type or DEVICE_TYPES.get(settings.driver, "")
    found = next((d for start, d in _DIALECTS.items() if device_type.startswith(start)), Dialect())
    return replace(found, running=str(settings.extra.get("config_command") or found.running))


#: netmiko's name for each NAPALM driver's platform.
DEVICE_TYPES = {
    "ios": "cisco_ios",
    "nxos": "cisco_nxos",
    "nxos_ssh": "cisco_nxos",
    "iosxr": "cisco_xr",
    "iosxr_netconf": "cisco_xr",
    "eos": "arista_eos",
    "junos": "juniper_junos",
    "panos": "paloalto_panos",
    "vyos": "vyos",
}
