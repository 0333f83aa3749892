"""`--lab`: stand-ins for the config folder's devices, or else the lab's own five."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import Any

from sproxy.cli.options import Request
from sproxy.cli.streams import Messages
from sproxy.config.folder import find_folder
from sproxy.config.keys import Config, load_config
from sproxy.context import Context
from sproxy.core.errors import ConfigError
from sproxy.inventory.matchers import is_literal
from sproxy.lab import standins
from sproxy.lab.process import lab_folder


def lab_config(request: Request, messages: Messages, stack: ExitStack) -> Config:
    settings = dict(request.settings)
    if request.config_dir or settings.keys() & {"roster", "roster_file"}:
        ctx: Context | None = _survey(request, settings, stack)
    else:
        ctx = _found(request, settings, messages, stack)
    if ctx is not None:
        return stack.enter_context(standins.standing_in(ctx))
    folder = stack.enter_context(lab_folder())
    return standins.demo(standins.sealed(load_config(folder, settings), stack), folder)


def _survey(request: Request, settings: dict[str, Any], stack: ExitStack) -> Context:
    config = load_config(request.config_dir, settings)
    config = config.replace(
        module_dirs=[*request.module_dirs, *config.module_dirs], proxy=request.proxy
    )
    ctx = standins.survey(standins.sealed(config, stack))
    if request.words and request.tgt_type in ("glob", "list"):
        ctx.inventory.admit(filter(is_literal, request.words[0].split(",")))
    return ctx


def _found(
    request: Request, settings: dict[str, Any], messages: Messages, stack: ExitStack
) -> Context | None:
    """The folder that the usual search finds, unless the command is plainly the demo's."""
    target = request.words[0] if request.words and request.tgt_type in ("glob", "list") else ""
    for_demo = target.startswith(("router", "switch"))
    chosen = os.path.isfile("sproxy.yaml") or any(
        os.environ.get(name) for name in ("SPROXY_CONFIG_DIR", "SALT_CONFIG_DIR")
    )
    try:
        if (folder := find_folder(None, os.environ)) is None:
            return None
        ctx = _survey(request, settings, stack)
        if not for_demo or ctx.inventory.partition(target, request.tgt_type).matched:
            return ctx
        why = f"{target!r} matches no device of {folder}"
    except ConfigError as error:
        # /etc/salt may well exist on a machine where sproxy has never been set up.
        if chosen and not for_demo:
            raise
        why = str(error)
    messages.say(f"sproxy: using the lab's own devices, as {why}")
    return None
