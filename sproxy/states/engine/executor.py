"""Run a device's compiled states in order, merging neighbours that may share a commit."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sproxy.changes.backends import sharing_configs
from sproxy.changes.options import ChangeOptions
from sproxy.core.data import MISSING, lookup
from sproxy.core.drift import state_changed
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError
from sproxy.core.plain import plain
from sproxy.core.results import failure
from sproxy.jobs.execution import describe
from sproxy.plugins.function import Call, Function
from sproxy.states.engine import aggregate
from sproxy.states.engine.candidate import Candidate, Piece, commit, failures
from sproxy.states.engine.compile import call_trait, guarded, switch
from sproxy.states.engine.model import Outcome, Step, outcome
from sproxy.states.engine.order import blocked

if TYPE_CHECKING:
    from sproxy.context import DeviceContext


class Executor:
    """One run. Only neighbours are merged, so merging never changes the order of the states."""

    def __init__(self, ctx: DeviceContext, steps: list[Step]) -> None:
        self._ctx, self._steps = ctx, steps
        self._link = ctx.link if ctx.can_connect else None
        self._test = ctx.test
        self._results: dict[Step, Outcome] = {}
        #: The states whose turn it is, and whether they may have begun to change the device.
        self._current: list[Step] = []
        self._acting = False
        self._began = (datetime.now(), time.monotonic())
        self._changed = False

    def run(self) -> dict[str, Outcome]:
        link = self._link
        outer = link.partial if link else None
        if link:
            link.partial = outer or self._cut_short
        try:
            with sharing_configs(self._ctx), link.series() if link else nullcontext():
                return self._run()
        except DeviceError as exc:
            # The link keeps its errors and raises them again, so this one must not be altered.
            error = type(exc).__new__(type(exc), *exc.args)
            vars(error).update(vars(exc), value=self._cut_short(exc))
            raise error from exc
        finally:
            if link:
                link.partial = outer

    def _run(self) -> dict[str, Outcome]:
        for index, step in enumerate(self._steps):
            if step in self._results:
                continue
            self._current, self._acting = [], False
            if cause := self._interruption():
                raise cause
            if self._link:
                self._link.note_progress()
            self._current, self._began = [step], (datetime.now(), time.monotonic())
            try:
                outcomes = self._turn(step, index)
            except (Exception, SystemExit) as exc:
                outcomes = self._failed(exc)
            self._results |= self._finished(self._current, outcomes)
            self._changed = self._changed or any(map(state_changed, outcomes))
            for each in self._current:
                if each.failhard and self._results[each]["result"] is False and not self._test:
                    return self._value(self._results, f"{each.id} failed, and failhard is set")
        return self._value(self._results, "")

    def _interruption(self) -> DeviceError | None:
        return (self._link.stopping or self._link.error) if self._link else None

    def _failed(self, error: BaseException) -> list[Outcome]:
        """An error fails the current states; the loss of the device ends the run as well."""
        cause = self._interruption()
        if isinstance(error, DeviceError) and (cause or error.status != "failed"):
            raise error
        if cause:
            raise cause
        if isinstance(error, DeviceError):
            self._note_effect(error.effect)
        return [outcome(False, describe(error)) for _ in self._current]

    def _note_effect(self, effect: Effect) -> None:
        if self._link and not self._test:
            self._link.note_effect(effect)

    def _turn(self, step: Step, index: int) -> list[Outcome]:
        if unmet := blocked(step, self._results) or self._unmet_condition(step):
            return [unmet]
        if candidate := self._candidate(step):
            return self._commit(candidate, index)
        call = step.call
        hook = step.aggregate and self._hook(step, "mod_aggregate")
        if hook:
            following = self._neighbours(index)
            offered = [step, *itertools.takewhile(lambda s: aggregate.alike(step, s), following)]
            running = {done.tag: result for done, result in self._results.items()}
            call, self._current = guarded(
                self._ctx, lambda: aggregate.absorb(self._ctx, hook, offered, running)
            )
        self._acting = not (self._test or call.test)
        return aggregate.divide(self._watched(step, self._invoke(call)), self._current)

    def _invoke(self, call: Call) -> Outcome:
        return _checked(plain(self._ctx.invoke(call)), call.function.name)

    def _hook(self, step: Step, name: str) -> Function | None:
        return self._ctx.loader.hook(step.module, name, "states")

    def _watched(self, step: Step, result: Outcome) -> Outcome:
        """Let a state that had nothing to do react to a change in one that it watches."""
        if result["result"] is False or state_changed(result):
            return result
        if not any(state_changed(self._results[other]) for other in step.needs.get("watch", ())):
            return result
        hook = self._hook(step, "mod_watch")
        if hook is None:
            return result
        offered, parameters = {**step.args, "sfun": step.fun}, hook.signature.parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            offered = {k: v for k, v in offered.items() if k in parameters or k == "test"}
        return self._invoke(hook.bind((), offered))

    def _unmet_condition(self, step: Step) -> Outcome | None:
        truths: dict[str, list[bool]] = {"onlyif": [], "unless": []}
        for condition in step.conditions:
            call, part = condition.call, condition.part
            value = self._ctx.invoke(Call(call.function, call.args, call.kwargs, test=True))
            where = f"{condition.kind}: {call.function.name}"
            if (cause := failure(value)) is not None:
                raise DeviceError(f"{where}: {cause}")
            if part is None and isinstance(value, Mapping) and "out" in value:
                part = "out"
            value = value if part is None else lookup(value, part, MISSING)
            truths[condition.kind].append(value is not MISSING and bool(value))
        if not all(truths["onlyif"]):
            return outcome(True, "onlyif condition is false", __state_ran__=False)
        if truths["unless"] and all(truths["unless"]):
            return outcome(True, "unless condition is true", __state_ran__=False)
        return None

    def _candidate(self, step: Step) -> Candidate | None:
        """What a config state would commit. A template may read what has changed meanwhile."""
        if step.candidate:
            if self._changed and not self._test:
                step.candidate = call_trait(self._ctx, step, "candidate")
            return step.candidate
        hook = step.aggregate and self._hook(step, "mod_candidate")
        if not hook or step.args.keys() & aggregate.OWN_COMMIT:
            return None
        low = step.low(self._ctx.config.saltenv)
        text = self._ctx.invoke(Call(hook, (low,), test=True))
        if not isinstance(text, str | None):
            raise DeviceError(f"{hook.name} must return config text or None")
        if text is None:
            return None
        replace, revert_in = switch(low, "replace", False), low.get("revert_in") or None
        return Candidate(lambda: Piece(text), ChangeOptions(replace=replace, revert_in=revert_in))

    def _neighbours(self, index: int) -> Iterator[Step]:
        """The states right after this one that may run at once with it."""
        first = self._steps[index]
        if not first.aggregate or "watch" in first.needs:
            return
        for step in itertools.islice(self._steps, index + 1, None):
            if (
                not step.aggregate
                or step.conditions
                or "watch" in step.needs
                or (step.call.test != first.call.test and not self._test)
                or any(other not in self._results for other in step.before())
                or blocked(step, self._results)
            ):
                return
            yield step

    def _commit(self, first: Candidate, index: int) -> list[Outcome]:
        ctx = self._ctx
        candidates, pieces = [first], [guarded(ctx, first.build)]
        for step in self._neighbours(index):
            try:
                candidate = self._candidate(step)
                if not (candidate and candidate.follows(candidates, pieces)):
                    break
                pieces.append(guarded(ctx, candidate.build))
            except Exception as exc:  # the state fails by itself, in its own turn
                self._failed(exc)
                break
            candidates.append(candidate)
            self._current = [*self._current, step]
        test = self._test or self._current[0].call.test
        self._acting = not test
        return commit(ctx, candidates, pieces, test)

    def _finished(self, steps: list[Step], outcomes: list[Outcome]) -> dict[Step, Outcome]:
        started, clock = self._began
        milliseconds = round((time.monotonic() - clock) * 1000, 3)
        found = {}
        for step, result in zip(steps, outcomes, strict=True):
            found[step] = result | {
                "start_time": started.strftime("%H:%M:%S.%f"),
                "duration": milliseconds if step is steps[0] else 0.0,
            }
            if len(steps) > 1:
                found[step]["carried_by"] = steps[0].id
        return found

    def _cut_short(self, error: DeviceError) -> dict[str, Outcome] | None:
        """The value of a run that `error` ends. The runner may ask for it from another thread."""
        results = dict(self._results)
        current = [step for step in self._current if step not in results]
        lost = error.status in ("unreachable", "auth_failed")
        if isinstance(error.value, Mapping) and "outcome" in error.value:
            outcomes = failures({**error.value, "comment": str(error)}, len(current))
        elif lost and not results:
            return None
        elif self._acting and not (lost and all(step.candidate for step in current)):
            comment = str(error)
            if error.effect is not Effect.UNKNOWN:  # or the error has said so already
                comment += ". The outcome of this state is unknown"
            self._note_effect(Effect.UNKNOWN)
            outcomes = [outcome(False, comment, outcome="unknown")] * len(current)
        else:
            outcomes = [outcome(False, str(error), outcome="unchanged")] * len(current)
        results |= self._finished(current, outcomes[: len(current)])
        return self._value(results, "the run was cut short")

    def _value(self, results: Mapping[Step, Outcome], why_not: str) -> dict[str, Outcome]:
        secrets, value = self._ctx.secrets, {}
        for number, step in enumerate(self._steps):
            result = results.get(step) or outcome(
                False, f"Not run, as {why_not}.", __state_ran__=False, start_time="", duration=0.0
            )
            origin = {"__sls__": step.sls, "__run_num__": number, "__id__": step.id}
            tag = secrets.mask(step.tag)
            tag = tag if tag not in value else tag.replace("_|-", f"_|-{number}:", 1)
            value[tag] = secrets.mask_data({**result, "name": step.name, **origin})
        return value


def _checked(value: Any, function: str) -> Outcome:
    if not (
        isinstance(value, dict)
        and isinstance(value.get("result", ""), bool | None)
        and isinstance(value.get("changes") or {}, dict)
    ):
        error = DeviceError(
            f"{function} ran, but its outcome is unknown: a state must return a map of `result` "
            "(True, False, or None in a dry run), `changes` (a map) and `comment`"
        )
        error.effect = Effect.UNKNOWN
        raise error
    comment = value.get("comment") or ""
    comment = "\n".join(map(str, comment)) if isinstance(comment, list) else str(comment)
    return value | outcome(value["result"], comment, value.get("changes"))
