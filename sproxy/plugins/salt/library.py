"""Salt's small functions that templates and modules call. They are no jobs, so not modules."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sproxy.config.yamlio import load_yaml
from sproxy.core.errors import ConfigError, DeviceError, DryRun, UsageError
from sproxy.platforms.definition import UNDEFINED
from sproxy.plugins.salt.utils import DictUpdate
from sproxy.templates.filters import plain
from sproxy.templates.rendering import load_json

if TYPE_CHECKING:
    from sproxy.context import Context

_SHEBANG = re.compile(r"\A#!(?!/)(.*)\n?")


def _log(level: int, ctx: Context, message: Any) -> bool:
    logging.getLogger("sproxy").log(level, "%s", ctx.secrets.mask(str(message)))
    return True


def _merge_defaults(
    ctx: Context, dest: Any, src: Any, merge_lists: bool = False, in_place: bool = True
) -> Any:
    target = dest if in_place else plain(dest or {})
    return DictUpdate.update(target, src or {}, merge_lists=merge_lists)


def _merge(ctx: Context, obj_a: Any, obj_b: Any, *args: Any, **kwargs: Any) -> Any:
    return DictUpdate.merge(plain(obj_a), obj_b, *args, **kwargs)


def _merge_all(ctx: Context, lst: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
    return reduce(lambda merged, layer: _merge(ctx, merged, layer, *args, **kwargs), lst, {})


def _renderer(
    ctx: Context,
    path: str | None = None,
    string: str | None = None,
    default_renderer: str = "jinja|yaml",
    **given: Any,
) -> Any:
    if (path is None) == (string is None):
        raise UsageError("slsutil.renderer takes either path or string")
    file = None if path is None else ctx.templates.find(path)
    source, value = str(file or "<string>"), ctx.templates.text(file) if file else str(string)
    shebang = _SHEBANG.match(value)
    pipeline = "".join((shebang[1] if shebang else default_renderer).split())
    if not re.fullmatch(r"jinja|(jinja\|)?(yaml|json)", pipeline):
        raise UsageError(f"{source}: slsutil.renderer has jinja, yaml and json, not {pipeline!r}")
    if pipeline.startswith("jinja"):
        value = ctx.templates.render(value, ctx.template_variables() | given, source)
    value = _SHEBANG.sub("", value) if shebang else value
    if pipeline == "jinja":
        return value
    return (load_json if pipeline.endswith("json") else load_yaml)(value, source)


def check_saltenv(ctx: Context, saltenv: str | None) -> None:
    if saltenv not in (None, "base", ctx.config.saltenv):
        raise UsageError(f"saltenv={saltenv} is chosen for a whole job; use --saltenv {saltenv}")


def _apply_template(
    ctx: Context,
    contents: str,
    template: str = "jinja",
    context: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
    saltenv: str | None = None,
) -> str:
    check_saltenv(ctx, saltenv)
    if template != "jinja":
        raise UsageError(f"the template engine {template!r} is not supported; use jinja")
    variables = {**ctx.template_variables(), **(defaults or {}), **(context or {})}
    return ctx.templates.render(contents, variables, config=True)


def _file_text(ctx: Context, path: str, saltenv: str | None = None) -> str | bool:
    check_saltenv(ctx, saltenv)
    try:
        found = ctx.templates.find(path)
    except ConfigError as exc:
        ctx.notice(f"cp.get_file_str: {exc}")
        return False  # which Salt-style code tests for
    return ctx.templates.text(found)


def _file_exists(ctx: Context, path: str) -> bool:
    device = ctx.as_device
    if device and device.can_connect and device.settings.proxytype == "ssh":
        raise DeviceError("file.file_exists cannot look on the device; use cmd.run_all")
    return os.path.isfile(os.path.expanduser(path))


def _extract(
    ctx: Context,
    template_path: str,
    raw_text: str | None = None,
    raw_text_file: str | None = None,
    saltenv: str | None = None,
) -> dict[str, Any]:
    from sproxy.connections.drivers.textfsm import structure

    check_saltenv(ctx, saltenv)
    if not raw_text and raw_text_file:
        raw_text = ctx.templates.text(ctx.templates.find(raw_text_file))
    if raw_text is None:
        raise UsageError("textfsm.extract needs raw_text or raw_text_file")
    options = {"use_textfsm": True, "textfsm_template": str(ctx.templates.find(template_path))}
    try:
        rows = structure(UNDEFINED, "", "textfsm.extract", raw_text, options)
    except DeviceError as exc:
        return {"result": False, "comment": str(exc), "out": None}
    return {"result": True, "comment": "", "out": rows}


def _query(ctx: Context, url: str, method: str = "GET", **options: Any) -> dict[str, Any]:
    from sproxy.plugins.salt.http import query

    ctx.secrets.add_from([url, options])
    # A pillar file has no link, and may need a POST only to read.
    device = ctx.as_device
    dry_run = device is not None and device._link is not None and device.test
    if dry_run and method.upper() not in ("GET", "HEAD"):  # the server may be a device
        raise DryRun(f"a dry run sends no HTTP {method.upper()}")
    return query(url, method, **{"timeout": ctx.config.timeout, **options})


#: Each takes a context first.
FUNCTIONS: Mapping[str, Callable[..., Any]] = MappingProxyType(
    {
        "cp.get_file_str": _file_text,
        "defaults.deepcopy": lambda ctx, source: plain(source),
        "defaults.merge": _merge_defaults,
        "file.apply_template_on_contents": _apply_template,
        "file.file_exists": _file_exists,
        "http.query": _query,
        **{
            f"log.{level}": partial(_log, getattr(logging, level.upper()))
            for level in ("debug", "info", "warning", "error", "critical")
        },
        "slsutil.merge": _merge,
        "slsutil.merge_all": _merge_all,
        "slsutil.renderer": _renderer,
        "slsutil.update": lambda ctx, *args, **kwargs: DictUpdate.update(*args, **kwargs),
        "textfsm.extract": _extract,
    }
)
