"""Config from templates, edits to the running config, and copies of it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sproxy.changes.options import ChangeOptions, intent_of, seconds
from sproxy.context import DeviceContext
from sproxy.core.data import line_diff
from sproxy.core.errors import DeviceError, UsageError
from sproxy.core.files import write_atomic
from sproxy.core.text import decode_file
from sproxy.plugins.function import Call, trait
from sproxy.states.engine.candidate import Candidate, Piece, config_state, from_envelope, pending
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
    # States share a commit only if their options are equal, so a time has one spelling.
    timer = None if revert_in is None else f"{seconds(revert_in)}s"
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
    return Candidate(lambda: Piece(text), options, debug)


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


def _mode(text: object, key: str) -> int | None:
    if text is not None and not re.fullmatch("0?[0-7]{3,4}", str(text)):
        raise UsageError(f"{key} must be octal, such as '0640'")
    return None if text is None else int(str(text), 8)


def _check_saved(ctx: DeviceContext, args: Mapping[str, Any]) -> None:
    _mode(args.get("mode"), "mode")
    _mode(args.get("dir_mode"), "dir_mode")
    if args.get("source", "running") not in ("running", "startup"):
        raise UsageError("source must be running or startup")
    if not os.path.isabs(os.path.expanduser(args["name"])):
        raise UsageError(f"name must be the absolute path of the file, not {args['name']!r}")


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
    from sproxy.checks.store import claim

    path = Path(name).expanduser().resolve()
    if (owner := claim(ctx, path)) != ctx.name:
        raise DeviceError(f"{path} is the file of {owner}; put {{{{ opts.id }}}} in the name")
    if not (replace if path.exists() else create):
        return outcome(True, f"{path} is left as it is.", name=name)
    if not (makedirs or path.parent.is_dir()):
        raise DeviceError(f"there is no folder {path.parent}; set `makedirs: true`")
    text, done = read_whole(ctx, source), {}
    try:
        old = decode_file(path.read_bytes(), errors="replace") if path.exists() else None
        refuse_to_replace(ctx, text, old or "", path, "delete the file")
        before = None if old is None else _access(path)
        bits = _mode(mode, "mode")
        wanted = {"mode": None if bits is None else f"{bits:04o}", "user": user, "group": group}
        changes = {k: v for k, v in wanted.items() if v and (not before or v not in before[k])}
        if old != text:
            diff = "New file" if old is None else line_diff(old.splitlines(), text.splitlines(), 1)
            changes["diff"] = diff if show_changes else "(not shown)"
        if not changes:
            return outcome(True, f"{path} is up to date.", name=name)
        if ctx.test:
            diff = changes.pop("diff", "")
            return outcome(None, pending(f"{path} would be updated.", diff), changes, name=name)
        folder_bits = _mode(dir_mode, "dir_mode")
        for folder in [each for each in reversed(path.parents) if not each.exists()]:
            folder.mkdir(0o700, exist_ok=True)
            if folder_bits is not None:
                folder.chmod(folder_bits)
        if bits is None:  # a new file is private, and one that exists keeps its mode
            bits = 0o600 if old is None else path.stat().st_mode & 0o7777
        write_atomic(path, text.encode(errors="replace"), mode=bits)
        done = {key: changes[key] for key in ("mode", "diff") if key in changes}
        if user or group:
            owners: list[Any] = [int(o) if o and o.isdecimal() else o for o in (user, group)]
            shutil.chown(path, *owners)
    except (OSError, LookupError) as exc:
        comment = f"cannot save {path}: {getattr(exc, 'strerror', exc)}"
        return outcome(False, comment, done, name=name)
    return outcome(True, f"{path} is updated.", changes, name=name)


def _access(path: Path) -> dict[str, set[str]]:
    """Each way in which a file's mode and owners may be written."""
    status = path.stat()
    found = {"mode": {f"{status.st_mode & 0o7777:04o}"}}
    owners = (("user", status.st_uid, path.owner), ("group", status.st_gid, path.group))
    for key, number, named in owners:
        try:
            found[key] = {str(number), named()}
        except KeyError:
            found[key] = {str(number)}
    return found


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
