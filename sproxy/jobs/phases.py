"""Runs a job in phases: to apply only what was reviewed, or to land on all devices or none.

Each phase is an ordinary pass of the job's runner, so no runner needs a barrier.
"""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.core.effect import Effect
from sproxy.core.errors import first_few
from sproxy.core.results import Result, Status
from sproxy.jobs.checking import check_call, negative
from sproxy.jobs.plan import Plan
from sproxy.jobs.review import differences, steps_of
from sproxy.jobs.selection import select

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.device import Device
    from sproxy.jobs.request import Delivery
    from sproxy.plugins.function import Call

Results = dict[str, Result]
#: These hold back changes. In the other phases, every device must be reached.
_NO_ROLLOUT: dict[str, Any] = {
    "batch_wait": 0,
    "canary": None,
    "failhard": False,
    "max_failures": None,
    "one_at_a_time_by": None,
}
#: Minutes of an all-or-none timer. The longest is IOS's.
_SHORTEST_TIMER, _LONGEST_TIMER = 10, 120
_STILL_THERE = (Effect.CHANGED, Effect.LEFT, Effect.UNKNOWN)


class _Phase(Plan):
    """A plan that stops when the whole job's plan does."""

    whole: Plan

    @property
    def cancelled(self) -> bool:
        return self.whole.cancelled

    @cancelled.setter
    def cancelled(self, value: bool) -> None:
        return


