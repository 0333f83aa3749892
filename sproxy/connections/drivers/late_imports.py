"""Imports netmiko and NAPALM without the libraries that a read never calls.

Each such library is imported when it is first used. This changes what netmiko's and NAPALM's
modules hold, so it is done only in a worker that sproxy has forked, never in a caller's process.
"""

from __future__ import annotations

import builtins
import contextlib
import importlib
import importlib.util
import sys
import threading
from collections.abc import Callable, Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

#: It imports the classes of more than a hundred vendors.
DISPATCHER = "netmiko.ssh_dispatcher"
#: By importer and library: the names that the importer takes from it and only ever calls.
#: With none, it takes the whole module. An import of any other name is left alone.
_LATE: dict[tuple[str, str], tuple[str, ...]] = {
    ("paramiko.config", "invoke"): (),
    ("napalm.base.helpers", "jinja2"): (),
    ("napalm.base.helpers", "netutils.config.parser"): ("IOSConfigParser",),
    ("napalm.base.helpers", "ttp"): ("quick_parse",),
    ("napalm.base.mock", "pydoc"): ("locate",),
    ("netmiko.utilities", "ttp"): ("ttp",),
    ("netmiko.scp_functions", DISPATCHER): ("FileTransfer",),
    ("netmiko.ssh_autodetect", DISPATCHER): ("ConnectHandler",),
    ("netmiko", DISPATCHER): (
        *("ConnectHandler", "ConnLogOnly", "ConnUnify", "FileTransfer", "TelnetFallback"),
        *("redispatch", "ssh_dispatcher"),
        "platforms",  # a list, which `_Netmiko` provides
    ),
}
#: NAPALM's imports can deadlock when threads race through them.
importing = threading.RLock()


class _LateModule:
    def __init__(self, library: str) -> None:
        self._library = library

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module(self._library), name)


def _late_function(library: str, name: str) -> Callable[..., Any]:
    def call(*args: Any, **keywords: Any) -> Any:
        return getattr(importlib.import_module(library), name)(*args, **keywords)

    return call


class _Netmiko(ModuleType):
    """The package before its vendors are imported. Asking for what it lacks imports them."""

    def __getattr__(self, name: str) -> Any:
        if name == "platforms":
            return importlib.import_module(DISPATCHER).platforms
        if name.isidentifier() and importlib.util.find_spec(f"netmiko.{name}"):
            return importlib.import_module(f"netmiko.{name}")
        raise AttributeError(f"module 'netmiko' has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the module `ssh_dispatcher` must not hide netmiko's function of that name.
        if name != "ssh_dispatcher" or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


@contextlib.contextmanager
def putting_off() -> Iterator[None]:
    """Meanwhile, the imports in `_LATE` get stand-ins. All others, in any thread, are as ever."""
    with importing:
        stock = builtins.__import__

        def late_import(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            called = _LATE.get((globals.get("__name__"), name)) if globals else None
            if called is None or level or not _can_wait(name, set(fromlist or ()), set(called)):
                return stock(name, globals, locals, fromlist, level)
            if not fromlist:
                return _LateModule(name)
            return SimpleNamespace(**{each: _late_function(name, each) for each in fromlist})

        builtins.__import__ = late_import
        try:
            yield
        finally:
            builtins.__import__ = stock
            netmiko = sys.modules.get("netmiko")
            if netmiko is not None and callable(vars(netmiko).get("platforms")):
                netmiko.__class__ = _Netmiko
                del netmiko.platforms


def _can_wait(library: str, wanted: set[str], called: set[str]) -> bool:
    """A library that is absent must fail now, as the importer may do without it."""
    if library in sys.modules or not wanted <= called or bool(wanted) != bool(called):
        return False
    return importlib.util.find_spec(library.partition(".")[0]) is not None
