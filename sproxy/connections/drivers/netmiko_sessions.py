"""Opens a netmiko session with the device's class and settings, and logs it out."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import netmiko
import netmiko.cisco

from sproxy.connections.drivers import required_hooks
from sproxy.connections.drivers.late_imports import DISPATCHER
from sproxy.connections.drivers.napalm import own_setup
from sproxy.connections.drivers.netmiko import Carried, carried
from sproxy.connections.terminal import login
from sproxy.core.errors import DeviceError, suggest

if TYPE_CHECKING:
    from sproxy.connections.link import Link
    from sproxy.connections.transport.stream import Stream

#: Classes that netmiko imports anyway, so that these devices need no other vendor's.
_COMMON = {"cisco_ios": netmiko.cisco.CiscoIosSSH, "cisco_nxos": netmiko.cisco.CiscoNxosSSH}


def _platform_class(link: Link, device_type: str) -> tuple[str, Any]:
    """netmiko's name and class for the device."""
    if device_type in _COMMON and DISPATCHER not in sys.modules:  # nobody can have replaced it
        return device_type, _COMMON[device_type]
    classes = link.load("netmiko's platforms", lambda: import_module(DISPATCHER)).CLASS_MAPPER
    if device_type not in classes and device_type == link.platform.name:
        device_type = link.platform.names.netmiko
    if device_type not in classes:
        hint = suggest(device_type, classes)
        raise DeviceError(f"netmiko has no device_type {device_type!r}{hint}")
    return device_type, classes[device_type]


def connect(
    link: Link,
    device_type: str,
    keywords: Mapping[str, Any],
    pending: Callable[[], Stream] | None = None,
) -> Carried:
    """Open a session. `pending` is a terminal that was opened while netmiko was imported."""
    link.loop.once("netmiko's hooks", required_hooks.check_netmiko)
    setup = own_setup(link, device_type)
    device_type, platform = _platform_class(link, device_type)
    settings = link.settings
    given = {
        "port": settings.port,
        "secret": settings.secret,
        "key_file": settings.key_file,
        "passphrase": settings.passphrase,
        "use_keys": settings.use_keys or bool(settings.key_file),
        "allow_agent": settings.allow_agent,
        "timeout": settings.timeout,
    }
    options: dict[str, Any] = {**keywords, **{key: value for key, value in given.items() if value}}
    options.update(auto_connect=False, device_type=device_type, host=settings.host)
    options.update(username=settings.username or "", password=settings.password)
    if link.dry_run:  # an ASA's login would write the terminal's width into its config
        options["allow_auto_change"] = False
    try:
        connection = carried(platform)(**options)
    except (TypeError, ValueError) as exc:
        raise DeviceError(f"netmiko refuses the device's settings: {exc}") from None
    link.on_cut(lambda: logging.getLogger("netmiko").removeFilter(connection._secrets_filter))
    connection.link, connection._pending = link, pending
    connection.stock = login.is_stock(link) or connection.protocol != "ssh"
    connection.setup = None if connection.stock else setup
    try:
        connection._open()
    except (netmiko.NetmikoBaseException, netmiko.NetmikoTimeoutException, ValueError) as exc:
        link.check()
        cause = " ".join(str(exc).split("Things you might")[0].split())
        raise DeviceError(f"the session did not start as {device_type} does: {cause}") from None
    connection.preparing = False
    if connection.setup is None:
        link.on_close(lambda: _goodbye(connection))
    return connection


def _goodbye(connection: Carried) -> None:
    """Some platforms restore a setting, or answer a question, as they log out."""
    if connection.is_asked:
        return
    with connection.trusted():
        connection.disconnect()
