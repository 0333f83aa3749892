"""Gives NAPALM's API drivers a connection of ours. All that knows their libraries' insides is here.

Other users of these libraries see no difference: each change holds for one object only.
`required_hooks` has checked by now that each name replaced here is one that its library uses.
"""

from __future__ import annotations

import functools
import importlib
import json
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

from sproxy.connections.hooks import classes_using
from sproxy.core.errors import DeviceError


def family(driver: Any) -> str:
    """Which of NAPALM's own drivers this is, or is derived from."""
    modules = (kind.__module__.split(".") for kind in type(driver).__mro__)
    own = (parts[1] for parts in modules if parts[0] == "napalm" and parts[1:2] != ["base"])
    return next(own, "")


def opens_with_netmiko(driver: Any) -> bool:
    return bool(classes_using(type(driver), "open", "_netmiko_open"))


def rebind(target: Any, method: str, name: str, value: Any) -> None:
    """Make one object's method see `value` where it names one of its module's globals."""
    kind = type(target)
    owner = classes_using(kind, method, name)[-1]
    old = vars(owner)[method]
    scope = {**old.__globals__, name: value}
    new = FunctionType(old.__code__, scope, method, old.__defaults__, old.__closure__)
    layer = type(kind.__name__, (owner,), {method: new, "__module__": kind.__module__})
    target.__class__ = layer if kind is owner else type(kind.__name__, (kind, layer), {})


def netconf_manager(
    vendor: str, channel: Any, translate: Callable[[DeviceError], Exception]
) -> Any:
    """An ncclient manager over a `netconf.Channel`. It has no thread, so it never polls."""
    from ncclient import manager
    from ncclient.capabilities import Capabilities
    from ncclient.transport.session import HelloHandler, Session

    class Carried(Session):  # type: ignore[misc]
        transport = SimpleNamespace(is_active=lambda: channel.open, set_keepalive=lambda _: None)

        def send(self, message: str) -> None:
            try:
                reply = channel.call(message)
            except DeviceError as error:
                raise translate(error) from None
            self._dispatch_message(reply)

        def close(self) -> None:
            self._connected = False
            channel.close()

    handler = manager.make_device_handler({"name": vendor})
    session = Carried(Capabilities(handler.get_capabilities()))
    session._device_handler = handler
    hello = channel.greet(HelloHandler.build(session.client_capabilities, handler))
    session._id, session._server_capabilities = HelloHandler.parse(hello)
    sides = (session.client_capabilities, session.server_capabilities)
    channel.chunked = all("urn:ietf:params:netconf:base:1.1" in side for side in sides)
    session._connected = True
    # A reply has come, or the deadline has, by the time that ncclient starts to wait for it.
    return manager.Manager(session, handler, timeout=1)


def carry_junos(driver: Any, channel: Any) -> None:
    from jnpr.junos.exception import ConnectClosedError
    from ncclient.transport.errors import TransportError

    device = driver.device
    ready = netconf_manager("junos", channel, TransportError)
    rebind(device, "open", "netconf_ssh", SimpleNamespace(connect=lambda **_: ready))
    execute = device.execute

    def carrying_errors(*args: Any, **kwargs: Any) -> Any:
        """PyEZ warns about, or trips over, any error but its own, so ours travel as both."""
        try:
            return execute(*args, **kwargs)
        except ConnectClosedError as closed:
            device.connected = channel.open  # making that error has set it to False
            error = next(iter(getattr(closed.__context__, "args", ())), None)
            if not isinstance(error, DeviceError):
                raise
            raise _also(type(error), ConnectClosedError)(str(error)) from None
        finally:
            # A table whose RPC fails leaves PyEZ squeezing the spaces out of all later text.
            device.transform = device._nc_transform

    device.execute = carrying_errors
    device.cli = functools.partial(device.cli, warning=False)
    driver.auto_probe = 0  # it would dial the device itself


def route_junos_helpers(
    driver: Any, check: Callable[[], None], ssh_client: Callable[[], Any]
) -> None:
    """PyEZ's StartShell, SCP and FTP, and so FS and SW, log in by themselves.

    Each first reads the device's password, even if it has none, and `check` may refuse that.
    Those that use SSH get their client from `ssh_client`. Call this after `carry_junos`.
    """

    def password(device: Any) -> Any:
        if device._conn is not None:  # before that, `open` is asking
            check()
        return vars(device)["_auth_password"]

    def set_password(device: Any, value: Any) -> None:
        vars(device)["_auth_password"] = value

    type(driver.device)._auth_password = property(password, set_password)  # a class of its own
    driver.device.sproxy_ssh_client = ssh_client
    _divert_ssh_clients()


@functools.cache
def _divert_ssh_clients() -> None:
    def diverted(stock: Callable[[Any], Any], dev: Any) -> Any:
        return dev.sproxy_ssh_client() if hasattr(dev, "sproxy_ssh_client") else stock(dev)

    for name in ("scp", "start_shell", "ssh_client"):
        module: Any = importlib.import_module(f"jnpr.junos.utils.{name}")
        module.open_ssh_client = functools.partial(diverted, module.open_ssh_client)


def take_lock(driver: Any) -> None:
    """Lock a Junos config, or on EOS see that no other session is pending."""
    driver._lock()


def eos_run(driver: Any, commands: list[Any], **options: Any) -> list[Any]:
    return list(driver._run_commands(commands, **options))


def eos_configure(driver: Any, commands: list[Any]) -> None:
    """Send config as the driver's own loading does."""
    options = {} if driver.eos_autoComplete is None else {"autoComplete": driver.eos_autoComplete}
    if hasattr(driver, "fn0039_config"):  # or NAPALM 4 would respell the lines, and fail on banners
        options["fn0039_transform"] = driver.fn0039_config
    eos_run(driver, commands, **options)


def eos_timed_sessions(driver: Any) -> list[str]:
    return list(driver._get_pending_commits())


def forget_facts(driver: Any) -> None:
    """PyEZ reads each fact once in a session. This sends nothing."""
    if family(driver) == "junos":
        driver.device.facts_refresh()


def _also(ours: type[DeviceError], theirs: type[Exception]) -> type[DeviceError]:
    plain = {name: getattr(Exception, name) for name in ("__init__", "__str__", "__repr__")}
    return type(ours.__name__, (ours, theirs), plain)


def carry_iosxr_netconf(driver: Any, channel: Any) -> None:
    ready = netconf_manager("iosxr", channel, lambda error: error)
    rebind(driver, "open", "manager", SimpleNamespace(connect=lambda **_: ready))


def eapi_error(code: int, message: str, output: list[Any]) -> Exception:
    from pyeapi.eapilib import CommandError

    said = " ".join(map(str, output[-1].get("errors", ()))) if output else ""
    error: Exception = CommandError(code, message, command_error=said, output=output)
    return error


def carry_eos(driver: Any, call: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    from pyeapi.eapilib import EapiConnection

    connection = EapiConnection()
    connection.send = lambda data: call(json.loads(data))
    driver.transport_class = lambda **_: connection


def carry_nxos(driver: Any, post: Callable[[str], str]) -> None:
    from napalm.nxapi_plumbing import Device

    def device(**settings: Any) -> Any:
        made = Device(**settings)
        api = made.api
        api._send_request = lambda commands, method: SimpleNamespace(
            status_code=200, text=post(api._build_payload(commands, method))
        )
        return made

    rebind(driver, "open", "NXOSDevice", device)


def carry_iosxr(driver: Any, session: Any) -> None:
    rebind(driver.device, "open", "ConnectHandler", lambda **_: session)
