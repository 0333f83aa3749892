"""Fails a getter that was misled: by another platform's replies, or by a withheld config."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any

from sproxy.connections.guard import WatchedDriver
from sproxy.core.errors import DeviceError, Rejected
from sproxy.platforms.recognition import VERSION_COMMAND, is_recognised, recognised

#: Every device has interfaces, so an empty answer from one of these was not understood.
_NEVER_EMPTY = ("get_interfaces", "get_interfaces_counters")
_FILTERED_CONFIG = re.compile(r"show run\S* \|")


class CliDriver(WatchedDriver):
    """A driver that parses a command line, and makes nonsense of another platform's.

    It uses a version that a getter has read anyway, and asks for one only after a getter failed.
    """

    #: The device's reply to `show version`, once there is one.
    sproxy_version: str | None = None

    def _call(self, name: str, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not name.startswith("get_"):
            return super()._call(name, method, *args, **kwargs)
        try:
            value = super()._call(name, method, *args, **kwargs)
        except Exception as exc:
            unexplained = not isinstance(exc, DeviceError | NotImplementedError)
            if self.sproxy_link.error is None and (unexplained or isinstance(exc, Rejected)):
                self._check_platform(ask=True)
            raise
        self._check_platform(ask=name in _NEVER_EMPTY and not value)
        if self._found_no_config() and self._was_withheld():
            return super()._call(name, method, *args, **kwargs)
        return value

    def _found_no_config(self) -> bool:
        """Whether the getter filtered the config, and no line came."""
        exchanges = self.sproxy_link.exchanges
        replies = [reply for command, reply in exchanges if _FILTERED_CONFIG.match(command)]
        return bool(replies) and not "".join(replies).strip()

    def _was_withheld(self) -> bool:
        """Raise if the account sees only part of the config. True if `secret` has mended that."""
        from sproxy.connections.whole_config import whole_config

        link, replies = self.sproxy_link, []
        if not link.platform.config.always_shown:
            return False

        def read() -> str:
            session = self.sproxy_target._netmiko_device
            replies.append(str(session.send_command("show running-config")))
            return replies[-1]

        whole_config(link, read)
        return len(replies) > 1

    def _check_platform(self, ask: bool) -> None:
        link = self.sproxy_link
        reply = self.sproxy_version
        if reply is None:
            reply = dict(link.exchanges).get(VERSION_COMMAND)
        if reply is None and ask:
            reply = self._read_version()
        self.__dict__["sproxy_version"] = reply
        if not reply or is_recognised(link.platform, reply):
            return
        other = recognised(link.loop.ctx.platforms.all(), reply)
        if other is not None and other.name != link.platform.name:
            if link.access.platform:
                raise DeviceError(
                    f"the device was {link.platform.name} when it was last seen, and is now "
                    f"{other.name}; run the job again"
                )
            given, right = f"device_type: {link.settings.device_type}", f"device_type: {other.name}"
            if link.settings.proxytype == "napalm":
                given = f"driver: {link.settings.driver}"
                right = f"driver: {other.drivers[0].name}" if other.drivers else right
            raise DeviceError(f"the device is {other.name}, but has `{given}`; set `{right}`")

    def _read_version(self) -> str:
        link, reply = self.sproxy_link, ""
        exchanges, link.exchanges = link.exchanges, []  # the getter's caller may yet read its own
        with contextlib.suppress(DeviceError):
            reply = self.sproxy_target._netmiko_device.send_command(VERSION_COMMAND)
        link.exchanges = exchanges
        return reply
