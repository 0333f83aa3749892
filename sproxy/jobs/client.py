"""The Python API. The command line is a thin caller of it."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import os
import threading
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sproxy.config.keys import load_config
from sproxy.context import Context, build_context
from sproxy.core.errors import UsageError
from sproxy.core.results import Job, Result
from sproxy.jobs.plan import Plan
from sproxy.jobs.redaction import sealed
from sproxy.jobs.selection import select
from sproxy.plugins.function import Function
from sproxy.plugins.provider import context_first

if TYPE_CHECKING:
    from typing_extensions import Self

    from sproxy.jobs.history.recording import Recording

Target = str | Sequence[str]


class Run:
    """A job under way: an iterator of results, in the order in which devices finish."""

    def __init__(self, ctx: Context, plan: Plan, names: list[str], known: list[Result]) -> None:
        self.function = plan.call.function.name
        #: The names of the targeted devices, in roster order.
        self.devices = names
        self.secrets = ctx.secrets
        #: Whether it is a dry run.
        self.test = plan.call.test or ctx.config.test
        self._plan = plan
        self._work = ctx.loader.runner(ctx.config.runner)(ctx, plan) if plan.devices else iter(())
        self._results = itertools.chain(known, self._work)
        self._recording: Recording | None = None
        self._started = False
        self._owner = threading.current_thread()

    @property
    def jid(self) -> str:
        return self._plan.jid

    def __iter__(self) -> Iterator[Result]:
        return self

    def __next__(self) -> Result:
        self._started = True
        result = next(self._results, None)
        if result is None:
            self._end_recording()
            raise StopIteration
        if result._seal is None:  # the runner made it, and not the device's function
            result = sealed(self.secrets, result)
        if self._recording:
            self._recording.add(result)
        return result

    def _end_recording(self) -> None:
        if self._recording:
            self._recording.close(self._started)

    def cancel(self) -> None:
        """Stop early, from any thread. Iterating still gives each device a result."""
        self._plan.cancelled = True

    def close(self) -> None:
        """Stop early, close all sessions, and drop the results that were not read."""
        self.cancel()
        getattr(self._work, "close", lambda: None)()
        self._end_recording()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc: object) -> None:
        self.close()


class Client:
    """Runs functions on devices.

    `config_dir` is found as the command line finds it. With `devices`, a mapping in the file
    roster's form, no folder is read unless it is named. Other keywords are config keys.
    The roster, pillar and extensions are read anew for each job.
    """

    def __init__(
        self,
        config_dir: str | os.PathLike[str] | None = None,
        *,
        devices: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(devices, Mapping | None):
            raise UsageError("devices must be a map, such as {'r1': {'driver': 'eos'}}")
        self.config = load_config(config_dir, settings, search=devices is None)
        self._devices = devices
        #: Internal: the runners of the Salt master that sproxy runs inside, if it does.
        self._host_functions: Mapping[str, Callable[..., Any]] | None = None
        self._runs: weakref.WeakSet[Run] = weakref.WeakSet()

    def context(self, **settings: Any) -> Context:
        """Internal: a fresh context, with these config keys on top."""
        if self.config.test:
            settings.pop("test", None)  # a client that was made for dry runs stays so
        config = self.config.replace(**settings)
        if config.invasive_targeting and not config.no_connect:
            config = config.replace(use_cached_grains=False)
        return build_context(config, self._devices, self._host_functions)

    def stream(
        self,
        target: Target,
        function: str | Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        tgt_type: str = "glob",
        delimiter: str = ":",
        **settings: Any,
    ) -> Run:
        """Start a job, and give its results as they come. Other keywords are config keys.

        What is wrong with the request is raised here, before any device is contacted.
        """
        ctx = self.context(**settings)
        return self._start(ctx, target, function, args, kwargs, tgt_type, delimiter)

    def _start(
        self,
        ctx: Context,
        target: Target,
        function: str | Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        tgt_type: str = "glob",
        delimiter: str = ":",
        *,
        user: str | None = None,
        among: Collection[str] | None = None,
    ) -> Run:
        """`stream`, recorded as `user`'s job, and with only the devices `among` to choose from."""
        if isinstance(args, (str, bytes, Mapping)):
            raise UsageError("args must be a list, such as args=['show version']")
        if not isinstance(kwargs, Mapping | None):
            raise UsageError("kwargs must be a map, such as kwargs={'interface': 'Vlan20'}")
        if isinstance(function, str):
            found = ctx.loader.function(function)
        elif callable(function):
            found = _given(function)
        else:
            raise UsageError("function must be a name, such as 'net.arp', or a callable")
        call = found.bind(args, kwargs or {})
        ctx.secrets.add_from(call.function.signature.bind(*call.args, **call.kwargs).arguments)
        chosen = select(ctx, target, tgt_type, delimiter, among)
        plan = Plan(call, chosen.devices)
        run = Run(ctx, plan, chosen.names, chosen.unknown)
        if ctx.config.job_history:
            asked = {"target": target, "tgt_type": tgt_type, "args": args, "kwargs": kwargs or {}}
            run._recording = _record(ctx, plan, chosen.names, asked, user)
        self._runs.add(run)
        return run

    def run(
        self,
        target: Target,
        function: str | Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Job:
        """Run a job to its end. It takes the keywords of `stream`."""
        return _collect(self.stream(target, function, args, kwargs, **options))

    async def arun(
        self,
        target: Target,
        function: str | Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Job:
        """`run`, without blocking the event loop. Cancelling the task cancels the job."""
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        # The loop's own executor has a few threads, which long jobs would use up.
        thread = ThreadPoolExecutor(1, "sproxy-job")
        try:
            starting = thread.submit(self.stream, target, function, args, kwargs, **options)
            run = await asyncio.wrap_future(starting)
            try:
                return await asyncio.wrap_future(thread.submit(_collect, run))
            finally:
                run.cancel()
        finally:
            thread.shutdown(wait=False)

    def preview(self, target: Target, *, tgt_type: str = "glob", delimiter: str = ":") -> list[str]:
        """The names that a target selects."""
        ctx = self.context()
        chosen = select(ctx, target, tgt_type, delimiter)
        for result in chosen.unknown:
            ctx.notice(f"{result.device}: {result.error}")
        return [device.name for device in chosen.devices]

    def doc(self, name: str = "") -> dict[str, str]:
        """The documentation of a function, a module, a glob of names, or everything."""
        return {key: found.doc for key, found in self.context().loader.matching(name).items()}

    def close(self) -> None:
        """Stop the jobs that are still under way."""
        for run in list(self._runs):
            run.cancel()  # another thread that reads it still gets a result for each device
            if run._owner is threading.current_thread():
                with contextlib.suppress(ValueError):  # it was handed on, and is being read
                    run.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc: object) -> None:
        self.close()


def _given(func: Callable[..., Any]) -> Function:
    name = getattr(func, "__name__", type(func).__name__)
    if inspect.iscoroutinefunction(func):
        return Function(name, context_first(func, True, lambda ctx: func))
    return Function(name, func)


def _record(
    ctx: Context, plan: Plan, names: list[str], asked: Mapping[str, Any], user: str | None
) -> Recording | None:
    try:
        from sproxy.jobs.history.recording import Recording
    except ImportError as error:  # Python can be built without SQLite
        ctx.notice(f"this job is not recorded: {error}; set job_history: false")
        return None
    return Recording(ctx, plan, names, asked, user)


def _collect(run: Run) -> Job:
    with run:
        results = {result.device: result for result in run}
    return Job(run.jid, (results[name] for name in run.devices))
