"""`net.backup`: a file for each device, which only a good and different read replaces."""

from __future__ import annotations

import functools
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, UsageError
from sproxy.core.files import safe_name, write_atomic
from sproxy.core.text import decode_file
from sproxy.plugins.function import read_only, trait

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.results import Result
    from sproxy.jobs.plan import Plan


def _path(directory: str, device: str, source: str = "running") -> Path:
    from sproxy.checks.store import folder_at

    return folder_at(directory) / (
        safe_name(device) + (".cfg" if source == "running" else ".startup")
    )


def _vet_git(arguments: Mapping[str, Any], devices: Sequence[str]) -> None:
    import shutil

    if not arguments.get("git"):
        return
    if not shutil.which("git"):
        raise UsageError("git=true needs the `git` program; install it")
    if not arguments.get("sanitized"):
        from sproxy.checks import git
        from sproxy.checks.store import folder_at

        try:
            git.require_consent_to_secrets(folder_at(arguments["directory"]))
        except (DeviceError, git.GitFailed, OSError) as error:
            raise UsageError(f"cannot keep backups in git: {error}") from None


def _commit(ctx: Context, plan: Plan, results: Iterator[Result]) -> Iterator[Result]:
    call = plan.call
    given = call.function.signature.bind(*call.args, **call.kwargs).arguments
    if not given.get("git") or call.test or ctx.config.test:
        return results
    from sproxy.checks.backup_history import committed

    source = given.get("source", "running")
    return committed(
        ctx,
        lambda device: _path(given["directory"], device, source),
        results,
        secrets=not given.get("sanitized"),
    )


@read_only
@trait("vet_job", _vet_git)
@trait("finish_job", _commit)
def backup(
    ctx: DeviceContext,
    directory: str,
    source: str = "running",
    sanitized: bool = False,
    force: bool = False,
    git: bool = False,
) -> dict[str, Any]:
    """Write the config to DIRECTORY/NAME.cfg, without the lines that change by themselves.

    The file holds the device's secrets, so that it can be restored, unless sanitized=true.
    force=true accepts a config that looks cut off, or that is a stand-in's. With git=true, a job
    that changed any file makes one commit. Secrets go only into a repository that sproxy made for
    them, or that has `git config sproxy.secrets true`.

        sproxy '*' net.backup backups git=true
    """
    from sproxy.checks import ciphers, configs  # every `net` job imports this file
    from sproxy.platforms import sanitize  # every `net` job imports this file
    from sproxy.platforms.volatile import steady

    if source not in ("running", "startup"):
        raise DeviceError(f"source must be running or startup, not {source!r}")
    if git and ctx.terms.finishing != "net.backup":
        raise DeviceError(
            "git=true makes one commit for a job, so run net.backup as a job of its own"
        )
    path = _path(directory, ctx.name, source)
    verbatim = configs.read_verbatim(ctx, source, trust=force)
    has_ciphers = bool(ctx.platform.config.reencrypted) and not sanitized
    config = (ciphers.with_revision if has_ciphers else steady)(verbatim, ctx.platform)
    if sanitized:
        config = ctx.secrets.hide(sanitize.sanitized(config, ctx.platform))
    try:
        old, mode = _existing(path)
        if old and not force:
            kept = decode_file(old, errors="replace")
            configs.refuse_to_replace(ctx, config, kept, path, "pass force=true")
        data = config.encode(errors="replace")
        changed, why_kept = data != old, ""
        if changed and old and not force and has_ciphers:
            again = functools.partial(configs.read_verbatim, ctx, source)
            if why_kept := ciphers.why_to_keep(ctx, path, kept, config, again):
                data, changed = old, False
        if changed and not ctx.test:
            write_atomic(path, data, mode=mode)
    except OSError as error:
        raise DeviceError(f"cannot write {path}: {error.strerror}") from None
    comment = "Created" if old is None else "Updated" if changed else "Unchanged"
    if changed and ctx.test:
        comment = f"Would be {comment.lower()}, but this is a dry run"
    value = {"result": True, "comment": f"{comment}.", "path": str(path), "changed": changed}
    if why_kept:
        value["comment"] = why_kept
    if git and not ctx.test:
        from sproxy.checks.backup_history import for_the_commit

        value |= for_the_commit(ctx, verbatim if changed else None, data)
    return value


def read_backup(ctx: DeviceContext, directory: str) -> str:
    """The device's backup, if it is one that can be restored."""
    from sproxy.changes.backends import backend_for
    from sproxy.changes.vetting import holds_mask
    from sproxy.configtree.text import MAX_TEXT
    from sproxy.configtree.whole import require_whole

    path = _path(directory, ctx.name)
    try:
        if not path.is_file():
            raise DeviceError("there is no such file; net.backup writes it")
        if path.stat().st_size > MAX_TEXT:
            raise DeviceError(f"it is larger than {MAX_TEXT >> 20} MB")
        text = decode_file(path.read_bytes())
        if holds_mask(text):
            raise DeviceError("it is sanitized, so its secrets are gone; use one that is not")
    except (OSError, UnicodeError, DeviceError) as error:
        raise _unfit(path, error) from None
    platform = backend_for(ctx).platform  # some platforms have several kinds of config
    try:
        require_whole(text, platform)
    except DeviceError as error:
        raise _unfit(path, error) from None
    return text


def _unfit(path: Path, why: Exception) -> DeviceError:
    return DeviceError(f"nothing was sent, as {path} cannot be restored: {why}")


def _existing(path: Path) -> tuple[bytes | None, int]:
    """The last backup, and the permissions that the next one gets."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None, 0o600
    if not stat.S_ISREG(status.st_mode):
        raise DeviceError(f"cannot write {path}: it is not a regular file")
    return path.read_bytes(), stat.S_IMODE(status.st_mode)
