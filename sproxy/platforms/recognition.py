"""Tells a platform from its reply to `show version`."""

from __future__ import annotations

from collections.abc import Iterable

from sproxy.platforms.definition import Platform, compiled

VERSION_COMMAND = "show version"


def is_recognised(platform: Platform, reply: str) -> bool:
    matches = compiled(platform.names.version_line).match
    return any(matches(line.strip()) for line in reply.splitlines())


def recognised(platforms: Iterable[Platform], reply: str) -> Platform | None:
    return next((platform for platform in platforms if is_recognised(platform, reply)), None)
