"""Simulated devices in place of a config folder's own.

The roster, grains and pillar stay as they are, so targets and templates see the real data. Only
the connection settings are swapped, and wholly: nothing of a device's own is merged in.
"""

from __future__ import annotations

import itertools
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from sproxy.config.keys import Config, load_config
from sproxy.config.settings import is_auto, proxytype_of
from sproxy.config.yamlio import load_yaml, read_text
from sproxy.context import Context, build_context
from sproxy.core.device import Device
from sproxy.core.errors import SproxyError
from sproxy.inventory.auto_driver import CacheEntry
from sproxy.lab.process import lab_folder

Entry = dict[str, Any]

#: The lab's driver, by proxytype and driver or device type. Its Junos speaks only NETCONF.
_SIMULATED = {
    **{("napalm", driver): driver for driver in ("ios", "eos", "junos")},
    **{
        ("netmiko", kind + suffix): driver
        for kind, driver in (("cisco_ios", "ios"), ("cisco_xe", "ios"), ("arista_eos", "eos"))
        for suffix in ("", "_ssh", "_telnet")
    },
}
_POD = {"router": 3, "switch": 2}
#: Up to this many, pods are completed with spare devices, so that every link is up.
_PADDED_PODS = 200


def sealed(config: Config, stack: ExitStack) -> Config:
    """A config that reaches no device at all, and keeps its state in a temporary folder."""
    state = tempfile.TemporaryDirectory(prefix="sproxy-lab-", ignore_cleanup_errors=True)
    folder = Path(stack.enter_context(state))
    (folder / "ssh_config").write_text("UserKnownHostsFile none\nGlobalKnownHostsFile none\n")
    return config.replace(
        cachedir=folder,
        known_hosts=folder / "known_hosts",
        known_certificates=folder / "known_certificates",
        host_key_policy="accept-new",
    ).with_stand_ins({})


def survey(config: Config, devices: Mapping[str, Any] | None = None) -> Context:
    """A context whose roster has been read, from a sealed config."""
    if "netbox" in config.roster and devices is None:
        for key in ("url", "token"):  # the real NetBox is asked, so a placeholder will not do
            build_context(config.with_stand_ins(None)).secrets.resolve(config.netbox.get(key))
    ctx = build_context(config, devices)
    ctx.inventory.devices  # noqa: B018
    return ctx


@contextmanager
def standing_in(ctx: Context) -> Iterator[Config]:
    """Run a lab for a surveyed roster, and give the config that leads to it."""
    stand_ins: dict[str, Entry | str] = {}
    simulated: dict[str, dict[str, str]] = {}
    places: dict[str, str] = {}
    real = load_config(ctx.config.folder, search=False)  # the sealed config has an empty cache
    for name, device in ctx.inventory.devices.items():
        try:
            stand_ins[name], options = _plan(ctx, device, real)
        except SproxyError as error:
            stand_ins[name], options = str(error), {}
        if options:
            places[name] = _free_name(name, simulated)
            simulated[places[name]] = options
    with ExitStack() as stack:
        if simulated:
            folder = stack.enter_context(lab_folder(devices=_padded(simulated)))
            roster = _roster(folder)
            for name, place in places.items():
                own = stand_ins[name]
                assert isinstance(own, dict)
                stand_ins[name] = _entry(roster[place], ctx.config) | own
        yield ctx.config.with_stand_ins(stand_ins)


def demo(config: Config, folder: Path) -> Config:
    """Point a sealed config at the devices of a lab's own folder."""
    stand_ins = {name: _entry(entry, config) for name, entry in _roster(folder).items()}
    return config.replace(roster="file", roster_file=folder / "roster").with_stand_ins(stand_ins)


def _roster(folder: Path) -> dict[str, Entry]:
    path = folder / "roster"
    return dict(load_yaml(read_text(path), str(path)))


def _entry(written: Entry, config: Config) -> Entry:
    entry = {key: value for key, value in written.items() if key != "grains"}
    # The user's SSH config could lead anywhere, and an eAPI device's SSH port defaults to 22.
    entry |= {"ssh_config_file": str(config.cachedir / "ssh_config"), "ssh_port": entry["port"]}
    return entry | {"use_keys": False, "allow_agent": False}


def _plan(ctx: Context, device: Device, real: Config) -> tuple[Entry | str, dict[str, str]]:
    """What the stand-in keeps of a device's settings, or why there is none; and its lab options."""
    if device.problem:
        return device.problem, {}
    merged = ctx.inventory.profile(ctx.for_device(device)).connection()
    if is_auto(merged):
        merged = {**merged, "driver": None, **_last_seen(ctx, device, merged, real)}
    proxytype = str(proxytype_of(merged))
    if proxytype == "dummy":
        return {"proxytype": "dummy"}, {}
    key = "device_type" if proxytype == "netmiko" else "driver"
    kind = str(merged.get(key) or "").lower()
    if proxytype in ("napalm", "netmiko") and not kind:
        return f"it has no {key}; add one, such as 'driver: eos'", {}
    driver = _SIMULATED.get((proxytype, kind))
    if driver is None:
        what = f"the {key} {kind!r}" if proxytype != "ssh" and kind else f"proxytype {proxytype}"
        return (
            f"the lab cannot simulate {what}; it has the drivers ios, eos and junos, and the "
            "device types cisco_ios, cisco_xe and arista_eos"
        ), {}
    own: Entry = {}
    if proxytype == "netmiko":
        plain = re.sub("_(ssh|telnet)$", "", kind)
        own = {"proxytype": proxytype, "device_type": plain, "driver": None, "optional_args": None}
    elif driver == "eos" and merged.get("optional_args", {}).get("transport") == "ssh":
        own = {"optional_args": {"transport": "ssh"}}
    role = str(device.grains.get("role", "")).lower()
    switch = "switch" in role or (device.name.lower().startswith("sw") and "router" not in role)
    return own, {"driver": driver, "role": "switch" if switch else "router"}


def _last_seen(ctx: Context, device: Device, merged: Entry, real: Config) -> Entry:
    """What `driver: auto` stands for, without a login to the real device."""
    seen = CacheEntry(real, device.name, merged).read()
    name = seen.platform if seen else str(device.grains.get("os") or device.platform)
    if name and (found := ctx.platforms.settings_for(name, ssh=True)):
        return {"proxytype": proxytype_of(found), **found}
    ctx.notice("the lab simulates IOS where `driver: auto` has not yet recognised a device")
    return {"driver": "ios"}


def _free_name(name: str, taken: Mapping[str, Any]) -> str:
    """A host name that a lab device can have: the roster's, where that will do."""
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip("_.-")[:55] or "device"
    numbered = (f"{name}-{number}" for number in itertools.count(len(taken)))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _padded(devices: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    counts = {role: sum(each["role"] == role for each in devices.values()) for role in _POD}
    pods = max(-(-counts[role] // size) for role, size in _POD.items())
    padded = dict(devices)
    for role, size in _POD.items() if pods <= _PADDED_PODS else ():
        for number in range(counts[role], pods * size):
            padded[_free_name(f"lab-{role}{number + 1}", padded)] = {"role": role}
    return padded
