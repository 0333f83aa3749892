"""A compiled state, and the problems that stop a run before it starts."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sproxy.core.data import clone
from sproxy.core.errors import DeviceError, SproxyError
from sproxy.inventory.grains import UnknownGrain

if TYPE_CHECKING:
    from sproxy.plugins.function import Call
    from sproxy.states.engine.candidate import Candidate

#: The requisites that also have an `_in` form.
REVERSIBLE = ("require", "onchanges", "onfail", "watch")
REQUISITES = (*REVERSIBLE, "require_any", "onchanges_any", "onfail_any", "onfail_all")
REQUISITE_KEYS = (*REQUISITES, *(f"{kind}_in" for kind in REVERSIBLE))
CONDITIONS = ("onlyif", "unless")
MAX_PROBLEMS = 20

#: What a state gives: `result`, `comment`, `changes` and any further keys.
Outcome = dict[str, Any]


def outcome(result: bool | None, comment: str, changes: Any = None, **more: Any) -> Outcome:
    return {"result": result, "comment": comment, "changes": changes or {}, **more}


@dataclass(frozen=True)
class Condition:
    """One item of `onlyif` or `unless`."""

    kind: str
    call: Call
    #: The path to the part of the value that counts.
    part: str | None


@dataclass(eq=False)
class Step:
    """One state function with checked arguments. A declaration gives one for each of its names."""

    id: str
    name: str
    sls: str
    place: str
    call: Call
    #: The function's arguments as they are written, and those that every state takes.
    args: dict[str, Any]
    options: dict[str, Any]
    rank: tuple[int, float]
    aggregate: bool
    failhard: bool
    conditions: list[Condition]
    #: The states that each kind of requisite names. All of them run before this one.
    needs: dict[str, list[Step]] = field(default_factory=dict)
    #: What a config state would commit, as worked out before the run.
    candidate: Candidate | None = None

    @property
    def module(self) -> str:
        return self.call.function.name.partition(".")[0]

    @property
    def fun(self) -> str:
        return self.call.function.name.partition(".")[2]

    @property
    def tag(self) -> str:
        return f"{self.module}_|-{self.id}_|-{self.name}_|-{self.fun}"

    @property
    def where(self) -> str:
        return f"{self.place}: {self.id}"

    def before(self) -> list[Step]:
        return [step for steps in self.needs.values() for step in steps]

    def low(self, saltenv: str) -> dict[str, Any]:
        """A copy of the state in the form that Salt calls a low chunk."""
        identity = {"state": self.module, "fun": self.fun, "name": self.name}
        origin = {"__id__": self.id, "__sls__": self.sls, "__env__": saltenv}
        return {**clone(self.options), **clone(self.args), **identity, **origin}


class Invalid(DeviceError):
    """The states cannot be run. As in Salt, the device's value is the list of reasons."""

    def __init__(self, reasons: list[str]) -> None:
        super().__init__(reasons)
        self.reasons = self.value = reasons

    def __str__(self) -> str:
        return "no state was run: " + "; ".join(self.reasons)


class Problems:
    """Collects what is wrong, so that one run reports as much as it can."""

    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    @contextlib.contextmanager
    def noted(self, where: str = "") -> Iterator[None]:
        try:
            yield
        except UnknownGrain:  # no fault of the files
            raise
        except SproxyError as exc:
            if isinstance(exc, Invalid) or getattr(exc, "status", "failed") != "failed":
                raise
            self._found[f"{where}: {exc}" if where else str(exc)] = None
            if len(self._found) >= MAX_PROBLEMS:
                raise Invalid([*self._found, "there may be more problems"]) from None

    def check(self) -> None:
        if self._found:
            raise Invalid(list(self._found))
