"""Turn a host's variables into connection settings."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Collection
from typing import Any

from sproxy.config.settings import canonical, check_keys
from sproxy.config.yamlio import scalar
from sproxy.core.data import deep_merge
from sproxy.core.errors import ConfigError

#: Each setting's variables, the strongest first.
_ANSIBLE = {
    "host": ("ansible_ssh_host", "ansible_host"),
    "port": ("ansible_ssh_port", "ansible_port"),
    "username": ("ansible_ssh_user", "ansible_user"),
    "password": (
        "ansible_ssh_password",
        "ansible_ssh_pass",
        "ansible_password",
        "ansible_httpapi_password",
        "ansible_httpapi_pass",
    ),
    "secret": ("ansible_become_pass", "ansible_become_password", "ansible_sudo_pass"),
    "key_file": ("ansible_ssh_private_key_file", "ansible_private_key_file"),
    "ssh_config_file": ("ansible_libssh_config_file",),
}
#: salt-sproxy passes a host's variables to the proxy, so its inventories use these names.
_SALT = frozenset(
    [
        "proxytype",
        "driver",
        "os",
        "device_type",
        "host",
        "hostname",
        "fqdn",
        "ip",
        "port",
        "username",
        "user",
        "passwd",
        "password",
        "pass",
        "secret",
        "key_file",
        "priv",
        "passphrase",
        "priv_passwd",
        "use_keys",
        "allow_agent",
        "ssh_config_file",
        "jump_host",
        "legacy_ssh",
        "timeout",
        "connect_timeout",
        "optional_args",
    ]
)
_SSH_ARGUMENTS = ("ansible_ssh_common_args", "ansible_ssh_extra_args", "ansible_ssh_args")
_PROXY_COMMAND = ("ansible_paramiko_proxy_command", "ansible_libssh_proxy_command")
#: The arguments of ssh that decide which machine answers. A flag may follow switches, as in -qJ.
_FLAG = re.compile(r"-[46ACTqtvx]*([FJp])(.*)")
_OPTION = re.compile(r"(?is)(?:-o)?(ProxyJump|ProxyCommand|HostName|Port)[=\s]+(.*)")
_ROUTE_SETTINGS = {
    "F": "ssh_config_file",
    **dict.fromkeys(("J", "proxyjump", "proxycommand"), "jump_host"),
}
#: Variables that say how to reach a host. Even from a vault, their values are not masked.
ROUTING = frozenset(
    (*_ANSIBLE["host"], *_ANSIBLE["port"], "ansible_network_os", "ansible_connection")
)


def connection_settings(names: Collection[str], get: Callable[[str], Any]) -> dict[str, Any]:
    """`get` gives a variable's final value, or None."""
    settings: dict[str, Any] = {}
    # In an inventory that was written for Ansible, `ip` or `user` may mean anything.
    if "driver" in names or "proxytype" in names or "ansible_network_os" not in names:
        settings = canonical({name: get(name) for name in names if name in _SALT}, "its variables")
    for key, variables in _ANSIBLE.items():
        values = (get(name) for name in variables if name in names)
        if (value := next((item for item in values if item is not None), None)) is not None:
            settings[key] = value
    connection = str(get("ansible_connection"))
    if connection.endswith("httpapi"):
        if port := get("ansible_httpapi_port"):
            settings["port"] = port
        if _switch(get("ansible_httpapi_use_ssl")) is False:
            settings["optional_args"] = {"transport": "http", **settings.get("optional_args", {})}
    elif connection.endswith("netconf"):
        file = get("ansible_netconf_ssh_config")
        if file and _switch(file) is None:  # true stands for the usual file
            settings["ssh_config_file"] = file
    if (own := get("sproxy")) is not None:
        if not isinstance(own, dict):
            raise ConfigError("the variable 'sproxy' must be a map of connection settings")
        check_keys(own, "sproxy")
        settings = deep_merge(settings, canonical(own, "sproxy"))
    for key in ("password", "secret"):
        if type(settings.get(key)) in (int, float):  # only text is masked
            settings[key] = str(settings[key])
    return settings if "jump_host" in settings else _route(get) | settings


def _switch(value: Any) -> bool | None:
    """Give what Ansible reads as a boolean, and None for anything else."""
    word = scalar(str(value).lower())
    return bool(word) if word in (True, False) else None


def _route(get: Callable[[str], Any]) -> dict[str, str]:
    """Find the way to a host in OpenSSH options. One that is not understood is never skipped."""
    route: dict[str, str] = {}
    try:
        for name in _PROXY_COMMAND:
            if command := get(name):
                return {"jump_host": _from_proxy_command(str(command))}
        for name in _SSH_ARGUMENTS:
            words = shlex.split(str(get(name) or ""))
            for word, following in zip(words, [*words[1:], ""], strict=False):
                if found := _FLAG.fullmatch(word):
                    key, value = found[1], found[2] or following
                elif found := _OPTION.fullmatch(word):
                    key, value = found[1].lower(), found[2]
                else:
                    continue
                if key not in _ROUTE_SETTINGS:
                    raise ConfigError(
                        f"{name} sets the address or the port; use ansible_host and ansible_port"
                    )
                if (setting := _ROUTE_SETTINGS[key]) not in route:
                    is_command = key == "proxycommand" and value != "none"
                    route[setting] = _from_proxy_command(value) if is_command else value
    except ValueError:
        raise ConfigError(
            f"{name} is more than ProxyJump or 'ssh -W %h:%p HOST'; "
            "describe the route as 'sproxy: {jump_host: ...}'"
        ) from None
    if route.get("ssh_config_file") in ("none", "/dev/null"):
        del route["ssh_config_file"]
    return route


def _from_proxy_command(command: str) -> str:
    program, *rest = shlex.split(command)
    words = iter(word for word in rest if word != "-q")
    options: dict[str, str] = {}
    hosts = []
    for word in words:
        if word.startswith("-"):
            options[word[:2]] = word[2:] or next(words, "")
        else:
            hosts.append(word)
    forwards = options.pop("-W", "") in ("%h:%p", "[%h]:%p")
    if program != "ssh" or not forwards or len(hosts) != 1 or options.keys() - {"-p", "-l"}:
        raise ValueError(command)
    user = f"{options['-l']}@" if "-l" in options else ""
    return user + hosts[0] + (f":{options['-p']}" if "-p" in options else "")
