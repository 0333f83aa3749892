"""Finds a NAPALM driver without importing every vendor's library."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import re
import sys
from typing import Any

from sproxy.connections.drivers.late_imports import importing
from sproxy.connections.hooks import require

_CLI_DRIVERS = {"ios": "IOSDriver", "nxos_ssh": "NXOSSSHDriver"}


def driver_class(name: str) -> Any:
    kind = _find(name)
    # Every CLI driver, the community's too, gets our session through this method.
    require("napalm", kind, "_netmiko_open")
    if name in _CLI_DRIVERS and kind.open.__module__.startswith("napalm."):
        require("napalm", kind, "_netmiko_open", used_by="open")
    return kind


def _find(name: str) -> Any:
    with importing:
        if name in _CLI_DRIVERS and importlib.util.find_spec("custom_napalm") is None:
            _defer_vendors()
            _hasten_arguments()
            _hasten_macs()
            return getattr(importlib.import_module(f"napalm.{name}"), _CLI_DRIVERS[name])
        return importlib.import_module("napalm").get_network_driver(name)


def _hasten_arguments() -> None:
    """NAPALM inspects netmiko's fifty arguments for every device. Ask it once for each name."""
    helpers: Any = importlib.import_module("napalm.base.netmiko_helpers")
    stock = helpers.netmiko_args

    @functools.lru_cache(256)
    def is_netmikos(name: str) -> bool:
        return name in stock({name: None})

    @functools.wraps(stock)
    def netmiko_args(optional_args: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in optional_args.items() if is_netmikos(name)}

    if not hasattr(stock, "__wrapped__"):
        helpers.netmiko_args = netmiko_args


def _hasten_macs() -> None:
    """netaddr takes a third of an ARP job's time to respell Cisco's addresses. Give the same."""
    helpers: Any = importlib.import_module("napalm.base.helpers")
    stock, dotted = helpers.mac, re.compile(r"(?:[0-9a-fA-F]{4}\.){2}[0-9a-fA-F]{4}").fullmatch

    @functools.wraps(stock)
    def mac(raw: Any) -> Any:
        if isinstance(raw, str) and dotted(raw):
            return bytes.fromhex(raw.replace(".", "")).hex(":").upper()
        return stock(raw)

    if not hasattr(stock, "__wrapped__"):
        helpers.mac = mac


def _defer_vendors() -> None:
    """Put off `napalm/__init__.py`, which loads all drivers, until one of its names is read."""
    if "napalm" in sys.modules:
        return
    spec = importlib.util.find_spec("napalm")
    if spec is None or spec.loader is None or not spec.submodule_search_locations:
        return
    if importlib.machinery.PathFinder.find_spec("base", spec.submodule_search_locations) is None:
        return
    package, loader = importlib.util.module_from_spec(spec), spec.loader

    def complete(attribute: str) -> Any:
        if f"napalm.{attribute}" in sys.modules:  # a subpackage that is still being imported
            return sys.modules[f"napalm.{attribute}"]
        if attribute.startswith("__") and attribute not in ("__version__", "__all__"):
            raise AttributeError(attribute)
        with importing:
            if package.__dict__.get("__getattr__") is complete and not running:
                running.append(True)
                try:
                    loader.exec_module(package)
                    del package.__dict__["__getattr__"]
                finally:
                    running.clear()
        if attribute not in package.__dict__:
            raise AttributeError(f"module 'napalm' has no attribute {attribute!r}")
        return package.__dict__[attribute]

    running: list[bool] = []
    package.__dict__["__getattr__"] = complete
    sys.modules["napalm"] = package
