"""Fails a getter whose device turns out to be of another platform than its driver."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from sproxy.connections.guard import WatchedDriver
from sproxy.core.errors import DeviceError, Rejected
from sproxy.platforms.recognition import VERSION_COMMAND, is_recognised, recognised

#: Every device has interfaces, so an empty answer from one of these was not understood.
_NEVER_EMPTY = ("get_interfaces", "get_interfaces_counters")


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
        return value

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
