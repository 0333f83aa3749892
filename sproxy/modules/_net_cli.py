"""Chooses `net.cli`'s commands by the device's platform."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sproxy.connections.getters import is_installed
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, suggest
from sproxy.platforms.registry import spelling, spellings


def commands_for(
    ctx: DeviceContext, default: Sequence[str], by_platform: Mapping[str, str | list[str]]
) -> Sequence[str]:
    """The commands under a name of the device's platform, or else the default ones."""
    own = {spelling(name) for name in (ctx.settings.driver, ctx.settings.device_type) if name}
    exact = [name for name in by_platform if spelling(name) in own]
    platforms = {name: _platform_named(ctx, name) for name in by_platform if name not in exact}
    names = exact or [
        name for name, found in platforms.items() if found and found == ctx.platform.name
    ]
    if len(names) > 1:
        raise DeviceError(f"{names[0]} and {names[1]} both name this device's platform; give one")
    if not names:
        if default:
            return default
        mine = ctx.settings.driver or ctx.settings.device_type or ctx.settings.proxytype
        raise DeviceError(f"no command was given for this platform; add {mine}='COMMAND'")
    given = by_platform[names[0]]
    commands = given if isinstance(given, list) else [given]
    if not all(isinstance(command, str) for command in commands):
        raise DeviceError(f"{names[0]} takes a command, or a list of them")
    return commands


def _platform_named(ctx: DeviceContext, name: str) -> str:
    """The definition's own name. A mistyped name fails, as it would let the default be sent."""
    if found := ctx.platforms.by_any_name(name).name:
        return found
    from netmiko.ssh_dispatcher import CLASS_MAPPER

    if name in CLASS_MAPPER or is_installed(name):
        return ""
    known = {each for platform in ctx.platforms.all() for each in spellings(platform)}
    raise DeviceError(f"{name!r} is no platform, and no argument of net.cli{suggest(name, known)}")
