"""The hooks that netmiko and NAPALM's API drivers must offer, checked before they log in."""

from __future__ import annotations

from typing import Any

from sproxy.connections.hooks import require


def check(family: str, driver: Any) -> None:
    if family == "junos":
        _check_ncclient()
        _check_pyez(driver.device)
    elif family == "iosxr_netconf":
        _check_ncclient()
        require("napalm", type(driver), "manager", used_by="open")
    elif family == "eos":
        _check_eos(driver)
    elif family == "nxos":
        _check_nxapi(driver)
    elif family == "iosxr":
        require("napalm", type(driver.device), "ConnectHandler", used_by="open")
        require("napalm", driver.device, "get_candidate_config")


def check_netmiko() -> None:
    from netmiko.base_connection import BaseConnection
    from netmiko.scp_handler import SCPConn

    require("netmiko", BaseConnection, "write_channel", "read_channel", "_build_ssh_client")
    require("netmiko", BaseConnection, "establish_connection", used_by="_open")
    require("netmiko", BaseConnection, "_build_ssh_client", used_by="establish_connection")
    require("netmiko", SCPConn, "_build_ssh_client", used_by="establish_scp_conn")


def _check_ncclient() -> None:
    from ncclient.operations.rpc import RPC
    from ncclient.transport.session import Session

    require("ncclient", Session, "send", "_dispatch_message")
    require("ncclient", RPC, "send", used_by="_request")


def _check_pyez(device: Any) -> None:
    from jnpr.junos.utils import ssh_client

    require("junos-eznc", ssh_client, "open_ssh_client")  # first, as the helpers import it
    from jnpr.junos.utils import ftp, scp, start_shell

    require("junos-eznc", type(device), "netconf_ssh", used_by="open")
    require("junos-eznc", device, "_auth_password", "_conn")
    require("junos-eznc", ftp.FTP, "_auth_password", used_by="__init__")
    for module, helper in ((scp, scp.SCP), (start_shell, start_shell.StartShell)):
        require("junos-eznc", module, "open_ssh_client")
        require("junos-eznc", helper, "open_ssh_client", used_by="open")


def _check_eos(driver: Any) -> None:
    from pyeapi.eapilib import EapiConnection

    require("napalm", driver, "_run_commands")
    if driver.transport == "ssh":
        require("napalm", type(driver), "_netmiko_open", used_by="open")
    else:
        require("napalm", type(driver), "transport_class", used_by="open")
        require("pyeapi", EapiConnection, "send")
        require("pyeapi", EapiConnection, "send", used_by="execute")


def _check_nxapi(driver: Any) -> None:
    from napalm.nxapi_plumbing.api_client import RPCClient

    require("napalm", type(driver), "NXOSDevice", used_by="open")
    require("napalm", RPCClient, "_send_request", "_build_payload")
    require("napalm", RPCClient, "_send_request", used_by="_nxapi_command")
