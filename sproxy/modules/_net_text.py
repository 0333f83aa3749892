"""The functions of `net` that work on a config as a text file."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sproxy.changes.options import ChangeOptions
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, UsageError
from sproxy.core.files import safe_name, write_atomic
from sproxy.core.text import decode_file
from sproxy.modules._envelope import Envelope, Noted, enveloped
from sproxy.modules._net_changes import load
from sproxy.plugins.function import trait


def _read(ctx: DeviceContext, source: str | None, force: bool = False) -> str:
    from sproxy.checks.configs import read_verbatim

    if source not in (None, "running", "startup"):
        raise DeviceError(f"source must be running or startup, not {source!r}")
    return read_verbatim(ctx, source or "running", trust=force)


def _is_folder(path: str) -> bool:
    return path.endswith("/") or os.path.isdir(os.path.expanduser(path))


def _one_file_each(arguments: Mapping[str, Any], devices: Sequence[str]) -> None:
    """Refuse, before any login, a job whose devices would overwrite each other's file."""
    path = arguments.get("path")
    if path and len(devices) > 1 and not _is_folder(path):
        raise UsageError(
            f"path={path} is one file, and {len(devices)} devices would write it; "
            "give a folder, ending in /"
        )


def _store(ctx: DeviceContext, path: str, text: str, careful: bool = False) -> Path:
    """With `careful`, a file is kept where `text` may be a worse copy of the same config."""
    from sproxy.checks.configs import refuse_to_replace
    from sproxy.checks.store import claim

    target = Path(os.path.abspath(os.path.expanduser(path)))
    if _is_folder(path):
        target /= f"{safe_name(ctx.name)}.cfg"
    elif (owner := claim(ctx, target)) != ctx.name:
        raise DeviceError(f"{target} holds the config of {owner}; give a folder, ending in /")
    try:
        if careful and target.is_file():
            old = decode_file(target.read_bytes(), errors="replace")
            refuse_to_replace(ctx, text, old, target, "pass force=true")
        if not ctx.test:
            write_atomic(target.resolve(), (text.rstrip("\n") + "\n").encode())
    except OSError as exc:
        raise DeviceError(f"cannot write {target}: {exc.strerror}") from None
    return target


@trait("vet_job", _one_file_each)
@enveloped
def save_config(
    ctx: DeviceContext, source: str | None = None, path: str | None = None, force: bool = False
) -> Any:
    """Copy the running or startup config to a private file on this machine.

    If path is a folder, or ends in /, each device gets NAME.cfg in it. The default is a new
    temporary folder. A config that is not whole leaves the file as it was, and force=true accepts
    one that only looks cut off.

        sproxy '*' net.save_config path=backups/
    """
    import tempfile

    text = _read(ctx, source, force)
    if path is None and ctx.test:
        return Noted(None, "the config would be saved to a temporary folder")
    target = _store(ctx, path or tempfile.mkdtemp(prefix="sproxy-"), text, careful=not force)
    saved = "would be saved" if ctx.test else "saved"
    return Noted(str(target), f"{source or 'running'} config {saved} to {target}")


def _edit(
    ctx: DeviceContext,
    change: Callable[[str], str],
    source: str | None,
    path: str | None,
    show_changes: bool,
    options: ChangeOptions,
    debug: bool,
) -> Envelope:
    def edited() -> str:
        text = change(_read(ctx, source))
        if path:
            _store(ctx, path, text)
        return text

    envelope = load(ctx, edited, options, debug)
    return envelope if show_changes or not envelope["result"] else envelope | {"diff": ""}


@trait("vet_job", _one_file_each)
@trait("changes")
def replace_pattern(
    ctx: DeviceContext,
    pattern: str,
    repl: str,
    count: int = 0,
    flags: int | list[str] = 8,
    bufsize: int | str = 1,
    append_if_not_found: bool = False,
    prepend_if_not_found: bool = False,
    not_found_content: str | None = None,
    search_only: bool = False,
    show_changes: bool = True,
    backslash_literal: bool = False,
    source: str | None = None,
    path: str | None = None,
    test: bool = False,
    replace: bool = True,
    debug: bool = False,
    commit: bool = True,
    *,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Replace a regular expression throughout the config, and load the result.

    search_only tells, in `out`, whether it matches. path keeps a copy of the edited config. The
    whole config is searched at once, so bufsize is needless.

        sproxy router1 net.replace_pattern OLD-POLICY NEW-POLICY test=true
    """
    from sproxy.configtree import edits

    if search_only:
        search = edits.compiled(pattern, flags).search
        return enveloped(lambda ctx: search(_read(ctx, source)) is not None)(ctx)
    absent = (append_if_not_found, prepend_if_not_found, not_found_content)

    def change(text: str) -> str:
        return edits.replace_pattern(text, pattern, repl, count, flags, *absent, backslash_literal)

    options = ChangeOptions(test=test, commit=commit, replace=replace, answers=answers)
    return _edit(ctx, change, source, path, show_changes, options, debug)


@trait("vet_job", _one_file_each)
@trait("changes")
def blockreplace(
    ctx: DeviceContext,
    marker_start: str,
    marker_end: str,
    content: str = "",
    append_if_not_found: bool = False,
    prepend_if_not_found: bool = False,
    show_changes: bool = True,
    append_newline: bool = False,
    source: str = "running",
    path: str | None = None,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = True,
    *,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Replace the config's lines between two markers, and load the result.

    The content is always whole lines, so append_newline is needless.

        sproxy router1 net.blockreplace 'access-list standard MGMT' '!' ' permit 192.0.2.7'
    """
    from sproxy.configtree import edits

    def change(text: str) -> str:
        absent = (append_if_not_found, prepend_if_not_found)
        return edits.blockreplace(text, marker_start, marker_end, content, *absent)

    options = ChangeOptions(test=test, commit=commit, replace=replace, answers=answers)
    return _edit(ctx, change, source, path, show_changes, options, debug)
