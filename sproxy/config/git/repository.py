"""One repository's copy in `cachedir`, made with the `git` program.

    git/1/DIGEST/objects.git   what has been fetched
    git/1/DIGEST/trees/DIGEST  the files of one commit, which appear whole and never change
    git/1/DIGEST/lock          held while either is used

`1` is the format's version.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import re
import shlex
import shutil
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sproxy.config import programs
from sproxy.config.checkouts import Checkout
from sproxy.core.errors import ConfigError, suggest_or_list
from sproxy.core.files import make_private_folder, private_opener

if TYPE_CHECKING:
    from sproxy.config.git.remotes import Remote
    from sproxy.config.keys import Config

VERSION = 1
#: A tree that no job has asked for in this long is removed.
KEPT_SECONDS = 7 * 86400
#: In a git hook, these would lead our commands to the hook's repository.
_OTHER_REPOSITORY = re.compile(
    "GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|NAMESPACE|QUARANTINE_PATH|.*OBJECT_DIRECTOR.*)"
)
_LOGIN_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$LOGIN" "$LOGIN_PASSWORD"; }; f"""


class Repository:
    def __init__(self, remote: Remote, config: Config) -> None:
        self._remote = remote
        self._url = re.sub(r"(?<=://)[^/]*@", "", remote.url)
        self._folder = config.cachedir.absolute() / "git" / str(VERSION) / _digest(self._url)
        self._objects = self._folder / "objects.git"
        self._timeout = max(config.timeout, programs.MIN_SECONDS)

    def checkout(self, remote: Remote) -> Checkout | None:
        """The files that the remote's ref has now. None if it has no such ref, and need not."""
        try:
            return self._checkout(remote)
        except OSError as exc:
            raise ConfigError(f"{self._url} cannot be kept in cachedir: {exc}") from None
        except ConfigError as exc:
            raise ConfigError(f"{self._url}: {exc}") from None

    def _checkout(self, remote: Remote) -> Checkout | None:
        root, mountpoint = remote.options.root, remote.options.mountpoint
        ref, commit = self._find(remote)
        if not commit:
            return None
        tree = self._folder / "trees" / _digest(commit, root, mountpoint)
        with self._locked():
            if not tree.is_dir():
                self._fetch(ref)
                self._unpack(commit, root, mountpoint, tree)
            os.utime(tree)
            self._remove_unused()
        return Checkout(self._url, commit, tree, root, mountpoint, remote.env, remote.entry)

    def _find(self, remote: Remote) -> tuple[str, str]:
        for name in filter(None, remote.refs):
            for ref in (f"refs/heads/{name}", f"refs/tags/{name}"):
                if ref in self._refs:
                    return ref, self._refs[ref]
            if re.fullmatch("[0-9a-f]{40}", name):
                return name, name
        if remote.required:
            name, known = remote.refs[0], [ref.split("/", 2)[2] for ref in self._refs]
            raise ConfigError(f"has no branch or tag {name!r}{suggest_or_list(name, known)}")
        return "", ""

    @cached_property
    def _refs(self) -> dict[str, str]:
        rows = map(str.split, self._git("ls-remote", "--refs", "-h", "-t", "origin").splitlines())
        return {ref: commit for commit, ref in rows}

    def _fetch(self, ref: str) -> None:
        for left in (*self._objects.glob("*.lock"), *self._objects.glob("refs/*.lock")):
            left.unlink()  # by a run that was killed
        self._git("init", "--quiet", "--bare", "--template=")
        # Keeping a ref lets the next fetch ask only for what is new.
        self._git(
            "fetch", "-q", "--no-tags", "--no-write-fetch-head", "origin", f"+{ref}:refs/last"
        )

    def _unpack(self, commit: str, root: str, mountpoint: str, tree: Path) -> None:
        draft = self._folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        make_private_folder(draft / mountpoint)
        if root and not self._git("ls-tree", "-d", commit, "--", root):
            raise ConfigError(f"has no folder {root!r}; correct 'root'")
        self._git("read-tree", f"{commit}:{root}")
        self._git(f"--work-tree={draft / mountpoint}", "checkout-index", "--all", "--force")
        make_private_folder(tree.parent)
        draft.rename(tree)

    def _remove_unused(self) -> None:
        draft = self._folder / "draft"
        for tree in list((self._folder / "trees").iterdir()):
            if tree.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(draft, ignore_errors=True)
                tree.rename(draft)  # so that half of it never passes for the whole
                shutil.rmtree(draft, ignore_errors=True)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        make_private_folder(self._folder)
        deadline = time.monotonic() + 2 * self._timeout
        with open(self._folder / "lock", "ab", opener=private_opener) as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise ConfigError("another run is still fetching it; run again") from None
                    time.sleep(0.05)
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # a process that forked meanwhile has a copy

    def _git(self, *words: str) -> str:
        command = ["git", f"--git-dir={self._objects}", *words]
        done = programs.run(command, self._timeout, environ=self._environ)
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise ConfigError(f"git failed: {said[:500]}")
        return done.stdout.decode(errors="replace")

    @cached_property
    def _environ(self) -> dict[str, str]:
        """The URL and the login go here, so that they are in no file and on no command line."""
        url, options = self._remote.url, self._remote.options
        environ = {k: v for k, v in os.environ.items() if not _OTHER_REPOSITORY.fullmatch(k)}
        environ |= {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never"}
        settings = [("remote.origin.url", url), ("gc.autoDetach", "false")]
        if not options.ssl_verify:
            settings.append(("http.sslVerify", "false"))
        if options.privkey:
            key = shlex.quote(str(options.privkey))
            environ["GIT_SSH_COMMAND"] = f"ssh -i {key} -o IdentitiesOnly=yes"
        if options.password and (server := re.match(r"https?://[^/]+", self._url)):
            if url.startswith("http:") and not options.insecure_auth:
                raise ConfigError("a password is not sent over http; use https, or insecure_auth")
            environ |= {"LOGIN": options.user, "LOGIN_PASSWORD": options.password}
            # The empty helper drops the user's own, which might store the password.
            settings += [
                ("credential.helper", ""),
                (f"credential.{server[0]}.helper", _LOGIN_HELPER),
            ]
        first = int(environ.get("GIT_CONFIG_COUNT") or 0)
        for number, (name, value) in enumerate(settings, first):
            environ |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
        return environ | {"GIT_CONFIG_COUNT": str(first + len(settings))}


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]
