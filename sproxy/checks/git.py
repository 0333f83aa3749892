"""Commits a job's backups, through the `git` program."""

from __future__ import annotations

import fcntl
import os
import subprocess
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from sproxy.core.errors import SproxyError
from sproxy.core.text import decode_wire

#: Seconds for one command, with its hooks.
_PATIENCE = 120
#: Inside a hook, these would point every command at the repository that runs it.
_OF_ANOTHER_REPOSITORY = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
    "GIT_PREFIX",
)  # fmt: skip
_LISTED = ("--pathspec-from-file=-", "--pathspec-file-nul")


class GitFailed(SproxyError):
    """No commit was made."""


def commit(
    folder: Path, names: Collection[str], describe: Callable[[list[str]], str]
) -> tuple[str, list[str]]:
    """Commit those of a folder's files that differ from the last commit, and nothing else.

    `describe` makes the message from their names. Give the commit's id, or "", and those names.
    """
    try:
        lock = os.open(folder, os.O_RDONLY)
    except OSError as exc:
        raise GitFailed(f"cannot open {folder}: {exc.strerror}") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another job's turn ends within its own time limits
        _ensure_repository(folder)
        try:
            _git(folder, "--literal-pathspecs", "add", *_LISTED, files=list(names))
            staged = _git(
                folder, "diff", "--cached", "--name-only", "--no-renames", "--relative", "-z"
            )
            changed = sorted(set(staged.split("\0")).intersection(names))
            if not changed:
                return "", []
            _commit(folder, changed, describe(changed))
        except GitFailed:
            # Left staged, they would go into somebody's next commit.
            _run(folder, ("--literal-pathspecs", "reset", "--quiet", *_LISTED), list(names))
            raise
        return _git(folder, "rev-parse", "--short", "HEAD").strip(), changed
    finally:
        os.close(lock)


def _ensure_repository(folder: Path) -> None:
    """A folder that no repository holds, or that its repository ignores, gets one of its own."""
    if any((each / ".git").exists() for each in (folder, *folder.resolve().parents)):
        _git(folder, "rev-parse", "--git-dir")
        if (folder / ".git").exists() or _run(folder, ("check-ignore", "--quiet", ".")).returncode:
            return
    (folder / ".git").mkdir(0o700)  # the history holds the same secrets as the files
    _git(folder, "init", "--quiet")


def _commit(folder: Path, names: list[str], message: str) -> None:
    identity: tuple[str, ...] = ()
    if _run(folder, ("var", "GIT_COMMITTER_IDENT")).returncode:
        identity = ("-c", "user.name=sproxy", "-c", "user.email=sproxy@localhost")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(message)
        file.flush()
        options = ("--quiet", "--only", "--cleanup=whitespace", f"--file={file.name}", *_LISTED)
        _git(folder, *identity, "--literal-pathspecs", "commit", *options, files=names)


def _git(folder: Path, *arguments: str, files: Sequence[str] = ()) -> str:
    done = _run(folder, arguments, files)
    if done.returncode:
        said = " ".join(decode_wire(done.stderr or done.stdout).split())[:500]
        raise GitFailed(f"git says: {said}" if said else f"git exited with {done.returncode}")
    return os.fsdecode(done.stdout)


def _run(
    folder: Path, arguments: Sequence[str], files: Sequence[str] = ()
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env={k: v for k, v in os.environ.items() if k not in _OF_ANOTHER_REPOSITORY},
            input=b"\0".join(map(os.fsencode, files)),
            capture_output=True,
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise GitFailed(f"git did not finish in {_PATIENCE} s; check its hooks") from None
    except OSError as exc:
        raise GitFailed(f"cannot run git: {exc.strerror}") from None
