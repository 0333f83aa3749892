"""Tells a platform from its reply to `show version` or the like, or from its NETCONF hello."""

from __future__ import annotations

from collections.abc import Iterable

from sproxy.platforms.definition import Platform, compiled

VERSION_COMMAND = "show version"


def is_recognised(platform: Platform, reply: str) -> bool:
    matches = compiled(platform.names.version_line).match
    return any(matches(line.strip()) for line in reply.splitlines())


def offers(platform: Platform, hello: str) -> bool:
    return bool(platform.names.capability) and platform.names.capability in hello


def version_commands(platforms: Iterable[Platform]) -> dict[str, list[Platform]]:
    """Each command and the platforms that it can tell. The one that tells most comes first."""
    found: dict[str, list[Platform]] = {}
    for platform in platforms:
        if platform.names.version_line:
            found.setdefault(platform.names.version_command, []).append(platform)
    return dict(sorted(found.items(), key=lambda item: (-len(item[1]), item[0])))


def recognised(platforms: Iterable[Platform], reply: str) -> Platform | None:
    return next((platform for platform in platforms if is_recognised(platform, reply)), None)
