"""The functions of `napalm` that reach one vendor's own library."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from sproxy.connections import readonly
from sproxy.connections.drivers.native import eapi_node, junos_device
from sproxy.connections.guard import sending, uncertain
from sproxy.connections.terminal.shell import one_line
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, Rejected
from sproxy.platforms.verdict import judge

#: pyeapi drops any other keyword unseen.
_PYEAPI_OPTIONS = (
    "encoding", "send_enable", "apiVersion", "autoComplete", "expandAliases", "streaming",
)  # fmt: skip


def _rpc(ctx: DeviceContext, what: str, rpc: Any, format: str, seconds: float | None) -> Any:
    from jnpr.junos.exception import RpcError, RpcTimeoutError

    if format not in ("text", "xml", "json"):
        raise DeviceError(f"format must be text, xml or json, not {format!r}")
    if format != "xml":
        rpc.set("format", format)
    try:
        with ctx.link.within(seconds):
            reply = junos_device(ctx.link).execute(rpc)
    except RpcTimeoutError:
        raise
    except RpcError as exc:
        raise Rejected(what, str(getattr(exc, "message", "") or exc).strip()) from None
    if not hasattr(reply, "tag"):
        return "" if reply is True and format == "text" else reply
    return "".join(reply.itertext()) if format == "text" else _as_data(reply)


def _as_data(element: Any) -> dict[str, Any]:
    """XML as maps: an element that repeats becomes a list."""
    children: dict[str, list[Any]] = {}
    for child in element.iterchildren("*"):
        for name, value in _as_data(child).items():
            children.setdefault(name, []).append(value)
    inner = {name: found[0] if len(found) == 1 else found for name, found in children.items()}
    return {element.tag.rpartition("}")[2]: inner or (element.text or "").strip()}


def junos_cli(
    ctx: DeviceContext, command: str, format: str | None = None, dev_timeout: float | None = None
) -> dict[str, Any]:
    """Run a Junos command over NETCONF. The reply, as text, xml or json, is under `message`.

    sproxy mx1 napalm.junos_cli 'show version'
    """
    junos_device(ctx.link)
    from lxml import etree

    rpc = etree.Element("command")
    rpc.text = one_line(command)
    with sending(ctx.link, command):
        reply = _rpc(ctx, command, rpc, format or "text", dev_timeout)
    if isinstance(reply, str):
        judge([(command, reply)], ctx.platform)
    return {"out": True, "message": reply}


def junos_rpc(
    ctx: DeviceContext,
    cmd: str,
    *,
    format: str | None = None,
    dev_timeout: float | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Run a Junos RPC, with keywords as its arguments. The reply is under `rpc_reply`.

    A dry run allows only those whose names start with `get-`. For get-config, `filter` is XML.

        sproxy mx1 napalm.junos_rpc get-interface-information terse=true
    """
    junos_device(ctx.link)
    from lxml import etree

    kwargs.pop("test", None)
    name = cmd.replace("_", "-")
    for word in (name, *kwargs):
        if not re.fullmatch(r"[A-Za-z][\w-]*", word) or word == "dest":
            raise DeviceError(f"{word!r} is not an RPC's name or argument")
    rpc = etree.Element("get-configuration" if name == "get-config" else name)
    if name == "get-config" and "filter" in kwargs:
        parser = etree.XMLParser(resolve_entities=False)
        try:
            rpc.append(etree.fromstring(str(kwargs.pop("filter")), parser))
        except (etree.XMLSyntaxError, ValueError) as exc:
            raise DeviceError(f"filter must be XML: {exc}") from None
    for key, value in kwargs.items():
        if value is not False:
            etree.SubElement(rpc, key.replace("_", "-")).text = (
                None if value is True else str(value)
            )
    reads = name.startswith("get-")
    if ctx.test and not reads:
        raise readonly.refuse(f"the RPC {name}")
    with contextlib.nullcontext() if reads else uncertain(ctx.link, f"the RPC {name}"):
        return {"out": True, "rpc_reply": _rpc(ctx, name, rpc, format or "xml", dev_timeout)}


def pyeapi_run_commands(ctx: DeviceContext, *commands: str, **kwargs: Any) -> Any:
    """Run EOS commands in one eAPI request, and list the replies. Keywords go to pyeapi.

    sproxy leaf1 napalm.pyeapi_run_commands 'show version' encoding=text
    """
    node = eapi_node(ctx.link)
    from pyeapi.eapilib import CommandError

    kwargs.pop("test", None)
    for key in kwargs.keys() - _PYEAPI_OPTIONS:
        raise DeviceError(f"pyeapi has no option {key!r}; use {', '.join(_PYEAPI_OPTIONS)}")
    if kwargs.get("encoding", "json") not in ("json", "text"):
        raise DeviceError("encoding must be json or text")
    if not commands or not hasattr(node, "run_commands"):
        raise DeviceError("give at least one command, and a device whose transport is eAPI")
    with sending(ctx.link, *map(one_line, commands)):
        try:
            return node.run_commands(list(commands), **kwargs)
        except CommandError as exc:
            raise DeviceError(f"the device rejected a command: {exc.message}") from None
