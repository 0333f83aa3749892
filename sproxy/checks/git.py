"""Commits a job's backups, through the `git` program."""

from __future__ import annotations

import fcntl
import os
import subprocess
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from sproxy.core.errors import SproxyError, UsageError
from sproxy.core.text import decode_wire

#: Seconds for one command, with its hooks.
_PATIENCE = 120
#: Inside a hook, these would point every command at the repository that runs it.
_OF_ANOTHER_REPOSITORY = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
    "GIT_PREFIX",
)  # fmt: skip
#: The git setting by which a repository's owner lets it hold devices' secrets.
_CONSENT = "sproxy.secrets"
_LISTED = ("--pathspec-from-file=-", "--pathspec-file-nul")


class GitFailed(SproxyError):
    """No commit was made."""


def require_consent_to_secrets(folder: Path) -> None:
    """Refuse a repository that was not made for secrets, as it may be pushed and shared."""
    root = _repository_of(folder)
    if root is None:
        return
    if _run(root, ("config", "--local", "--type=bool", _CONSENT)).stdout.strip() != b"true":
        raise UsageError(
            f"the backups hold the devices' secrets, and would go into the repository {root}\n"
            "Add sanitized=true, or name a folder that is outside it or in its .gitignore.\n"
            f"If it may hold secrets, run there: git config {_CONSENT} true"
        )


def commit(
    folder: Path, names: Collection[str], describe: Callable[[list[str]], str], *, secrets: bool
) -> tuple[str, list[str]]:
    """Commit those of a folder's files that differ from the last commit, and nothing else.

    `describe` makes the message from their names. Give the commit's id, or "", and those names.
    `secrets` says that the files hold some.
    """
    try:
        lock = os.open(folder, os.O_RDONLY)
    except OSError as exc:
        raise GitFailed(f"cannot open {folder}: {exc.strerror}") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another job's turn ends within its own time limits
        _ensure_repository(folder, secrets)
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


def _repository_of(folder: Path) -> Path | None:
    """The root of the repository that would track files in a folder, which need not exist yet."""
    folder = folder.resolve()
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if root is None:
        return None
    _git(root, "rev-parse", "--git-dir")  # fails if git cannot use it
    if root == folder:
        return root
    is_ignored = _run(root, ("check-ignore", "--quiet", f"{folder}/")).returncode == 0
    return None if is_ignored else root


def _ensure_repository(folder: Path, secrets: bool) -> None:
    """A folder that no repository holds, or that its repository ignores, gets one of its own."""
    if _repository_of(folder):
        return
    (folder / ".git").mkdir(0o700)  # the history holds the same secrets as the files
    _git(folder, "init", "--quiet")
    if secrets:
        _git(folder, "config", _CONSENT, "true")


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
