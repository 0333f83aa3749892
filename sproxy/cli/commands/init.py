"""`sproxyctl init`: a starter config folder that works before anything in it is edited."""

from __future__ import annotations

import argparse
import os
import shlex
from pathlib import Path

from sproxy.cli.streams import Messages
from sproxy.core.errors import UsageError
from sproxy.core.files import private_opener

_CONFIG = """\
# sproxy's settings. SPROXY_<KEY> variables beat this file, and flags beat both.
# `sproxy --config-dump` prints every key. Relative paths start at this folder.

# Connection settings shared by all devices. The roster's entries beat them.
proxy:
  username: admin
  # Take the password from a variable, or leave it out and pass --ask-pass.
  # password: sdb://env/NETWORK_PASSWORD
  # key_file: ~/.ssh/id_ed25519
  # jump_host: admin@bastion.example.com

# Named targets: sproxy -N edge test.ping
nodegroups:
  edge: G@role:edge

# timeout: 60                  # each device's deadline, in seconds
# host_key_policy: accept-new  # or strict, to refuse hosts that are not yet known
# output: json                 # or yaml, nested, table, csv...
"""
_ROSTER = """\
# The devices, by name. This file is rendered as Jinja, then read as YAML.

# A dummy device contacts nothing. Delete these two once you have real ones.
demo1:
  proxytype: dummy
  grains: {role: edge, site: ams}
demo2:
  proxytype: dummy
  grains: {role: core, site: lon}

# router1:
#   driver: ios      # a NAPALM driver: ios, nxos_ssh, eos, junos, iosxr...
#   host: 192.0.2.1  # the device's name, if left out
#   grains: {role: edge, site: ams}

# switch1:
#   proxytype: netmiko
#   device_type: hp_procurve  # a netmiko platform
#   host: 192.0.2.2
"""
_TOP = """\
# Which files of this folder each device gets: sproxy '*' pillar.items
base:
  '*':
    - common
"""
_COMMON = """\
# Data for templates, modules and -I targets.
ntp_servers:
  - 192.0.2.123
"""
_FILES = (
    ("sproxy.yaml", _CONFIG),
    ("roster", _ROSTER),
    ("pillar/top.sls", _TOP),
    ("pillar/common.sls", _COMMON),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", help="where to write (default: the current folder)")


def run(args: argparse.Namespace) -> int:
    if args.folder and args.config_dir:
        raise UsageError("name the folder once: either init DIR or -c DIR")
    folder = Path(os.path.expanduser(args.folder or args.config_dir or "."))
    # A new sproxy.yaml would hide the settings of a Salt `master` file.
    for name in (*dict(_FILES), "master"):
        if os.path.lexists(folder / name):
            raise UsageError(f"{folder / name} exists, so nothing was written; name a new folder")
    try:
        for name, text in _FILES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            # Private, because passwords tend to end up in these files.
            with open(folder / name, "x", opener=private_opener) as file:
                file.write(text)
    except OSError as error:
        raise UsageError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    command = f"sproxy -c {shlex.quote(str(folder))}"
    Messages().say(
        f"Wrote {', '.join(dict(_FILES))} in {folder}.\n"
        f"Try it, then put your own devices in the roster:\n"
        f"  {command} '*' test.ping\n"
        f"  {command} -G role:edge pillar.get ntp_servers"
    )
    return 0
