"""Usage: DEVICES.json TEXTS.json. Reads each config once, and asks hier_config what it lacks."""

import json
import sys
from pathlib import Path

from hier_config import Platform, get_hconfig
from nornir.core import Nornir
from nornir.core.inventory import Host, Hosts, Inventory
from nornir.core.plugins.connections import ConnectionPluginRegister
from nornir.plugins.runners import ThreadedRunner
from nornir_napalm.plugins.tasks import napalm_get

TEXTS = json.loads(Path(sys.argv[2]).read_text())


def drift(task):
    try:
        read = task.run(napalm_get, getters=["config"], retrieve="running")
    finally:
        task.host.close_connections()
    running = get_hconfig(Platform.CISCO_IOS, read.result["config"]["running"])
    return [str(get_hconfig(Platform.CISCO_IOS, text).difference(running)) for text in TEXTS]


ConnectionPluginRegister.auto_register()
hosts = Hosts(
    (name, Host(name, d["host"], d["port"], d["username"], d["password"], "ios"))
    for name, d in json.loads(Path(sys.argv[1]).read_text()).items()
)
results = Nornir(Inventory(hosts), runner=ThreadedRunner(25)).run(drift)
json.dump({name: result[0].result for name, result in results.items()}, sys.stdout)
