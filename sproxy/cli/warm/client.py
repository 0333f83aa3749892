"""The caller's side of a warm run. Its imports are the run's start-up time, so they are few."""

from __future__ import annotations

import contextlib
import os
import signal
import sys

from sproxy.cli.options import Request
from sproxy.cli.process import Presses, stop_signals
from sproxy.cli.streams import Messages, Stream
from sproxy.config.folder import find_folder
from sproxy.core import exit_codes
from sproxy.core.errors import UsageError
from sproxy.ipc.address import Address, ServerError
from sproxy.ipc.wire import Channel, Message, NoServer, call

#: A path under one of these means something else in another process.
_OWN_FILES = ("/dev/fd/", "/proc/self/")


def run(request: Request, stdout: Stream, messages: Messages) -> int:
    """Have the server run the request on our files, and return the exit code."""
    _refuse_what_cannot_work(request)
    address = Address(find_folder(request.config_dir, os.environ))
    if request.ask_pass:  # only this process has the terminal
        from sproxy.cli.setup import password_ahead

        request.proxy["password"], request.ask_pass = password_ahead(request), False
    caller, files = _describe(request, stdout), (0, stdout.fd, messages.fd)
    for last in (False, False, True):
        try:
            channel, _ = call(address, "warm", caller, files)
            break
        except NoServer:  # nothing has run: the server accepts a request before it acts on it
            if last:
                raise ServerError(f"the server keeps ending; see {address.log}") from None
            from sproxy.server.launch import ensure_server

            ensure_server(address)
    with channel:
        outcome = _follow(channel)
    if "error" in outcome:
        raise ServerError(outcome["error"])
    if "code" not in outcome:
        messages.say(
            f"sproxy: {outcome.get('lost', 'the server ended')} during the run, so the outcome on "
            "any device without a result is unknown; `sproxyctl jobs` lists what had finished"
        )
        return exit_codes.NOT_OK
    if "say" in outcome:
        messages.say(f"sproxy: {outcome['say']}")
    return int(outcome["code"])


def _refuse_what_cannot_work(request: Request) -> None:
    why = ""
    if request.lab:
        why = "--lab ends with its run; keep one up with `sproxyctl lab`, and name its folder"
    elif str(request.settings.get("processes", 1)) not in ("0", "1"):
        why = "--processes forks, and pooled sessions cannot follow"
    else:
        given = [*request.words, *request.settings.values(), *vars(request).values()]
        given += [report.partition(":")[2] for report in request.reports]
        for text in (text.rpartition("=")[2] for text in given if isinstance(text, str)):
            if text.startswith(_OWN_FILES) or text == "/dev/tty":
                why = f"the server cannot open this process's {text}; use a file or /dev/stdin"
    if why:
        raise UsageError(f"--warm cannot be used here: {why}")


def _describe(request: Request, stdout: Stream) -> Message:
    try:
        folder = os.getcwd()
    except OSError as exc:
        raise UsageError(f"--warm needs a working folder: {exc.strerror}") from None
    umask = os.umask(0o77)
    os.umask(umask)
    return {
        "request": vars(request),
        "cwd": folder,
        "environ": dict(os.environ),
        "umask": umask,
        "encoding": stdout.encoding,
        "python": sys.executable,
        "path": [os.path.abspath(entry) for entry in sys.path],
    }


def _follow(channel: Channel) -> Message:
    """Pass on each Ctrl-C. The run itself decides what it means, as it does cold."""
    presses = Presses()

    def forward(number: int, frame: object) -> None:
        insists = presses.insists(number)
        with contextlib.suppress(OSError):
            channel.send({"interrupt": True, "insists": insists})
        if insists:
            os._exit(exit_codes.INTERRUPTED)

    for number in stop_signals():
        signal.signal(number, forward)
    return channel.receive() or {}
