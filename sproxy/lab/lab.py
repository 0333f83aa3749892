"""The lab: a set of devices, served from a background thread."""

from __future__ import annotations

import math
import os
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from ipaddress import IPv4Address
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sproxy.core.errors import UsageError, suggest_or_list
from sproxy.lab import folder, topology
from sproxy.lab.device import LabDevice
from sproxy.lab.platforms import PLATFORMS
from sproxy.lab.record import Record

if TYPE_CHECKING:
    from sproxy.lab.server import Server

T = TypeVar("T")

MAX_DEVICES = 10_000
FIRST_ADDRESS = IPv4Address("127.0.1.1")
UPTIME_AT_START = 9 * 86400 + 3 * 3600 + 25 * 60


class Lab:
    """Simulated devices on loopback, which answer for the length of a `with` block.

    Give a `count`, or `devices`: names, or a map from each name to its options (driver, role,
    grains, hostname, config, replies, and any fault). `latency`, `minute` and `login_rate`
    may be changed while the lab runs.
    """

    username = "lab"
    password = "lab-passw0rd"
    secret = "lab-enab1e"

    def __init__(
        self,
        count: int | None = None,
        *,
        latency: float = 0.0,
        devices: Mapping[str, Mapping[str, Any] | None] | Iterable[str] | None = None,
        minute: float = 60.0,
        login_rate: float | None = None,
        ipv6: bool = False,
        port: int | None = None,
    ) -> None:
        numbers = {"latency": latency, "minute": minute, "login_rate": login_rate or 0}
        for name, number in numbers.items():
            if not 0 <= number < math.inf:
                raise UsageError(f"the lab's {name} must be 0 or more, not {number}")
        self.latency, self.minute, self.login_rate = latency, minute, login_rate
        self.host = "::1" if ipv6 else "127.0.0.1"
        if port is not None and (ipv6 or not 0 <= port < 65536):
            raise UsageError("the lab's port must be from 0 to 65535, and needs IPv4")
        #: The one port of all devices, if each has an address of its own. 0 picks a free one.
        self.port = port
        self.record = Record()
        self.booted = time.time() - UPTIME_AT_START
        self.devices: dict[str, LabDevice] = {}
        self._server: Server | None = None
        self._recent_logins: deque[float] = deque()
        self._populate(_options_by_name(count, devices))

    def __enter__(self) -> Lab:
        from sproxy.lab.server import Server

        if self._server:
            raise UsageError("this lab is running already")
        self._server = Server(self)
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            self._server.stop()
            self._server = None

    def __getitem__(self, name: str) -> LabDevice:
        return self.devices[name]

    def __iter__(self) -> Iterator[LabDevice]:
        return iter(self.devices.values())

    def __len__(self) -> int:
        return len(self.devices)

    def roster(self) -> dict[str, dict[str, Any]]:
        """Every device's settings and grains, for `Client(devices=...)`."""
        if self._server is None:
            raise UsageError("the lab has no ports until it runs; use it in a `with` block")
        return {device.name: self._roster_entry(device) for device in self}

    def write_config(self, path: str | os.PathLike[str]) -> Path:
        """Write a config folder for these devices, with its own cache, and return it."""
        return folder.write(Path(path), self.roster())

    def call(self, function: Callable[[], T]) -> T:
        """Run a function on the lab's thread, which owns the devices' state."""
        return self._server.call(function) if self._server else function()

    def update_port(self, device: LabDevice) -> None:
        if self._server:
            self._server.update_port(device)

    def admit_login(self) -> bool:
        """Whether one more login fits in the last second's allowance."""
        if not self.login_rate:
            return True
        now, recent = time.monotonic(), self._recent_logins
        while recent and now - recent[0] >= max(1, 1 / self.login_rate):
            recent.popleft()
        if len(recent) >= self.login_rate:
            return False
        recent.append(now)
        return True

    def _roster_entry(self, device: LabDevice) -> dict[str, Any]:
        entry = {
            "driver": device.driver,
            "host": device.host,
            "port": device.port,
            "username": self.username,
            "password": self.password,
            "grains": dict(device.grains),
        }
        if device.faults.enable:
            entry["secret"] = self.secret
        return entry | device.system.roster_settings()

    def _populate(self, devices: dict[str, dict[str, Any]]) -> None:
        pods: dict[int, dict[str, LabDevice]] = {}
        placed: Counter[str] = Counter()
        for name, options in devices.items():
            driver = options.pop("driver", "ios")
            role = options.pop("role", "switch" if name.startswith("sw") else "router")
            for value, known in ((driver, PLATFORMS), (role, ("router", "switch"))):
                if value not in known:
                    hint = suggest_or_list(str(value), known)
                    raise UsageError(f"{name}: the lab cannot simulate {value!r}{hint}")
            device = self.devices[name] = LabDevice(self, name, driver, role, placed[role])
            if self.port is not None:
                device.host = device.advertised = str(FIRST_ADDRESS + len(self.devices) - 1)
            placed[role] += 1
            device.pod = pods.setdefault(device.pod_number, {})
            device.pod[device.slot] = device
        for name, options in devices.items():
            device = self.devices[name]
            device.grains.update(options.pop("grains", {}))
            device.replies = options.pop("replies", {})
            device.authorized_keys = list(options.pop("authorized_keys", ()))
            if "hostname" in options:
                device.hostname = options.pop("hostname")
            if "config" in options:
                device.configure(options.pop("config"))
            if options:
                device.inject(**options)


def _options_by_name(
    count: int | None, devices: Mapping[str, Mapping[str, Any] | None] | Iterable[str] | None
) -> dict[str, dict[str, Any]]:
    """With a count, `devices` adjusts or adds to the usual devices. Alone, it lists them all."""
    if count is None and devices is None:
        count = len(topology.SLOTS)
    if count is not None and not 1 <= count <= MAX_DEVICES:
        raise UsageError(f"a lab has 1 to {MAX_DEVICES:,} devices, not {count:,}")
    if isinstance(devices, str):
        devices = [devices]
    given = devices if isinstance(devices, Mapping) else dict.fromkeys(devices or ())
    for name in given:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,62}", name, re.ASCII):
            raise UsageError(f"{name!r} cannot name a lab device; use letters, digits, - _ and .")
    names = dict.fromkeys([*topology.default_names(count or 0), *given])
    if not 1 <= len(names) <= MAX_DEVICES:
        raise UsageError(f"a lab has 1 to {MAX_DEVICES:,} devices, not {len(names):,}")
    return {name: dict(given.get(name) or {}) for name in names}
