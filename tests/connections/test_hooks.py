"""A library that has moved one of our safety hooks fails the device, and logs in nowhere."""

import importlib
import inspect

import pytest

STOCK = {"fast": False}
SSH = {"optional_args": {"transport": "ssh"}}
PYEZ = "jnpr.junos.utils"

#: The driver and its settings, the package, where the name is, the name, and the method using it.
# fmt: off
HOOKS = [
    ("ios", {}, "asyncssh", "asyncssh:SSHClient", "validate_host_public_key", None),
    ("ios", {}, "asyncssh", "asyncssh:SSHClient", "password_auth_requested", None),
    ("ios", STOCK, "paramiko", "paramiko:Transport", "_verify_key", None),
    ("ios", STOCK, "paramiko", "paramiko:SSHClient", "missing_host_key", "connect"),
    ("ios", STOCK, "paramiko", "paramiko:AuthHandler", "auth_method", "auth_publickey"),
    ("ios", STOCK, "netmiko", "netmiko:BaseConnection", "write_channel", None),
    ("ios", STOCK, "netmiko", "netmiko:BaseConnection", "establish_connection", "_open"),
    ("ios", STOCK, "netmiko", "netmiko:BaseConnection", "_build_ssh_client", None),
    ("ios", STOCK, "netmiko", "netmiko:SCPConn", "_build_ssh_client", "establish_scp_conn"),
    ("ios", STOCK, "napalm", "napalm.base:NetworkDriver", "_netmiko_open", None),
    ("ios", STOCK, "napalm", "napalm.ios:IOSDriver", "_netmiko_open", "open"),
    ("junos", {}, "junos-eznc", f"{PYEZ}.ssh_client:", "open_ssh_client", None),
    ("junos", {}, "junos-eznc", f"{PYEZ}.scp:", "open_ssh_client", None),
    ("junos", {}, "junos-eznc", f"{PYEZ}.start_shell:StartShell", "open_ssh_client", "open"),
    ("junos", {}, "junos-eznc", f"{PYEZ}.ftp:FTP", "_auth_password", "__init__"),
    ("junos", {}, "junos-eznc", "jnpr.junos:Device", "netconf_ssh", "open"),
    ("junos", {}, "ncclient", "ncclient.transport.session:Session", "send", None),
    ("eos", {}, "pyeapi", "pyeapi.eapilib:EapiConnection", "send", None),
    ("eos", {}, "napalm", "napalm.eos:EOSDriver", "transport_class", "open"),
    ("eos", SSH, "napalm", "napalm.eos:EOSDriver", "_netmiko_open", "open"),
    ("nxos", {}, "napalm", "napalm.nxos:NXOSDriver", "NXOSDevice", "open"),
    ("nxos", {}, "napalm", "napalm.nxapi_plumbing.api_client:RPCBase", "_send_request", None),
    ("iosxr", {}, "napalm", "napalm.pyIOSXR:IOSXR", "ConnectHandler", "open"),
    ("iosxr_netconf", {}, "napalm", "napalm.iosxr_netconf:IOSXRNETCONFDriver", "manager", "open"),
]
# fmt: on


def take_away(monkeypatch, place, name, method):
    """Remove an attribute, or make a method use another name in its place."""
    module, _, kind = place.partition(":")
    owner = importlib.import_module(module)
    owner = getattr(owner, kind) if kind else owner
    if method is None:
        monkeypatch.delattr(owner, name)
        return
    function = inspect.unwrap(getattr(owner, method))
    assert name in function.__code__.co_names
    names = tuple(f"{each}_v2" if each == name else each for each in function.__code__.co_names)
    monkeypatch.setattr(function, "__code__", function.__code__.replace(co_names=names))


@pytest.mark.parametrize(("driver", "settings", "package", "place", "name", "method"), HOOKS)
def test_a_missing_hook_fails_the_device_before_its_password_is_sent(
    network, monkeypatch, driver, settings, package, place, name, method
):
    simulated = driver if driver in ("junos", "eos") else "ios"
    lab, client = network(devices={"d": {"driver": simulated}}, proxy={"driver": driver} | settings)
    take_away(monkeypatch, place, name, method)
    result = client.run("d", "net.facts")["d"]
    assert result.status == "failed"
    assert f"this release of {package} " in result.error and name in result.error
    assert f"pip install '{package}" in result.error
    assert lab.record.passwords == []
