"""The Python API. The command line is a thin caller of it."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sproxy.config.keys import load_config
from sproxy.context import Context, build_context
from sproxy.core.errors import UsageError, first_few
from sproxy.core.results import Job
from sproxy.jobs.request import Delivery, Request, Target
from sproxy.jobs.run import Run, start
from sproxy.jobs.selection import select

if TYPE_CHECKING:
    from typing_extensions import Self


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
        self.given_devices = devices
        #: Internal: the runners of the Salt master that sproxy runs inside, if it does.
        self.host_functions: Mapping[str, Callable[..., Any]] | None = None
        #: Each job under way, and the thread that started it.
        self._runs: weakref.WeakKeyDictionary[Run, threading.Thread] = weakref.WeakKeyDictionary()

    def context(self, **settings: Any) -> Context:
        """Internal: a fresh context, with these config keys on top."""
        if self.config.test:
            settings.pop("test", None)  # a client that was made for dry runs stays so
        config = self.config.replace(**settings)
        if config.invasive_targeting and not config.no_connect:
            config = config.replace(use_cached_grains=False)
        return build_context(config, self.given_devices, self.host_functions)

    def stream(
        self,
        target: Target,
        function: str | Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        tgt_type: str = "glob",
        delimiter: str = ":",
        comment: str = "",
        save_plan: str | os.PathLike[str] | None = None,
        atomic: bool = False,
        verify: str | None = None,
        verify_on: str | None = None,
        **settings: Any,
    ) -> Run:
        """Start a job, and give its results as they come. Other keywords are config keys.

        What is wrong with the request is raised here, before any device is contacted.
        """
        ctx = self.context(**settings)
        delivery = Delivery(comment, save_plan is not None, None, atomic, verify, verify_on)
        request = Request(target, function, args, kwargs, tgt_type, delimiter, delivery=delivery)
        if save_plan is None:
            return self._tracked(start(ctx, request))
        from sproxy.jobs.saved_plan import Saving

        return self._tracked(start(ctx, request, [Saving(ctx, save_plan)]))

    def apply_plan(
        self,
        path: str | os.PathLike[str],
        *,
        comment: str = "",
        atomic: bool = False,
        verify: str | None = None,
        verify_on: str | None = None,
        **settings: Any,
    ) -> Job:
        """Apply what `save_plan` wrote. If any device would get other commands, none gets any."""
        from sproxy.jobs import saved_plan

        plan = saved_plan.read(path)
        plan.refuse_others(settings)
        ctx = self.context(**plan.settings | settings)
        delivery = Delivery(comment, atomic=atomic, verify=verify, verify_on=verify_on)
        return _collect(self._tracked(start(ctx, plan.as_request(ctx, delivery))))

    def _tracked(self, run: Run) -> Run:
        self._runs[run] = threading.current_thread()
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
        left_out: dict[str | None, list[str]] = {}
        for result in chosen.unknown:
            left_out.setdefault(result.error, []).append(result.device)
        for why, names in left_out.items():
            ctx.notice(f"{first_few(names)}: {why}")
        return [device.name for device in chosen.devices]

    def doc(self, name: str = "") -> dict[str, str]:
        """The documentation of a function, a module, a glob of names, or everything."""
        return {key: found.doc for key, found in self.context().loader.matching(name).items()}

    def close(self) -> None:
        """Stop the jobs that are still under way."""
        for run, owner in list(self._runs.items()):
            run.cancel()  # another thread that reads it still gets a result for each device
            if owner is threading.current_thread():
                with contextlib.suppress(ValueError):  # it was handed on, and is being read
                    run.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc: object) -> None:
        self.close()


def _collect(run: Run) -> Job:
    with run:
        results = {result.device: result for result in run}
    return Job(run.jid, (results[name] for name in run.devices))
