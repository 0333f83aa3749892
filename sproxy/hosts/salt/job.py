"""`proxy.execute` and `proxy.execute_devices`: salt-sproxy's arguments, as a job of a Client."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sproxy.config.arguments import Word, value_of
from sproxy.config.schema import convert
from sproxy.context import Context, build_context
from sproxy.core.device import Device
from sproxy.core.errors import SproxyError, UsageError
from sproxy.core.results import Result, Status, printed
from sproxy.hosts.salt.bus import open_bus
from sproxy.hosts.salt.host import Host
from sproxy.hosts.salt.returners import Returners
from sproxy.jobs.client import Client
from sproxy.jobs.events import Events, Publish
from sproxy.jobs.request import Request as JobRequest
from sproxy.jobs.run import start

log = logging.getLogger("sproxy")

#: Arguments that are config keys.
_SETTINGS = {
    "roster": "roster",
    "timeout": "timeout",
    "batch_size": "batch_size",
    "batch_wait": "batch_wait",
    "failhard": "failhard",
    "no_connect": "no_connect",
    "cache_grains": "cache_grains",
    "use_cached_grains": "use_cached_grains",
    "preload_targeting": "preload_targeting",
    "invasive_targeting": "invasive_targeting",
    "skip_missing": "skip_missing",
    "default_grains": "grains",
    "default_pillar": "pillar",
}
_SWITCHES = (
    *("preview_target", "events", "summary", "verbose", "show_jid", "hide_timeout", "with_pillar"),
)
#: These tune syncing, caches, proxy minions and streamed output, none of which exist here.
_NEEDLESS = (
    *("sync_all", "sync_grains", "sync_modules", "sync_roster", "static", "progress"),
    *("with_grains", "preload_grains", "preload_pillar", "cache_pillar", "use_cached_pillar"),
    *("target_cache", "target_cache_timeout", "target_details"),
    *("use_existing_proxy", "existing_minions", "test_ping"),
)
_RETURNER = ("returner", "returner_config", "returner_kwargs")
_REFUSED = {
    "roster_targets": "put the devices in a roster, or their settings in pillar",
    **dict.fromkeys(_RETURNER, "it works under salt-run; elsewhere use `sproxy --return`"),
}


@dataclass
class Request:
    target: str | list[str]
    tgt_type: str
    function: str | None
    args: list[Any]
    kwargs: dict[str, Any]
    settings: dict[str, Any]
    switches: dict[str, bool]
    #: What the events say, where the caller has its own names for these.
    labels: dict[str, Any] = field(default_factory=dict)


def execute(host: Host, name: str, named: dict[str, Any], kwargs: dict[str, Any]) -> Any:
    try:
        given = named | kwargs | host.typed(name, named, kwargs)
        names, *options = (_take(given, key) for key in _RETURNER)
        request = read_request(given, listed=name == "proxy.execute_devices")
        returners = Returners(host.opts, str(names), *options) if names else None
        with _HostedClient(host, request) as client:
            if request.switches.get("preview_target"):
                host.answer({}, 0)
                return client.preview(request.target, tgt_type=request.tgt_type)
            results = _run(host, client, request, returners)
    except SproxyError as error:
        return host.answer({"result": False, "comment": str(error)}, 2)
    hidden = Status.TIMEOUT if request.switches.get("hide_timeout") else None
    shown = {result.device: printed(result) for result in results if result.status is not hidden}
    return host.answer(shown, int(not all(result.ok for result in results)))


def read_request(given: dict[str, Any], listed: bool = False) -> Request:
    """Sort the runner's arguments from the function's. Values may be `Word`s.

    With `listed`, the runner is `execute_devices`, whose `tgt` is only a label.
    """
    given = dict(given)
    take = partial(_take, given)
    labels = {"jid": take("jid"), "user": take("__pub_user")}
    labels["jid"] = str(labels["jid"] or take("__pub_jid") or "")
    if "minions" in given and not listed:
        raise UsageError("proxy.execute takes a target; `minions` is for proxy.execute_devices")
    if "minions" in given:
        target, tgt_type = _target(given.pop("minions")), "list"
        labels |= {"target": take("tgt"), "tgt_type": take("tgt_type")}
    else:
        target, tgt_type = _target(given.pop("tgt")), str(take("tgt_type") or "glob")
    if not tgt_type.isidentifier():
        raise UsageError(f"{tgt_type!r} is not a tgt_type; give the function's as args='[...]'")
    for key in _NEEDLESS:
        take(key)
    for key, instead in _REFUSED.items():
        if take(key):
            raise UsageError(f"{key} is not supported; {instead}")
    switches = {}
    for key in _SWITCHES:
        try:
            if (value := take(key)) is not None:
                switches[key] = convert(value, bool)
        except ValueError as exc:
            raise UsageError(f"{key} {exc}") from None
    settings = {key: take(name) for name, key in _SETTINGS.items()}
    if not switches.get("with_pillar", True):
        settings["pillar_roots"] = ()
    function, args = take("salt_function"), given.pop("args", None)
    if isinstance(args, Word) and isinstance(args.value, (list, type(None))):
        args = args.value
    if not isinstance(args, (list, tuple)):
        args = [] if args is None else [args]
    # In Salt's own form, keywords travel as a marked map among the positional arguments.
    marked = [item for item in args if isinstance(item, dict) and item.get("__kwarg__")]
    for item in marked:
        given |= item
    return Request(
        target,
        tgt_type.removesuffix("_target"),
        function and str(function),
        [item for item in args if item not in marked],
        {key: value for key, value in given.items() if not key.startswith("__")},
        settings,
        switches,
        {key: value for key, value in labels.items() if value},
    )


def _take(given: dict[str, Any], key: str) -> Any:
    return value_of(given.pop(key, None))


def _target(given: Any) -> str | list[str]:
    if isinstance(given, Word):
        given = given.value if isinstance(given.value, list) else given.text
    return [str(name) for name in given] if isinstance(given, (list, tuple)) else str(given)


def _run(host: Host, client: Client, request: Request, returners: Returners | None) -> list[Result]:
    if not request.function:
        raise UsageError("expected a function, as in: salt-run proxy.execute 'router*' net.arp")
    switches, call = request.switches, (request.function, request.args, request.kwargs)
    labels: dict[str, Any] = {"user": host.user} | request.labels
    listeners: list[Publish] = [returners.collect] if returners else []

    def publish(tag: str, data: dict[str, Any]) -> None:
        for listener in listeners:
            listener(tag, data)

    with ExitStack() as stack:
        try:
            if switches.get("events", True):
                listeners.append(stack.enter_context(open_bus(host.opts)))
        except UsageError as error:
            if switches.get("events"):
                raise
            log.info("%s", error)  # nobody asked for events, and salt-run needs no master
        ctx = client.context()
        asked = JobRequest(request.target, *call, request.tgt_type, user=labels["user"])
        events = Events(publish, summary=switches.get("summary", False), labels=labels)
        run = stack.enter_context(start(ctx, asked, [events]))
        if switches.get("verbose") or switches.get("show_jid"):
            print(f"jid: {labels.get('jid', run.jid)}", file=sys.stderr)
        by_name = {result.device: result for result in run}
    if returners:
        returners.deliver(ctx.secrets.mask)
    return [by_name[name] for name in run.devices]


class _HostedClient(Client):
    """Has the master's runners, and reaches devices that only pillar knows, as salt-sproxy does."""

    def __init__(self, host: Host, request: Request) -> None:
        super().__init__(host.folder, **request.settings)
        self.host_functions = host.runners
        self._request = request

    def context(self, **settings: Any) -> Context:
        ctx = super().context(**settings)
        config, names = ctx.config, self._names()
        if not names:
            return ctx
        usual = config.roster == ("file",) and config.roster_file.name == "roster"
        no_roster = usual and not os.path.lexists(config.roster_file)
        if no_roster:
            ctx = build_context(config, {}, self.host_functions)
        if no_roster or self._request.tgt_type == "list":
            devices = ctx.inventory.devices
            devices.update({name: _from_pillar(ctx, name) for name in names if name not in devices})
        return ctx

    def _names(self) -> Sequence[str]:
        """The devices that the target names outright."""
        target, tgt_type = self._request.target, self._request.tgt_type
        if isinstance(target, list):
            return target
        if tgt_type == "list":
            return [name.strip() for name in target.split(",") if name.strip()]
        return [target] if tgt_type == "glob" and not set(target) & set("*?[") else []


def _from_pillar(ctx: Context, name: str) -> Device:
    """Only pillar can vouch for the name, or a typo would be dialled with the shared password."""
    device = Device(name, source="pillar")
    proxy = ctx.for_device(device).pillar.get("proxy")
    if isinstance(proxy, dict) and (
        proxy.keys() & {"host", "hostname", "fqdn", "ip"} or proxy.get("proxytype") == "dummy"
    ):
        return device
    return Device(name, problem="it is in no roster, and its pillar has no `proxy:` with a `host`")
