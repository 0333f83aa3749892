"""A device, as Nornir's inventory describes one."""

from __future__ import annotations

from collections import ChainMap
from typing import TYPE_CHECKING, Any

from nornir.core.inventory import ConnectionOptions, Group, Groups, ParentGroups

from sproxy.core.data import deep_merge
from sproxy.inventory.grains import UnknownGrain

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

#: The settings that netmiko takes under the same names.
_NETMIKO = ("secret", "key_file", "passphrase", "use_keys", "allow_agent", "ssh_config_file")


def host_arguments(ctx: DeviceContext, groups: Groups) -> dict[str, Any]:
    """The keywords of a `Host`, but for its data. Its groups are added to `groups`."""
    settings = ctx.settings
    netmiko = {key: value for key in _NETMIKO if (value := getattr(settings, key)) is not None}
    if settings.key_file:
        netmiko["use_keys"] = True
    timeout = {"timeout": int(settings.timeout)} if settings.timeout else {}
    device_type = settings.device_type or ctx.platform.name or None
    options = {"netmiko": ConnectionOptions(platform=device_type, extras=netmiko | timeout)}
    if settings.proxytype == "netmiko":
        options["netmiko"].extras = netmiko | timeout | settings.optional_args
    elif settings.proxytype == "napalm":
        extras = {"optional_args": deep_merge(settings.optional_args), **timeout}
        options["napalm"] = ConnectionOptions(extras=extras)
        over_https = ctx.platform.driver(settings.driver).transport == "https"
        over_api = over_https or settings.port == 830
        if over_api and settings.optional_args.get("transport") != "ssh":
            options["netmiko"].port = int(settings.extra.get("ssh_port") or 22)
    return {
        "name": ctx.name,
        "hostname": settings.host,
        "port": settings.port,
        "username": settings.username,
        "password": settings.password,
        "platform": settings.driver or settings.device_type or None,
        "groups": parent_groups(ctx, groups),
        "connection_options": options,
    }


def parent_groups(ctx: DeviceContext, groups: Groups) -> ParentGroups:
    """The roster's groups, and the nodegroups that surely hold the device. Never logs in."""
    offline = ctx.for_device(ctx.device)
    names = [*ctx.device.groups]
    for name in ctx.config.nodegroups:
        try:
            if name not in names and ctx.inventory.matcher(name, "nodegroup").matches(offline):
                names.append(name)
        except UnknownGrain:
            continue
    return ParentGroups(groups.setdefault(name, Group(name)) for name in names)


def host_data(ctx: DeviceContext) -> ChainMap[str, Any]:
    """Grains over pillar. A grain that takes a login is fetched only if a task reads it."""
    grains: Any = ctx.grains
    pillar = deep_merge(ctx.pillar)
    pillar.pop("proxy", None)  # that is what the host's own attributes hold
    # A roster moves secret variables out of the grains; Nornir's tasks expect them in place.
    secret = pillar.pop("roster_secrets", {})
    restored = deep_merge({key: grains[key] for key in secret if key in grains}, secret)
    return ChainMap(restored, grains, pillar)
