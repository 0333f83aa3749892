"""Setting up `--where`, `--columns` and `--sort`, and refusing them where they would mislead."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sproxy.cli.options import Request
from sproxy.cli.streams import Messages
from sproxy.context import Context
from sproxy.core.errors import UsageError
from sproxy.output import Outputter
from sproxy.output.query import Query, Selecting, Where
from sproxy.output.text import clean_line
from sproxy.plugins.function import Function

_FLAGS = "--where, --columns and --sort"
#: These send what they are given, and their replies may be rows.
_COMMANDS = ("net.cli", "netmiko.send_command", "napalm.netmiko_commands", "napalm.call")


def query_of(request: Request, ctx: Context, function: str, kind: type[Outputter]) -> Query:
    if not kind.takes_rows:
        raise UsageError(f"{_FLAGS} need an outputter of rows: --out human, table, csv or json")
    if _changes_devices(ctx.loader.function(function)):
        raise UsageError(
            f"{_FLAGS} choose rows to print, and {function} would still run on every targeted "
            "device; to choose devices, use a target"
        )
    where = None
    if request.where:
        text = " and ".join(f"({each})" for each in request.where)
        sandbox = ctx.templates.sandbox("jinja_env", config=False)
        where = Where(text if len(request.where) > 1 else request.where[0], sandbox)
    return Query(where, request.columns, request.sort)


def _changes_devices(function: Function) -> bool:
    """Ours are marked if they only read. Of a user's, one that has a dry run makes changes."""
    if function.trait("read_only") or function.name in _COMMANDS:
        return False
    has_dry_run = not function.signature.parameters.keys().isdisjoint(("test", "commit"))
    return has_dry_run or function.func.__module__.startswith("sproxy.modules.")


@contextmanager
def answering(formatter: Outputter, query: Query, messages: Messages) -> Iterator[Outputter]:
    """The columns are known only when the results are, so a wrong one is an error at the end."""
    selecting = Selecting(formatter, query)
    yield selecting
    for remark in selecting.remarks:
        messages.say(clean_line(f"sproxy: {remark}"))
    if selecting.error:
        raise selecting.error
