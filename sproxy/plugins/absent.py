"""Salt's network functions that sproxy leaves out, and what to use instead."""

from __future__ import annotations

import fnmatch

_CHANGE = "net.load_config or the state netconfig.managed to change the config"
#: Globs for names. The first that matches applies.
_INSTEAD = (
    ("junos.*", f"use napalm.junos_rpc or napalm.junos_cli to read, and {_CHANGE}"),
    ("nxos.* nxos_api.* napalm.nxos_api_*", f"use net.cli to read, and {_CHANGE}"),
    (
        "pyeapi.* napalm.pyeapi_call napalm.pyeapi_config",
        f"use napalm.pyeapi_run_commands or net.cli to read, and {_CHANGE}",
    ),
    ("napalm_yang.* netyang.*", f"use getters such as net.interfaces to read, and {_CHANGE}"),
    ("ciscoconfparse.*", "use napalm.config_find_lines and its kin, or iosconfig.tree"),
    (
        "netbox.create_* netbox.update_* netbox.delete_* netbox.make_*",
        "it never writes to NetBox, so use pynetbox in a function of your own in _modules",
    ),
    ("netbox.get_* netbox.openconfig_*", "use netbox.get or netbox.filter"),
)


def instead(name: str) -> str:
    """The advice for a function that is left out, or "" for any other."""
    for globs, advice in _INSTEAD:
        if any(fnmatch.fnmatchcase(name, glob) for glob in globs.split()):
            return advice
    return ""
