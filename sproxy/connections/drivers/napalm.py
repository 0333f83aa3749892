"""Opens a device's NAPALM driver and its netmiko session, on one login where they can share it."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sproxy.config.settings import AUTO
from sproxy.connections.drivers import late_imports
from sproxy.connections.drivers.cli_driver import CliDriver
from sproxy.connections.guard import Watched, WatchedDriver
from sproxy.connections.terminal import login
from sproxy.core.errors import DeviceError, suggest

if TYPE_CHECKING:
    from sproxy.config.settings import Settings
    from sproxy.connections.link import Link
    from sproxy.connections.transport.stream import Stream
    from sproxy.platforms.definition import Driver
    from sproxy.platforms.registry import Platforms

#: The ends of netmiko's device types that do not use SSH.
_NOT_SSH = ("_telnet", "_serial")


def own_setup(link: Link, device_type: str) -> tuple[str, ...] | None:
    """The commands that prepare a session, if sproxy does that itself and not netmiko."""
    if device_type.endswith(_NOT_SSH):
        return None
    return link.loop.ctx.platforms.by_device_type(device_type).terminal.setup


def driver_name(link: Link) -> str:
    """The device's driver. A netmiko device has one too, where NAPALM reads its CLI."""
    settings = link.settings
    name = settings.driver if settings.proxytype == "napalm" else ""
    if settings.proxytype == "netmiko" and not settings.device_type.endswith(_NOT_SSH):
        name = link.platform.cli_driver
    if not name and settings.proxytype == "netmiko" and not link.platform.drivers:
        raise DeviceError(
            f"this function needs a NAPALM driver, and NAPALM has none for {settings.device_type}; "
            "use net.cli, or install a community driver and set `driver` and `proxytype: napalm`"
        )
    if not name:
        raise DeviceError(
            f"this function needs a NAPALM driver, and the device's proxytype is "
            f"{settings.proxytype}; set `driver` and `proxytype: napalm`"
        )
    return name


def preload(driver: str) -> None:
    """Import what a driver needs, so that forked workers share it. Errors show on first use."""
    collecting = gc.isenabled()
    gc.disable()  # imports make many objects and little garbage
    with contextlib.ExitStack() as after, contextlib.suppress(Exception):
        if collecting:
            after.callback(gc.enable)
        import sproxy.connections.transport.ssh
        from sproxy.connections.drivers.napalm_patches import driver_class

        if driver and driver != AUTO:
            driver_class(driver)
        import sproxy.connections.drivers.netmiko_sessions  # noqa: F401


def _load(link: Link, what: str, importer: Callable[[], Any]) -> Any:
    def lightly() -> Any:
        with late_imports.putting_off():
            return importer()

    return link.load(what, lightly if link.loop.owns_process else importer)


def _head_start(link: Link, device_type: str) -> Callable[[], Stream] | None:
    """Begin the login now, so that the network's delays overlap the import of the libraries."""
    transport = link.settings.optional_args.get("transport", "ssh")
    if own_setup(link, device_type) is None or transport != "ssh" or login.is_stock(link):
        return None
    if link.loop.ctx.config.login_rate:  # an import would bunch up logins that were spaced out
        return None
    return link.session("terminal", lambda: login.begin_stream(link), waits=False)


def _cli(link: Link, device_type: str, keywords: Mapping[str, Any]) -> Any:
    def connect() -> Any:
        pending = link.opened("terminal") or _head_start(link, device_type)
        link.load_ssh()
        sessions = _load(
            link, "netmiko", lambda: import_module("sproxy.connections.drivers.netmiko_sessions")
        )
        return sessions.connect(link, device_type, keywords, pending)

    return link.session("cli", connect)


def open_driver(link: Link) -> WatchedDriver:
    name = driver_name(link)
    on_cli = name == link.platform.cli_driver
    if on_cli:
        _head_start(link, link.platform.name)
    link.load_ssh()
    kind = _load(link, f"napalm.{name}", lambda: _driver_class(name, link.loop.ctx.platforms))
    settings = link.settings
    driver = kind(
        f"[{settings.host}]" if name == "junos" and ":" in settings.host else settings.host,
        settings.username or "",
        settings.password or "",
        timeout=int(settings.timeout or max(link.timeout, 1)),
        optional_args=dict(settings.optional_args),
    )

    def netmiko_open(device_type: str, netmiko_optional_args: Any = None) -> Any:
        session = _cli(link, device_type, netmiko_optional_args or {})
        if not (getattr(driver, "force_no_enable", False) or options.get("force_no_enable")):
            session.enable()
        driver._netmiko_device = session
        return session

    # NAPALM's CLI drivers, and the community's, all get their session from this one method.
    options = settings.optional_args
    driver._netmiko_open = netmiko_open
    driver._netmiko_close = lambda: None
    if on_cli:
        driver.open()
        link.on_close(driver.close)
        link.on_cut(lambda: _retire(driver))
    else:
        from sproxy.connections.drivers.api import open_stock

        open_stock(link, name, driver)
    return (CliDriver if on_cli else WatchedDriver)(link, driver)


def _retire(driver: Any) -> None:
    """Break the driver's cycles, and spare its `__del__` a word with a closed session."""
    driver.is_alive = lambda: {"is_alive": False}
    driver._netmiko_open = None


def _driver_class(name: str, platforms: Platforms) -> Any:
    from sproxy.connections.drivers.napalm_patches import driver_class

    try:
        return driver_class(name)
    except Exception as exc:
        if type(exc).__name__ != "ModuleImportError":
            raise
        known = [driver.name for platform in platforms.all() for driver in platform.drivers]
        hint = suggest(name, known) or f"; if it is a community driver, install napalm-{name}"
        raise DeviceError(f"NAPALM has no driver {name!r}{hint}") from None


def open_netmiko(link: Link) -> Watched:
    settings = link.settings
    if settings.proxytype == "netmiko":
        session = _cli(link, settings.device_type, settings.optional_args)
        if settings.secret:
            session.enable()
    elif settings.proxytype != "napalm":
        raise DeviceError(f"this function needs netmiko, not proxytype {settings.proxytype}")
    elif link.driver.transport == "cli" or settings.optional_args.get("transport") == "ssh":
        session = link.napalm().sproxy_target._netmiko_device
    else:
        session = _cli_beside_api(link)
    return Watched(link, session)


def beside_api(settings: Settings, driver: Driver) -> Settings:
    """The settings for SSH. The device's `port` is its API's, except where that is SSH itself."""
    same = driver.transport != "https" and settings.port != 830
    port = settings.extra.get("ssh_port") or (settings.port if same else None)
    return replace(settings, port=port and int(port))


def _cli_beside_api(link: Link) -> Any:
    """A CLI session on a device whose driver speaks NETCONF or HTTPS."""
    settings = link.settings
    device_type = settings.device_type or link.platform.name
    if not device_type:
        raise DeviceError(f"set `device_type` to netmiko's name for {settings.driver!r} devices")
    link.settings = beside_api(settings, link.driver)
    try:
        session = _cli(link, device_type, {})
    finally:
        link.settings = settings
    if settings.secret:
        session.enable()
    return session
