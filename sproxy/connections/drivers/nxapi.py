"""The `nxos` driver's transport. NX-OS has no private candidate, so a dry run only reads."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from sproxy.connections import readonly
from sproxy.connections.drivers import api_patches
from sproxy.connections.drivers.eos import parse_json, record_data
from sproxy.connections.transport.https import Https
from sproxy.platforms import cisco_nxos

if TYPE_CHECKING:
    from sproxy.connections.link import Link


def carry(link: Link, driver: Any) -> None:
    https = Https(link, driver.transport == "https", driver.ssl_verify)

    def post(payload: str) -> str:
        commands = [call["params"]["cmd"] for call in json.loads(payload)]
        with link.noting_failure():
            for command in commands if link.dry_run else ():
                readonly.check_command(command, cisco_nxos.PLATFORM)
            link.record("".join(f"> {command}\n" for command in commands))
            text = https.post("/ins", payload, f"waiting for the reply to {commands[-1]!r}")
            replies = parse_json(text, "NX-API")
        replies = replies if isinstance(replies, list) else [replies]
        record_data(link, replies)
        link.exchanges += zip(commands, map(_complaint, replies), strict=False)
        return text

    def netmiko_open(*_: Any, **__: Any) -> Any:
        """A replace copies its file over SSH, whose port is not the device's `port`."""
        driver._netmiko_device = link.netmiko().sproxy_target
        return driver._netmiko_device

    api_patches.carry_nxos(driver, post)
    driver._netmiko_open = netmiko_open


def _complaint(reply: dict[str, Any]) -> str:
    if not (error := reply.get("error")):
        return ""
    said = (error.get("data") or {}).get("msg") or error.get("message")
    return f"error: {' '.join(str(said).split())[:500]}"
