"""Config from templates, edits to the running config, and copies of it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sproxy.changes.options import ChangeOptions, in_seconds, intent_of, owned_of
from sproxy.context import DeviceContext
from sproxy.core.errors import UsageError
from sproxy.plugins.function import Call, trait
from sproxy.states import _files
from sproxy.states.engine.candidate import Candidate, Piece, config_state, from_envelope
from sproxy.states.engine.model import Outcome, outcome


@config_state
def managed(
    ctx: DeviceContext,
    name: str,
    template_name: str | list[str] | None = None,
    template_source: str | None = None,
    template_hash: str | list[str] | None = None,
    template_hash_name: str | None = None,
    saltenv: str = "base",
    template_engine: str | None = "jinja",
    skip_verify: bool = False,
    context: dict[str, Any] | None = None,
    defaults: dict[str, Any] | None = None,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = False,
    commit_in: str | None = None,
    commit_at: str | None = None,
    revert_in: str | None = None,
    revert_at: str | None = None,
    verify: str | None = None,
    save: bool | None = None,
    answers: dict[str, Any] | None = None,
    owns: str | list[str] | None = None,
    allow_empty: bool = False,
    **template_vars: Any,
) -> Candidate:
    """Load a template, with the arguments of `net.load_template`. Others are its variables."""
    from sproxy.changes import sources

    if not commit and (revert_in or verify):
        raise UsageError("revert_in and verify need a commit; remove `commit: false`")
    text = sources.render(
        ctx, template_name, template_source, context, defaults, template_engine, saltenv,
        template_hash, template_hash_name, skip_verify, **template_vars,
    )  # fmt: skip
    timer = in_seconds(revert_in)
    options = ChangeOptions(
        False,
        commit,
        replace,
        save,
        timer,
        verify or None,
        commit_in or None,
        commit_at or None,
        revert_at,
        answers=answers,
    )
    intent_of(ctx, [text], options)
    if options.is_scheduled:
        from sproxy.changes.scheduled.asking import vet

        vet(ctx, commit_in, commit_at)
    owned = owned_of(ctx, owns, allow_empty)
    if owned and replace:
        raise UsageError("owns cannot be combined with replace, which owns the whole config")
    return Candidate(lambda: Piece(text), options, debug, owned=owned, text="" if replace else text)


def _converted(call: Call) -> Mapping[str, Any]:
    return call.function.signature.bind(*call.args, **call.kwargs).arguments


def _check_pattern(ctx: DeviceContext, args: Mapping[str, Any]) -> None:
    from sproxy.configtree import edits

    own = {key: value for key, value in args.items() if key != "name"}
    given = _converted(ctx.loader.function("net.replace_pattern").bind((), own))
    checked = ("pattern", "repl", "count", "flags", "backslash_literal")
    edits.replace_pattern("", **{key: given[key] for key in checked if key in given})


@trait("check", _check_pattern)
def replace_pattern(
    ctx: DeviceContext, name: str, pattern: str, repl: str, **options: Any
) -> Outcome:
    """Replace a regular expression in the config, with the arguments of `net.replace_pattern`."""
    call = ctx.loader.function("net.replace_pattern").bind((pattern, repl), options)
    envelope = ctx.invoke(call)
    if "already_configured" in envelope or not envelope["result"]:
        committed = _converted(call).get("commit", True)
        return from_envelope(envelope, ctx.test, committed) | {"name": name}
    comment = f"The pattern {'matches' if envelope['out'] else 'does not match'}."
    return outcome(True, comment, name=name)


def _check_saved(ctx: DeviceContext, args: Mapping[str, Any]) -> None:
    _files.check(args)
    if args.get("source", "running") not in ("running", "startup"):
        raise UsageError("source must be running or startup")


@trait("check", _check_saved)
def saved(
    ctx: DeviceContext,
    name: str,
    source: str = "running",
    user: str | None = None,
    group: str | None = None,
    mode: str | None = None,
    makedirs: bool = False,
    dir_mode: str | None = None,
    replace: bool = True,
    show_changes: bool = True,
    create: bool = True,
) -> Outcome:
    """Keep a copy of the running or startup config in the file `name`, on this machine."""
    from sproxy.checks.configs import read_whole, refuse_to_replace

    def wanted(old: str | None) -> str:
        text = read_whole(ctx, source)
        refuse_to_replace(ctx, text, old or "", Path(name).expanduser(), "delete the file")
        return text

    options = _files.Options(user, group, mode, makedirs, dir_mode, replace, show_changes, create)
    return _files.keep(ctx, name, wanted, options)


def commit_confirmed(ctx: DeviceContext, name: str) -> Outcome:
    """Confirm the change that awaits it. `name` is its commit_id."""
    return _settle(ctx, "net.confirm_commit", name)


def commit_cancelled(ctx: DeviceContext, name: str) -> Outcome:
    """Revert at once the change that awaits confirmation. `name` is its commit_id."""
    return _settle(ctx, "net.cancel_commit", name)


def _settle(ctx: DeviceContext, function: str, name: str) -> Outcome:
    envelope = ctx.call(function, name)
    if ctx.test:
        return outcome(None, envelope["comment"], name=name)
    changes = {"commit_id": name, **({"diff": envelope["diff"]} if envelope.get("diff") else {})}
    return outcome(True, envelope["comment"], changes, name=name)
