"""Reads a device's whole config, with the enable secret where the account alone sees only part."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sproxy.configtree.whole import CutOff, require_whole
from sproxy.core.errors import Refused, Rejected

if TYPE_CHECKING:
    from sproxy.connections.link import Link


def whole_config(link: Link, read: Callable[[], str], source: str = "running") -> str:
    """What `read` gives, if it is the whole config. A refusal that it raises is retried too."""
    try:
        text = read()
        require_whole(text, link.platform, source)
    except CutOff:
        raise
    except (Refused, Rejected):
        if not (link.settings.secret and link.platform.terminal.full_privilege):
            raise
        # Once for each link, so that a wrong secret cannot lock the account.
        link.session("privilege", lambda: _raise_privilege(link))
        text = read()
        require_whole(text, link.platform, source)
    return text


def _raise_privilege(link: Link) -> None:
    """An account between the lowest level and the highest has a `#` prompt, so no login enables."""
    session, command = link.netmiko().sproxy_target, link.platform.terminal.full_privilege
    link.phase = "entering enable mode"
    if (shell := session._at_prompt()) is not None:
        shell.run(command, secret=link.settings.secret)
    elif "ssword" in session.send_command_timing(command):
        session.write_channel(f"{link.settings.secret}{session.RETURN}")
        session.read_until_prompt_or_pattern("ssword")
