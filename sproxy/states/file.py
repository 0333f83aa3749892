"""Files on this machine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sproxy.changes import steps
from sproxy.config.secrets import LAB_SECRET
from sproxy.context import DeviceContext
from sproxy.core.data import lookup
from sproxy.core.errors import DeviceError, UsageError
from sproxy.plugins.function import trait
from sproxy.plugins.salt.library import check_saltenv
from sproxy.states import _files
from sproxy.states.engine.model import Outcome


def _check(ctx: DeviceContext, args: Mapping[str, Any]) -> None:
    _files.check(args)
    if sum(args.get(key) is not None for key in ("source", "contents", "contents_pillar")) != 1:
        raise UsageError("give one of source, contents and contents_pillar")
    if args.get("template") not in (None, "jinja"):
        raise UsageError("template must be jinja")


@trait("check", _check)
def managed(
    ctx: DeviceContext,
    name: str,
    source: str | None = None,
    contents: Any = None,
    contents_pillar: str | None = None,
    contents_newline: bool = True,
    template: str | None = None,
    context: dict[str, Any] | None = None,
    defaults: dict[str, Any] | None = None,
    saltenv: str | None = None,
    user: str | None = None,
    group: str | None = None,
    mode: str | None = None,
    makedirs: bool = False,
    dir_mode: str | None = None,
    replace: bool = True,
    show_changes: bool = True,
    create: bool = True,
) -> Outcome:
    """Keep a text in the file `name`, on this machine. With `template: jinja`, it is rendered."""
    given = {"source": source, "contents": contents, "contents_pillar": contents_pillar}
    _check(ctx, {"name": name, "template": template, **given})
    check_saltenv(ctx, saltenv)
    if ctx.settings.proxytype == "ssh":  # where Salt would write on the device
        raise DeviceError("file.managed writes on this machine, and not on an ssh device")

    def render() -> str:
        variables = {**ctx.template_variables(), **(defaults or {}), **(context or {})}
        if source is not None:
            path = ctx.templates.find(source)
            return (
                ctx.templates.render_file(path, variables) if template else ctx.templates.text(path)
            )
        text = _joined(lookup(ctx.pillar, contents_pillar) if contents_pillar else contents)
        text = ctx.templates.render(text, variables, config=True) if template else text
        return f"{text}\n" if contents_newline and text and not text.endswith("\n") else text

    def wanted(old: str | None) -> str:
        text = render()
        if ctx.config.stand_ins is not None and LAB_SECRET in text and not ctx.test:
            raise DeviceError("--lab has only a placeholder for a secret, so no file is written")
        is_private = contents_pillar is not None or not show_changes
        steps.keep_file_to_plan(ctx, name, "" if is_private else text, text != old)
        return text

    options = _files.Options(user, group, mode, makedirs, dir_mode, replace, show_changes, create)
    return _files.keep(ctx, name, wanted, options)


def _joined(contents: Any) -> str:
    lines = contents if isinstance(contents, list) else [contents]
    if not all(type(line) in (str, int, float) for line in lines):
        raise UsageError(
            "the contents must be text or a list of lines, and contents_pillar must exist"
        )
    return "\n".join(map(str, lines))
