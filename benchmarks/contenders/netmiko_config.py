"""Usage: DEVICES.json LINES. The usual netmiko script: no preview, no read-back and no undo."""

import json
import sys
from pathlib import Path

from netmiko import ConnectHandler

for device in json.loads(Path(sys.argv[1]).read_text()).values():
    login = {key: device[key] for key in ("host", "port", "username", "password")}
    with ConnectHandler(device_type="cisco_ios", **login) as session:
        session.send_config_set(Path(sys.argv[2]).read_text().splitlines())
