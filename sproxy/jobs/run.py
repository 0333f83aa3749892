"""Starts a job, and hands each result to its observers and then to its reader."""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import UsageError
from sproxy.core.terms import Terms
from sproxy.jobs.plan import Plan
from sproxy.jobs.redaction import sealed
from sproxy.jobs.selection import Chosen, select
from sproxy.plugins.function import Call, Function
from sproxy.plugins.provider import context_first

if TYPE_CHECKING:
    from typing_extensions import Self

    from sproxy.context import Context
    from sproxy.core.results import Result
    from sproxy.jobs.observer import Observer
    from sproxy.jobs.request import Delivery, Request


def start(ctx: Context, request: Request, observers: Iterable[Observer] = ()) -> Run:
    """Accept a job, or raise what is wrong with it. The work begins when the run is first read."""
    call, delivery = _bind(ctx, request), request.delivery
    if delivery.planning:
        call = replace(call, test=True)
    if (delivery.planning or delivery.has_phases) and call.function.trait("read_only"):
        raise UsageError(f"{call.function.name} changes nothing, so there is nothing to plan")
    ctx.terms = Terms(delivery.comment, delivery.planning, atomic=delivery.atomic)
    arguments = call.function.signature.bind(*call.args, **call.kwargs).arguments
    ctx.secrets.add_from(arguments)
    changing = not (request.polling or call.function.trait("read_only"))
    chosen = select(
        ctx, request.target, request.tgt_type, request.delimiter, request.among, changing=changing
    )
    if vet := call.function.trait("vet_job"):  # for what only the whole job can get wrong
        vet(arguments, chosen.names)
    return Run(ctx, request, Plan(call, chosen.devices), chosen, observers)


class Run:
    """A job under way: an iterator of results, in the order in which devices finish."""

    def __init__(
        self,
        ctx: Context,
        request: Request,
        plan: Plan,
        chosen: Chosen,
        observers: Iterable[Observer],
    ) -> None:
        self.request = request
        self.function = plan.call.function.name
        #: The names of the targeted devices, in roster order.
        self.devices = chosen.names
        self.secrets = ctx.secrets
        #: Whether it is a dry run.
        self.test = plan.call.test or ctx.config.test
        #: Whether the work has begun, and whether every result has been read.
        self.started = self.finished = False
        self._ctx, self._plan = ctx, plan
        self._work = _work(ctx, plan, request.delivery, chosen.unknown, self._begin_phase)
        self._results = itertools.chain(chosen.unknown, self._work)
        # The history is first, so that it has a result whatever another observer does with it.
        self._observers = [*_history(ctx, plan, chosen.names, request), *observers]
        ctx.targets = chosen.names
        ctx.jid = plan.jid  # only now, as the history replaces an id that is taken

    @property
    def jid(self) -> str:
        return self._plan.jid

    def take_next_jid(self) -> None:
        """Internal: for a job that has not begun, and whose id another job has."""
        self._ctx.jid = self._plan.jid = str(int(self.jid) + 1)

    def begin(self) -> None:
        """Internal: tell the observers of the start now, and not at the first read."""
        if not self.started:
            self.started = True
            for observer in self._observers:
                observer.on_start(self)

    def _begin_phase(self, doing: str) -> None:
        for observer in self._observers:
            observer.on_phase(doing)

    def __iter__(self) -> Iterator[Result]:
        return self

    def __next__(self) -> Result:
        self.begin()
        result = next(self._results, None)
        if result is None:
            self.finished = True
            self._end()
            raise StopIteration
        if result._seal is None:  # the runner made it, and not the device's function
            result = sealed(self.secrets, result)
        for observer in self._observers:
            observer.on_result(result)
        return result

    def _end(self) -> None:
        """Every observer is told, even if one of them raises."""
        observers, self._observers = self._observers, []
        with contextlib.ExitStack() as stack:
            for observer in reversed(observers):
                stack.callback(observer.on_end, self)

    def cancel(self) -> None:
        """Stop early, from any thread. Iterating still gives each device a result."""
        self._plan.cancelled = True

    def abandon(self) -> str:
        """Internal: end the workers, as this process is about to. Give what to tell the user."""
        if self._plan.kill:
            self._plan.kill()
        if self.test or self._plan.call.function.trait("read_only"):
            return ""
        command = f"sproxyctl jobs rollback {self.jid}"
        return f"a change may be half made; `{command}` takes back what is left"

    def close(self) -> None:
        """Stop early, close all sessions, and drop the results that were not read."""
        self.cancel()
        getattr(self._work, "close", lambda: None)()
        self._end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc: object) -> None:
        self.close()


def _work(
    ctx: Context, plan: Plan, delivery: Delivery, unknown: list[Result], tell: Callable[[str], None]
) -> Iterator[Result]:
    if not plan.devices:
        return iter(())
    if delivery.has_phases:
        from sproxy.jobs.phases import Phases

        return Phases(ctx, plan, delivery, unknown, tell).results()
    runner, function = ctx.loader.runner(ctx.config.runner), plan.call.function
    if finish := function.trait("finish_job"):  # for what is done once, with all the results
        ctx.terms = replace(ctx.terms, finishing=function.name)
        finished: Iterator[Result] = finish(ctx, plan, runner(ctx, plan))
        return finished
    return runner(ctx, plan)


def _bind(ctx: Context, request: Request) -> Call:
    if isinstance(request.args, (str, bytes, Mapping)):
        raise UsageError("args must be a list, such as args=['show version']")
    if not isinstance(request.kwargs, Mapping | None):
        raise UsageError("kwargs must be a map, such as kwargs={'interface': 'Vlan20'}")
    if isinstance(request.function, str):
        found = ctx.loader.function(request.function)
    elif callable(request.function):
        found = _given(request.function)
    else:
        raise UsageError("function must be a name, such as 'net.arp', or a callable")
    return found.bind(request.args, request.kwargs or {})


def _given(func: Callable[..., Any]) -> Function:
    name = getattr(func, "__name__", type(func).__name__)
    if inspect.iscoroutinefunction(func):
        return Function(name, context_first(func, True, lambda ctx: func))
    return Function(name, func)


def _history(ctx: Context, plan: Plan, names: list[str], request: Request) -> list[Observer]:
    if not ctx.config.job_history:
        return []
    try:
        from sproxy.jobs.history.recording import Recording
    except ImportError as error:  # Python can be built without SQLite
        ctx.notice(f"this job is not recorded: {error}; set job_history: false")
        return []
    return [Recording(ctx, plan, names, request)]
