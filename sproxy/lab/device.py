"""One simulated device: its place in the topology, its state, its faults and its record."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sproxy.lab import topology
from sproxy.lab.faults import Faults
from sproxy.lab.model import Interface, Model
from sproxy.lab.platforms import System, load_system
from sproxy.lab.record import Record

if TYPE_CHECKING:
    from sproxy.lab.lab import Lab

Replies = Mapping[str, str | bytes] | Callable[[str], str | bytes | None]

_HEALTHY = Faults()


class LabDevice:
    """What `lab[name]` gives. Its methods may be called from any thread, while the lab runs."""

    def __init__(self, lab: Lab, name: str, driver: str, role: str, number: int) -> None:
        self.lab, self.name, self.driver, self.role = lab, name, driver, role
        self.pod_number, self.slot = topology.place(role, number)
        self.pod: dict[str, LabDevice] = {}
        self.grains: dict[str, Any] = topology.grains(role, self.pod_number, self.slot)
        self.host, self.port = lab.host, 0
        self.advertised = ""  # the management address that LLDP gives its neighbours
        self.record = Record(lab.record)
        self.faults = _HEALTHY
        self.replies: Replies = {}
        self.authorized_keys: list[str] = []
        self.tables: dict[str, str] = {}  # output that holds until a config in the pod changes
        self.cut_off = self.booting = False
        self.booted = lab.booted
        self.hang_ups: set[Callable[[], None]] = set()  # one for each open connection

    def __repr__(self) -> str:
        return f"<lab device {self.name} on port {self.port}>"

    @cached_property
    def system(self) -> System:
        return load_system(self)

    @cached_property
    def model(self) -> Model:
        return self.system.read_model()

    def initial_model(self) -> Model:
        names = {slot: device.name for slot, device in self.pod.items()}
        return topology.initial_model(self.slot, self.name, names, self.system.interface_name)

    @property
    def serial(self) -> str:
        return f"LAB{self.pod_number:05d}{self.slot.upper()}"

    @property
    def latency(self) -> float:
        return self.lab.latency + self.faults.slow

    @property
    def hostname(self) -> str:
        return self.lab.call(lambda: self.model.hostname)

    @hostname.setter
    def hostname(self, name: str) -> None:
        self.configure(f"hostname {name}")

    @property
    def running_config(self) -> str:
        return self.lab.call(lambda: self.system.running_config())

    @property
    def startup_config(self) -> str:
        return self.lab.call(lambda: self.system.startup_config())

    @property
    def files(self) -> dict[str, bytes]:
        """The device's files by path, such as `flash:image.bin`. A test may change them."""
        return self.system.flash

    @property
    def pending(self) -> list[str]:
        """Which of "lock", "candidate", "session" and "timer" a change has left behind."""
        return self.lab.call(lambda: self.system.unfinished())

    def admits(self, username: str, password: str) -> bool:
        """Check a password, and keep the record of it."""
        lab = self.lab
        self.record.note("passwords", password)
        if not lab.admit_login():
            self.record.count("throttled")
            return False
        refusing = self.faults.wrong_password or self.cut_off
        return not refusing and (username, password) == (lab.username, lab.password)

    def configure(self, text: str, *, save: bool = False) -> None:
        """Merge config as somebody at the console would. It is not in the record."""
        self.lab.call(lambda: self.system.configure(text))
        if save:
            self.lab.call(self.system.keep)

    def inject(self, **faults: Any) -> None:
        """Switch faults on or off, leaving the others as they are."""
        self.lab.call(lambda: self._set_faults(self.faults.changed(**faults)))

    def heal(self) -> None:
        """Switch every fault off."""
        self.lab.call(lambda: self._set_faults(_HEALTHY))

    def disconnect(self) -> None:
        """Drop every open connection, as a reload or an idle timer would."""
        self.lab.call(self._hang_up)

    def restart(self) -> None:
        """Drop every connection, and come back with the startup config. The files stay."""
        self.lab.call(self._restart)

    def _restart(self) -> None:
        self._hang_up()
        if self.faults.no_restart:
            return
        self.system.boot()
        self.booted = time.time()
        if self.faults.boot_time:
            self._set_booting(True)
            asyncio.get_running_loop().call_later(self.faults.boot_time, self._set_booting, False)

    def _set_booting(self, booting: bool) -> None:
        self.booting = booting
        self.lab.update_port(self)

    def reply_to(self, command: str) -> str | None:
        """The output that overrides a command's own, if any."""
        reply = self.replies(command) if callable(self.replies) else self.replies.get(command)
        return reply.decode(errors="surrogateescape") if isinstance(reply, bytes) else reply

    def config_changed(self, management: Interface) -> None:
        """Forget the model, and act on the management port, which may have gone or come back."""
        vars(self).pop("model", None)
        for device in self.pod.values():
            device.tables.clear()
        cut_off = not (management.enabled and management.address)
        if cut_off != self.cut_off:
            self.cut_off = cut_off
            self.lab.update_port(self)
            if not cut_off:
                self._hang_up()

    def _hang_up(self) -> None:
        for hang_up in list(self.hang_ups):
            hang_up()

    def _set_faults(self, faults: Faults) -> None:
        before, self.faults = self.faults, faults
        self.system.adjust(before)
        self.lab.update_port(self)
