"""Call a roster, native or Salt-style, and turn what it gives into devices."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from sproxy.core.device import Device
from sproxy.core.errors import ConfigError, DeviceError, SproxyError
from sproxy.inventory.devices import make_device

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.plugins.function import Function


def devices(function: Function, ctx: Context) -> Iterator[Device]:
    """List a roster's devices. A Salt-style one is asked for all: targeting is sproxy's job."""
    try:
        if function.name.endswith(".targets"):
            wanted = {"tgt_type": "glob"} if "tgt_type" in function.signature.parameters else {}
            listed = function.func(ctx, "*", **wanted)
        else:
            listed = function.func(ctx)
        yield from _devices(listed, function)
    except (Exception, SystemExit) as exc:
        if isinstance(exc, SproxyError) and not isinstance(exc, DeviceError):
            raise
        from sproxy.plugins.importer import explain

        message = f"{function.name} failed: {explain(exc, _file(function))}"
        raise ConfigError(ctx.secrets.mask(message)) from None


def _devices(listed: Any, function: Function) -> Iterator[Device]:
    if isinstance(listed, Mapping):
        source = _file(function)
        for name, entry in listed.items():
            if isinstance(entry, Mapping):  # of a roster's answer, salt-sproxy reads only this
                entry = entry.get("minion_opts", entry)
            yield make_device(str(name), entry, source)
        return
    for item in listed if isinstance(listed, Iterable) else [listed]:
        if not isinstance(item, Device):
            raise ConfigError(
                f"{_file(function)}: {function.name} gave a {type(item).__name__}; it must give "
                "a map such as {'r1': {'driver': 'eos'}}, or sproxy.Device objects"
            )
        yield item


def _file(function: Function) -> str:
    code = getattr(inspect.unwrap(function.func), "__code__", None)
    return str(code.co_filename) if code else function.name
