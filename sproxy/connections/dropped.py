"""Tells when a link's sessions have ended, so that the next call may log in again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sproxy.platforms.definition import Platform, compiled


def may_log_in_again(sessions: Mapping[str, Any], platform: Platform) -> bool:
    """Whether a session has dropped, and a new one can take its place.

    One that was in config mode, or held a candidate, is replaced only after a call has failed on
    it. Otherwise its owner would go on as if that state were still there.
    """
    cli, netconf, unix = (sessions.get(kind) for kind in ("cli", "netconf", "unix"))
    found = (getattr(each, "_stream", None) for each in (cli, netconf))
    streams = [stream for stream in found if stream is not None]
    if any(stream.has_failed for stream in streams):
        return True
    if all(stream.open for stream in streams):
        return unix is not None and bool(unix.is_closed())
    if cli is not None:
        prompt = cli.shell.prompt if cli.shell is not None else None
        if prompt is None or compiled(platform.terminal.config_prompt).search(prompt):
            return False
    driver = sessions.get("napalm")
    is_loaded = driver is not None and driver.sproxy_loaded
    return not is_loaded and (netconf is None or netconf.has_only_read)
