"""`--return NAME`: hands each result to the `returner` function of a module in `_returners`.

Returners run in one child process, so that a slow or broken one cannot hold up the devices.
"""

from __future__ import annotations

import contextlib
import logging
import os
import signal
import socket
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from sproxy.config.arguments import parse_words
from sproxy.core.errors import UsageError, suggest
from sproxy.core.results import Result, printed
from sproxy.jobs.execution import describe
from sproxy.jobs.observer import Observer
from sproxy.jobs.redaction import masked, redact_given
from sproxy_runners.local.pipe import Pipe

if TYPE_CHECKING:
    from sproxy.cli.options import Request
    from sproxy.context import Context
    from sproxy.jobs.run import Run
    from sproxy.plugins.function import Function

log = logging.getLogger("sproxy")
#: A returner that misses its deadline this often gets no more results.
_MAX_TIMEOUTS = 3


class _Late(BaseException):
    """Not an Exception, so that no returner's retry loop swallows it."""


class Returners(Observer):
    """Making one loads the returners, so that a wrong name stops the job before it starts."""

    def __init__(self, ctx: Context, request: Request) -> None:
        self._ctx = ctx
        self._functions = {name: _find(ctx, name) for name in request.returners}
        options = parse_words([request.return_kwargs or "{}"])[0]
        if not (options and isinstance(options[0].value, dict)):
            raise UsageError("--return-kwargs takes a map, such as '{channel: noc}'")
        ctx.secrets.add_from(options[0].value)
        self._options = {"ret_config": request.return_config, "ret_kwargs": options[0].value}
        self._missed: Counter[str] = Counter()
        self._timeouts: Counter[str] = Counter()
        self._pid = 0

    def on_start(self, run: Run) -> None:
        args, kwargs = run.request.args, run.request.kwargs
        ours, theirs = socket.socketpair()
        pid = os.fork()
        if pid == 0:
            try:
                ours.close()
                given = [*args, {"__kwarg__": True, **kwargs}] if kwargs else args
                self._serve(Pipe(theirs), {"jid": run.jid, "fun": run.function}, given)
                os._exit(0)
            finally:
                os._exit(1)
        theirs.close()
        ours.setblocking(False)
        self._pipe, self._pid = Pipe(ours), pid

    def on_result(self, result: Result) -> None:
        self._pipe.send(result)

    def wait(self) -> None:
        """Let the child finish. This is not `on_end`, as the job's output must not wait for it."""
        if not self._pid:
            return
        with self._pipe.socket as ours, contextlib.suppress(OSError):
            ours.setblocking(True)
            self._pipe.flush()
            ours.shutdown(socket.SHUT_WR)
        if os.waitpid(self._pid, 0)[1]:
            log.warning("the returners' process died, and some results did not reach them")

    def _serve(self, pipe: Pipe, job: dict[str, Any], given: Sequence[Any]) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the results of a stopped job count too
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, _too_late)
        ctx, total = self._ctx, 0
        while (messages := pipe.receive()) is not None:
            for (result,) in messages:
                total += 1
                for secret in result._seal.typed:
                    ctx.secrets.add(secret)
                shown = result if ctx.config.show_secrets else masked(result)
                data = job | self._options | {
                    "id": result.device,
                    "fun_args": redact_given(ctx.secrets, given),
                    "return": printed(shown),
                    "success": result.ok,
                    "retcode": int(not result.ok),
                    "status": result.status.value,
                }  # fmt: skip
                for name in self._functions:
                    self._deliver(name, data)
        for name, count in self._missed.items():
            log.warning("%d of %d results did not reach the returner %s", count, total, name)
        sys.stderr.flush()

    def _deliver(self, name: str, data: dict[str, Any]) -> None:
        ctx = self._ctx
        if self._timeouts[name] >= _MAX_TIMEOUTS:
            self._missed[name] += 1
            return
        try:
            signal.setitimer(signal.ITIMER_REAL, ctx.config.timeout, 1.0)
            try:
                device = ctx.for_device(ctx.inventory.devices[data["id"]])
                device.invoke(self._functions[name].bind([data], {}))
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
            return
        except _Late:
            self._timeouts[name] += 1
            cause = f"no answer in {ctx.config.timeout:g} s; -t allows longer"
        except (Exception, SystemExit) as error:
            cause = describe(error)
        self._missed[name] += 1
        ctx.notice(f"the returner {name} failed: {cause}")


def _find(ctx: Context, name: str) -> Function:
    known = ctx.loader.names("returners")
    if name not in known:
        hint = suggest(name, known) or f"; write one as _returners/{name}.py"
        raise UsageError(f"there is no returner {name!r}{hint}")
    function = ctx.loader.function(f"{name}.returner", "returners")
    function.bind([{}], {})
    return function


def _too_late(*_: object) -> NoReturn:
    raise _Late