class Phases:
    """Making one raises what is wrong with the request. `results` does the work."""

    def __init__(
        self,
        ctx: Context,
        plan: Plan,
        delivery: Delivery,
        unknown: list[Result],
        tell: Callable[[str], None],
    ) -> None:
        self._tell = tell
        self._ctx, self._plan, self._delivery = ctx, plan, delivery
        #: Devices that might match the target, and could not be asked.
        self._unknown = unknown
        self._check = None if delivery.verify is None else check_call(ctx, delivery.verify)
        self._checkers: Sequence[Device] = plan.devices
        if delivery.verify_on is not None:
            chosen = select(ctx, delivery.verify_on, "compound", ":", delivery.among, changing=True)
            self._checkers, self._unknown = chosen.devices, [*unknown, *chosen.unknown]
        ctx.loader.runner(ctx.config.runner)(ctx, plan)  # it refuses a job that it cannot take

    def results(self) -> Iterator[Result]:
        began, plan = time.monotonic(), self._plan
        dry = replace(plan.call, test=True)
        self._begin("planning", plan.devices)
        planned = self._collect(dry, plan.devices, planning=True)
        if refused := self._refusals(planned):
            yield from self._nothing_sent(refused, _cause(refused.values(), "cannot be changed"))
        elif plan.call.test or self._ctx.config.test:
            yield from planned.values()
        elif self._delivery.atomic:
            yield from self._all_or_none(planned, time.monotonic() - began)
        else:
            reviewed = {name: steps_of(result) for name, result in planned.items()}
            self._begin("applying the plan", plan.devices)
            yield from self._phase(plan.call, plan.devices, {}, reviewed=reviewed)

    def _begin(self, doing: str, devices: Sequence[Device], more: str = "") -> None:
        if devices:
            self._tell(f"{doing} on {len(devices):,} device{'s' * (len(devices) != 1)}{more}")

    def _phase(
        self,
        call: Call,
        devices: Sequence[Device],
        settings: dict[str, Any],
        stoppable: bool = True,
        **terms: Any,
    ) -> Iterator[Result]:
        ctx = copy.copy(self._ctx)
        ctx.config, ctx.job = replace(ctx.config, **settings), ctx
        ctx.terms = replace(ctx.terms, **terms)
        ctx.pool = None  # a session from before the change says nothing about a new login
        if not devices:
            return iter(())
        plan = (_Phase if stoppable else Plan)(call, devices, self._plan.jid)
        if isinstance(plan, _Phase):
            plan.whole = self._plan
        return ctx.loader.runner(ctx.config.runner)(ctx, plan)

    def _collect(
        self, call: Call, devices: Sequence[Device], stoppable: bool = True, **terms: Any
    ) -> Results:
        return {r.device: r for r in self._phase(call, devices, _NO_ROLLOUT, stoppable, **terms)}

    def _refusals(self, planned: Results) -> Results:
        """The results of the devices that stand in the way."""
        refused = {result.device: result for result in self._unknown}
        reviewed = self._delivery.reviewed
        for name, result in planned.items():
            steps = steps_of(result)
            if not result.ok:
                refused[name] = result
            elif reviewed is not None and (how := differences(reviewed[name], steps)):
                refused[name] = _failure(name, f"its commands are not the reviewed ones:\n{how}")
            elif obstacles := [step["obstacle"] for step in steps if step["obstacle"]]:
                refused[name] = _failure(name, obstacles[0])
        return refused

    def _nothing_sent(self, refused: Results, cause: str) -> Iterator[Result]:
        for device in self._plan.devices:
            skipped = Result(device.name, Status.SKIPPED, error=f"nothing was sent, as {cause}")
            yield refused.get(device.name, skipped)

    def _all_or_none(self, planned: Results, seconds_to_plan: float) -> Iterator[Result]:
        plan, check, was_up = self._plan, self._check, {}
        if check is not None and check.function.trait("baseline"):
            self._begin("noting what is up", self._checkers)
            noted = self._collect(check, self._checkers, noting=True)
            if failed := [result for result in noted.values() if not result.ok]:
                yield from self._nothing_sent({}, _cause(failed, "cannot run the check"))
                return
            was_up = {name: result.value for name, result in noted.items()}
        reviewed = {name: steps_of(result) for name, result in planned.items()}
        timer = self._timer(seconds_to_plan)
        stop_early = {"failhard": True, "max_failures": None}
        self._begin("committing, unsaved,", plan.devices)
        try:
            done = self._phase(plan.call, plan.devices, stop_early, reviewed=reviewed, timer=timer)
            committed = {result.device: result for result in done}
            changed = [d for d in plan.devices if committed[d.name].effect in _STILL_THERE]
            cause = self._objection(committed, changed, was_up)
        except BaseException:  # such as Ctrl-C in a Python program, or a runner that breaks
            self._take_back_after_error()
            raise
        if not cause:
            yield from committed.values()
            return
        back = self._take_back(changed, cause)
        for name, result in committed.items():
            yield self._taken_back(result, back.get(name), cause, timer, planned[name])

    def _take_back(self, devices: Sequence[Device], cause: str) -> Results:
        self._begin("taking the change back", devices, f", as {cause}")
        return self._collect(self._on_job("net.rollback"), devices, stoppable=False, atomic=False)

    def _take_back_after_error(self) -> None:
        """No result says which devices were changed, but the journal does."""
        is_done = False
        try:
            back = self._take_back(self._plan.devices, "the job was cut short")
            is_done = all(result.ok for result in back.values())
        finally:
            if not is_done:
                command = f"sproxyctl jobs rollback {self._plan.jid}"
                self._ctx.notice(f"the job was cut short; `{command}` takes back what may be left")

    def _objection(self, committed: Results, changed: list[Device], was_up: dict[str, Any]) -> str:
        """Verify, and then confirm and save. Give the reason to take all back, if one arises."""
        failed = [result for result in committed.values() if not result.ok]
        if self._plan.cancelled:
            return "the job was interrupted"
        if failed:
            return _cause([r for r in failed if r.status is not Status.SKIPPED] or failed, "failed")
        if self._check is not None and changed:
            self._begin(f"verifying with {self._check.function.name}", self._checkers)
            checked = self._collect(self._check, self._checkers, was_up=was_up, atomic=False)
            verdicts = (replace(r, error=r.error or negative(r.value)) for r in checked.values())
            vetoes = [verdict for verdict in verdicts if verdict.error]
            if self._plan.cancelled:
                return "the job was interrupted"
            if vetoes:
                return _cause(vetoes, f"failed the check {self._check.function.name}")
        self._begin("confirming and saving", changed)
        confirm = self._on_job("net.confirm_commit")
        kept = self._collect(confirm, changed, stoppable=False, atomic=False)
        return _cause([r for r in kept.values() if not r.ok], "could not confirm and save")

    def _on_job(self, function: str) -> Call:
        return self._ctx.loader.function(function).bind((), {"jid": self._plan.jid})

    def _timer(self, seconds_to_plan: float) -> int:
        """Long enough for the later phases, judged by the first, and for the pauses asked for."""
        config, count = self._ctx.config, len(self._plan.devices)
        pauses = config.batch_wait * count / (_batch(config.batch_size, count))
        minutes = math.ceil((10 * seconds_to_plan + pauses + 2 * config.timeout) / 60)
        return 60 * min(max(minutes, _SHORTEST_TIMER), _LONGEST_TIMER)

    def _taken_back(
        self, result: Result, back: Result | None, cause: str, timer: int, planned: Result
    ) -> Result:
        name, own = result.device, "" if result.ok else f"{result.error}\n"
        if back is None:
            if result.status is Status.SKIPPED:
                return replace(result, error=f"not started, as {cause}")
            if not result.ok:
                return result
            return Result(name, Status.SKIPPED, error=f"it needed no change, and {cause}")
        has_timer = any(step["timer"] for step in steps_of(planned))
        if back.ok:
            effect = Effect.UNDONE
            if back.effect is Effect.UNCHANGED:
                effect = Effect.REVERTED if has_timer else Effect.UNCHANGED
            told = f"{own}The change is taken back, as {cause}"
        else:
            surely_there = result.effect is not Effect.UNKNOWN and back.effect is not Effect.UNKNOWN
            effect = Effect.LEFT if surely_there and not has_timer else Effect.UNKNOWN
            told = f"{own}The change had to be taken back, as {cause}\nThat failed: {back.error}\n"
            if has_timer:
                told += f"Unless it was confirmed, the device reverts it within {timer // 60} min. "
            told += f"`sproxyctl jobs rollback {self._plan.jid}` finishes the job."
        status = Status.FAILED if result.ok else result.status
        return replace(_failure(name, told, effect), status=status, duration=result.duration)


def _batch(size: object, count: int) -> float:
    text = str(size or count)
    return max(count * float(text[:-1]) / 100 if text.endswith("%") else float(text), 1)


def _failure(name: str, error: str, effect: Effect = Effect.UNCHANGED) -> Result:
    value = {"result": False, "comment": error, "outcome": effect.value}
    return Result(name, Status.FAILED, value, error, effect=effect)


def _cause(results: Iterable[Result], what: str) -> str:
    """Name the devices, and give the first one's error. It is "" if there are none."""
    found = list(results)
    if not found:
        return ""
    first_line = str(found[0].error).partition("\n")[0].rstrip(":")
    return f"{first_few([result.device for result in found])} {what}: {first_line}"
