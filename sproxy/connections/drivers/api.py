"""Opens the NAPALM drivers other than `ios` and `nxos_ssh`, each on a transport of ours."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sproxy.connections.drivers import api_patches, required_hooks
from sproxy.connections.transport.logins import Attempt
from sproxy.core.errors import AuthFailed, DeviceError, LoginRefused, Unreachable

if TYPE_CHECKING:
    from sproxy.connections.link import Link

_REFUSED_LOGIN = re.compile(
    r"auth(?:entication)? ?(?:error|exception|fail)|unauthori[sz]ed|invalid credential|\b401\b"
    r"|login (?:fail|incorrect)",
    re.IGNORECASE,
)
_NO_CONNECTION = re.compile(r"Connect|Timeout|URLError")


def open_stock(link: Link, name: str, driver: Any) -> None:
    link.phase = f"opening the {name} driver"
    # A driver's `__del__` talks to its device, in whichever thread collects it.
    link.on_cut(lambda: setattr(driver, "is_alive", lambda: {"is_alive": False}))
    try:
        if _carry(link, driver):
            driver.open()
            driver.device.sproxy_guarded = True
        elif api_patches.opens_with_netmiko(driver):
            driver.open()
        else:
            _open_foreign(link, name, driver)
    except DeviceError:
        raise
    except Exception as exc:
        link.check()
        raise _explain(link, name, exc) from exc
    link.on_close(driver.close)
    if api_patches.family(driver) == "eos":
        link.on_close(lambda: _spare_timer(driver))


def _carry(link: Link, driver: Any) -> bool:
    """Put one of our transports beneath a driver, if there is one for it."""
    family = api_patches.family(driver)
    required_hooks.check(family, driver)
    if family in ("junos", "iosxr_netconf"):
        from sproxy.connections.drivers import netconf

        netconf.carry(link, driver, junos=family == "junos")
    elif family == "eos":
        from sproxy.connections.drivers import eos

        return eos.carry(link, driver)
    elif family == "nxos":
        from sproxy.connections.drivers import nxapi

        nxapi.carry(link, driver)
    elif family == "iosxr":
        from sproxy.connections.drivers import xr

        xr.carry(link, driver)
    else:
        return False
    return True


def _spare_timer(driver: Any) -> None:
    """NAPALM's close aborts its session, which would undo a commit that awaits confirming."""
    if driver.config_session and driver.config_session in driver._get_pending_commits():
        driver.config_session = None


def _open_foreign(link: Link, name: str, driver: Any) -> None:
    """A driver with a transport of its own: we pace its login and watch its handshakes."""
    settings = link.settings
    if settings.jump_host:
        raise DeviceError(f"the {name} driver connects by itself, and cannot use `jump_host`")
    if name != "mock":
        from sproxy.connections.drivers import foreign

        foreign.watch(link, name, driver)
    delay = link.loop.login_delay()
    link.deadline += delay
    link.sleep(delay)
    attempt = Attempt(link, settings.username, settings.password or "")
    if guarded := bool(settings.password) and name != "mock":
        attempt.wait()
    accepted = None
    try:
        driver.open()
        accepted = True
    except Exception as exc:
        accepted = False if isinstance(_explain(link, name, exc), AuthFailed) else None
        raise
    finally:
        if guarded:
            attempt.end(accepted)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def _explain(link: Link, name: str, error: Exception) -> DeviceError:
    causes = list(_causes(error))
    if ours := next((each for each in causes if isinstance(each, DeviceError)), None):
        return ours
    if type(error).__name__ == "UnsupportedVersion":  # its own message is an object's address
        return DeviceError(
            f"the device's software is too old for this release of the {name} driver"
        )
    host, said = link.settings.host, " ".join(f"{type(error).__name__}: {error}".split())
    if any(_REFUSED_LOGIN.search(f"{type(each).__name__} {each}") for each in causes):
        return LoginRefused(f"{host} refused the login ({said}); check `username` and `password`")
    if any(isinstance(e, OSError) or _NO_CONNECTION.search(type(e).__name__) for e in causes):
        return Unreachable(f"cannot connect to {host} ({said}); check `host`, `port` and the path")
    return DeviceError(f"the {name} driver did not open: {said}")
