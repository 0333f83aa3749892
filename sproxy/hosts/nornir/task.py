"""Runs a Nornir task on one device, over sproxy's connections."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from nornir.core import Nornir
from nornir.core.exceptions import ConnectionAlreadyOpen, NornirSubTaskError
from nornir.core.inventory import Groups, Host, Hosts, Inventory
from nornir.core.state import GlobalState
from nornir.core.task import MultiResult, Result, Task
from nornir.plugins.runners import SerialRunner

from sproxy.core.errors import DeviceError, DryRun
from sproxy.hosts.nornir.hosts import host_arguments, host_data
from sproxy.hosts.nornir.plugins import nornir_plugin
from sproxy.jobs.execution import describe

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

log = logging.getLogger("sproxy")
_running: ContextVar[DeviceContext | None] = ContextVar("sproxy_nornir_task", default=None)
_PARAMETERS = ("hostname", "username", "password", "port", "platform", "extras")


def _divert(record: logging.LogRecord) -> bool:
    """Nornir logs tasks' arguments and tracebacks. Ours go, masked, to sproxy's debug log."""
    ctx = _running.get()
    if ctx is not None and log.isEnabledFor(logging.DEBUG):
        log.debug("%s: %s", ctx.name, ctx.secrets.mask(record.getMessage()))
    return ctx is None


for _name in ("nornir.core", "nornir.core.task"):
    logging.getLogger(_name).addFilter(_divert)


class _Host(Host):
    """Lends out the device's own NAPALM and netmiko sessions, with their deadline and guard."""

    def __init__(self, ctx: DeviceContext, groups: Groups) -> None:
        super().__init__(**host_arguments(ctx, groups))
        self.data = host_data(ctx)  # type: ignore[assignment]
        self._ctx = ctx

    def open_connection(self, connection: str, configuration: Any, *args: Any, **given: Any) -> Any:
        if connection in self.connections:
            raise ConnectionAlreadyOpen(connection)
        given.update(zip(_PARAMETERS, args, strict=False))
        wanted = self.get_connection_parameters(connection).dict()
        wanted.update((key, given[key]) for key in _PARAMETERS if given.get(key) is not None)
        if connection in ("napalm", "netmiko"):
            plugin = self._lend(connection, wanted)
        else:
            plugin = self._open_other(connection, wanted, configuration)
        self.connections[connection] = plugin
        return plugin

    def _lend(self, connection: str, wanted: dict[str, Any]) -> Any:
        ours = Host(**host_arguments(self._ctx, Groups())).get_connection_parameters(connection)
        for key, value in ours.dict().items():
            if wanted[key] != value:
                raise DeviceError(
                    f"the task changes the {key} of its {connection} connection, which is "
                    "sproxy's; set it in the roster or in pillar"
                )
        return SimpleNamespace(connection=getattr(self._ctx, connection), close=lambda: None)

    def _open_other(self, connection: str, wanted: dict[str, Any], configuration: Any) -> Any:
        ctx, link = self._ctx, self._ctx.link
        if ctx.test:
            raise DryRun(
                f"a dry run cannot guard Nornir's {connection!r} connection, so it is not opened; "
                "it can guard napalm and netmiko"
            )
        if ctx.settings.jump_host:
            raise DeviceError(f"Nornir's {connection!r} connection cannot follow `jump_host`")
        kind = link.load(f"nornir.{connection}", lambda: nornir_plugin("connections", connection))
        link.phase = f"using Nornir's {connection!r} connection"
        plugin = kind()
        plugin.open(**wanted, configuration=configuration)
        link.on_close(lambda: self.close_connection(connection))
        return plugin


def run_task(ctx: DeviceContext, func: Callable[..., Any], kwargs: dict[str, Any]) -> Any:
    groups = Groups()
    host = _Host(ctx, groups)
    inventory = Inventory(hosts=Hosts({host.name: host}), groups=groups, defaults=host.defaults)
    nornir = Nornir(inventory, data=GlobalState(dry_run=ctx.test), runner=SerialRunner())
    kwargs.setdefault("name", getattr(func, "__name__", type(func).__name__))
    task = Task(func, nornir, global_dry_run=ctx.test, processors=nornir.processors, **kwargs)
    token = _running.set(ctx)
    try:
        first, *subtasks = _flat(task.start(host))
    finally:
        _running.reset(token)
    value = _envelope(first)
    if subtasks:
        value["subtasks"] = [{"name": each.name, **_envelope(each)} for each in subtasks]
        changes = {each["changed"] for each in (value, *value["subtasks"])}
        value["changed"] = True in changes or (None if None in changes else False)
        value["diff"] = "\n".join(dict.fromkeys(str(r.diff) for r in (first, *subtasks) if r.diff))
    if value["changed"] or value["diff"]:
        value["already_configured"] = False  # which is how a change is told in other functions
    failed = [each for each in (first, *subtasks) if each.failed]
    if not failed:
        return value
    # Nornir fails a host for any failed subtask. The cause is the one that ended the task.
    cause = first if first.failed else failed[0]
    while isinstance(cause.exception, NornirSubTaskError):
        cause = next(each for each in _flat(cause.exception.result) if each.failed)
    value.update(result=False, comment=_comment(cause))
    error = DeviceError(value["comment"])
    if isinstance(cause.exception, DeviceError):
        error.status = cause.exception.status
    error.value = value if subtasks or error.status == "failed" else None
    raise error


def _flat(results: MultiResult | Result) -> Iterator[Result]:
    if isinstance(results, list):
        for each in results:
            yield from _flat(each)
    else:
        yield results


def _envelope(result: Result) -> dict[str, Any]:
    return {
        "result": not result.failed,
        "out": None if result.exception else result.result,  # which is then a traceback
        "comment": _comment(result) if result.failed else "",
        "changed": None if result.exception else bool(result.changed),  # it may have got half way
        "diff": result.diff or "",
    }


def _comment(result: Result) -> str:
    if isinstance(result.exception, NornirSubTaskError):
        return f"the subtask {result.exception.task.name} failed"
    if result.exception:
        return describe(result.exception)
    return f"{result.name} failed" + (
        f": {result.result}" if isinstance(result.result, str) else ""
    )
