"""Turning a command line's options into a `Client`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from sproxy.cli.logs import Logs
from sproxy.cli.options import Request
from sproxy.cli.streams import Messages
from sproxy.config.arguments import parse_words
from sproxy.context import Context
from sproxy.core.errors import UsageError
from sproxy.core.text import decode_file
from sproxy.jobs.client import Client

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.connections.pool import Pool

_FOLDER_FLAGS = {
    "--pillar-root": "pillar_roots",
    "--file-root": "file_roots",
    "--states-dir": "states_dirs",
}


class _LoggedClient(Client):
    """Masks the log from the moment that a job has secrets: targeting may log in to devices."""

    logs: Logs
    pool: Pool | None = None

    def context(self, **settings: Any) -> Context:
        ctx = super().context(**settings)
        self.logs.mask, self.logs.hide = ctx.secrets.mask, ctx.secrets.hide
        self.logs.show_secrets = ctx.secrets.shown
        ctx.pool = self.pool
        return ctx


@contextmanager
def open_client(request: Request, logs: Logs, messages: Messages) -> Iterator[Client]:
    with ExitStack() as stack:
        folder, settings = request.config_dir, dict(request.settings)
        if request.lab:
            from sproxy.cli.with_lab import lab_config

            simulated = lab_config(request, messages, stack)
            folder = str(simulated.folder) if simulated.folder else None
        elif not (folder or request.saltfile) and _has_saltfile():
            messages.say("sproxy: ./Saltfile is not read; add --saltfile Saltfile to use it")
        client = stack.enter_context(_LoggedClient(folder, **settings))
        client.logs = logs
        if request.lab:
            client.config = simulated
        client.pool = request.resident.pool if request.resident else None
        _apply(request, client)
        if request.ask_pass:
            client.config = client.config.replace(proxy={"password": _password(request, client)})
        yield client


def password_ahead(request: Request) -> str:
    """The answer to --ask-pass, for a request that another process will run."""
    client = Client(request.config_dir, **request.settings)
    _apply(request, client)
    return _password(request, client)


def _apply(request: Request, client: Client) -> None:
    client.config = client.config.replace(
        # Unlike a program that embeds sproxy, we know that there is no thread to break a fork.
        processes=1 if request.resident else client.config.processes or 0,
        module_dirs=[*request.module_dirs, *client.config.module_dirs],
        proxy=request.proxy,
    )
    _check_folders(request, client.config)


def _check_folders(request: Request, config: Config) -> None:
    """A config may list folders that are absent. A mistyped flag would run with the wrong data."""
    named = {
        flag: getattr(config, key) or [request.settings[key]]  # a glob may match nothing
        for flag, key in _FOLDER_FLAGS.items()
        if request.settings.get(key)
    }
    named["--module-dirs"] = config.module_dirs[: len(request.module_dirs)]
    for flag, folders in named.items():
        for folder in folders:
            if not os.path.isdir(folder):
                raise UsageError(f"{flag}: {folder} is not a folder")


def _has_saltfile() -> bool:
    try:
        with open("Saltfile", "rb") as file:
            return "sproxy:" in decode_file(file.read(1 << 20), errors="replace")
    except OSError:
        return False


def _password(request: Request, client: Client) -> str:
    """Ask only once the call has been checked, so that nobody types a password for a typo."""
    if request.action == "run" and not request.retry_failed and len(request.words) > 1:
        _, function, *words = request.words
        client.context().loader.function(function).bind(*parse_words(words, request.no_parse))
    return _ask_password()


def _ask_password() -> str:
    import getpass
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", getpass.GetPassWarning)
            password = getpass.getpass("Password: ")
    except getpass.GetPassWarning:  # no terminal, as in `pass show net | sproxy --ask-pass`
        password = sys.stdin.readline().rstrip("\r\n") if sys.stdin else ""
    except KeyboardInterrupt:
        Messages().say("")  # ends the prompt's line
        raise
    except EOFError:
        password = ""
    if not password:
        raise UsageError("--ask-pass got no password, from the terminal or from standard input")
    return password
