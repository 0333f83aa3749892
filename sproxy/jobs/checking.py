"""A check that decides whether a change is kept."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.config.arguments import Word, parse_words
from sproxy.core.errors import UsageError

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.plugins.function import Call


def read_call(verify: str) -> tuple[str, list[Word], dict[str, Word]]:
    """Read a function and its arguments, as on the command line."""
    try:
        name, *words = shlex.split(verify)
    except ValueError:
        raise UsageError(f"verify must be a function and its arguments, not {verify!r}") from None
    return (name, *parse_words(words))


def check_call(ctx: Context, verify: str) -> Call:
    """A check always runs as a dry run."""
    name, args, kwargs = read_call(verify)
    return replace(ctx.loader.function(name).bind(args, kwargs), test=True)


def negative(value: Any) -> str:
    """Why the value of a function that succeeded fails the check all the same, or ""."""
    if isinstance(value, Mapping) and "out" in value:
        value = value["out"]
    if value is False:
        return "it returned false"
    ping = value.get("success") if isinstance(value, Mapping) else None
    if isinstance(ping, Mapping) and ping.get("packet_loss", -1) == ping.get("probes_sent"):
        return "no ping was answered"
    return ""
