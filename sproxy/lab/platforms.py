"""What the lab needs from a vendor's operating system, and which one serves each driver."""

from __future__ import annotations

from abc import ABC, abstractmethod
from importlib import import_module
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import socket

    from asyncssh import SSHServerSession

    from sproxy.lab.device import LabDevice
    from sproxy.lab.faults import Faults
    from sproxy.lab.model import Model
    from sproxy.lab.ssh import SshService

PLATFORMS = MappingProxyType(
    {
        "ios": "sproxy.lab.ios.system:Ios",
        "eos": "sproxy.lab.eos.system:Eos",
        "junos": "sproxy.lab.junos.system:Junos",
        "nxos_ssh": "sproxy.lab.ios.system:NexusLookalike",
    }
)

# The network of `sproxy --lab`, for `Lab(devices=...)`.
THREE_VENDORS = MappingProxyType(
    {
        "router1": {"driver": "ios"},
        "router2": {"driver": "junos"},
        "router3": {"driver": "eos"},
        "switch1": {"driver": "ios"},
        "switch2": {"driver": "eos"},
    }
)


class System(ABC):
    """One device's operating system. It keeps the config, and calls `device.config_changed`."""

    description: str  # as LLDP advertises it

    def __init__(self, device: LabDevice) -> None:
        self.device = device
        self.flash: dict[str, bytes] = {}

    @abstractmethod
    def interface_name(self, kind: str, number: int) -> str:
        """The name of a "port", a "loopback" or a "vlan" interface."""

    @abstractmethod
    def read_model(self) -> Model:
        """What the active config means. Until it is touched, that is `device.initial_model()`."""

    @abstractmethod
    def configure(self, text: str) -> None:
        """Merge config as if from the console, leaving no trace in the record."""

    def keep(self) -> None:
        """Make the running config the startup config, leaving no trace in the record."""
        return

    def boot(self) -> None:
        """Lose whatever a restart loses."""
        return

    @abstractmethod
    def running_config(self) -> str:
        """The active config, without the lines that change by themselves."""

    @abstractmethod
    def startup_config(self) -> str:
        """The config that the device would boot with."""

    @abstractmethod
    def adjust(self, before: Faults) -> None:
        """Bring the config in line with the device's faults, which have just changed."""

    @abstractmethod
    def ssh_session(self) -> SSHServerSession[bytes]:
        """The handler of a new SSH channel."""

    async def serve(self, sock: socket.socket, ssh: SshService) -> None:
        """Take over an accepted connection. A platform that does not speak SSH overrides this."""
        await ssh.serve(sock, self.device)

    def unfinished(self) -> list[str]:
        """Which of "lock", "candidate", "session" and "timer" a change has left pending."""
        return []

    def roster_settings(self) -> dict[str, Any]:
        """Whatever else the device's roster entry needs."""
        return {}


def load_system(device: LabDevice) -> System:
    module, _, name = PLATFORMS[device.driver].partition(":")
    system: System = getattr(import_module(module), name)(device)
    return system
