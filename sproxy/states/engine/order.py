"""Requisites: which states they name, the order that follows, and whether they let a state run."""

from __future__ import annotations

import fnmatch
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from sproxy.core.drift import state_changed
from sproxy.core.errors import ConfigError, suggest
from sproxy.inventory.matchers import is_literal
from sproxy.states.engine.model import REQUISITE_KEYS, Outcome, Problems, Step, outcome


def link_requisites(
    steps: list[Step], includes: Mapping[str, list[str]], problems: Problems
) -> None:
    """Fill in each step's `needs`."""
    index = _Index(steps, includes)
    for step in steps:
        for key in REQUISITE_KEYS:
            if key not in step.options:
                continue
            kind = key.removesuffix("_in")
            with problems.noted(f"{step.where}: {key}"):
                if not (step.options[key] or kind.startswith(("require", "watch"))):
                    raise ConfigError("names no state, so it is unclear whether to run this one")
                for by, pattern in _references(step.options[key]):
                    for other in index.find(by, pattern, step):
                        later, earlier = (step, other) if kind == key else (other, step)
                        later.needs.setdefault(kind, []).append(earlier)


def _references(written: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(written, list | None):
        raise ConfigError("must be a list, with '- netconfig: ID' or '- ID' on each line")
    for item in written or ():
        for by, pattern in item.items() if isinstance(item, dict) else [("id", item)]:
            if not isinstance(pattern, str | int | float):
                raise ConfigError("each item must be '- netconfig: ID', '- sls: NAME' or '- ID'")
            yield str(by), str(pattern)


class _Index:
    def __init__(self, steps: list[Step], includes: Mapping[str, list[str]]) -> None:
        self._includes = includes
        self._steps: dict[str, dict[str, list[Step]]] = defaultdict(dict)
        self._steps["sls"] = {sls: [] for sls in includes}
        for step in steps:
            self._steps["sls"].setdefault(step.sls, []).append(step)
            for key in {step.id, step.name}:
                for by in ("id", step.module):
                    self._steps[by].setdefault(key, []).append(step)

    def find(self, by: str, pattern: str, asking: Step) -> list[Step]:
        known = self._steps[by]
        exact = pattern in known or is_literal(pattern)
        keys = [pattern] * (pattern in known) if exact else fnmatch.filter(known, pattern)
        if not keys:
            raise ConfigError(self._absent(by, pattern))
        if by == "sls":
            keys = self._with_included(keys, asking.sls)
        found = dict.fromkeys(step for key in keys for step in known[key])
        return [step for step in found if exact or step.id != asking.id]

    def _with_included(self, names: list[str], own: str) -> list[str]:
        seen = {*names, own}
        for name in names:  # grows as it goes
            fresh = [sls for sls in self._includes.get(name, ()) if sls not in seen]
            seen.update(fresh)
            names += fresh
        return names

    def _absent(self, by: str, pattern: str) -> str:
        hint = suggest(pattern, self._steps[by])
        if by == "sls":
            return f"the SLS {pattern!r} is not in this run{hint or '; include it'}"
        if others := self._steps["id"].get(pattern):
            hint = f"; did you mean '{others[0].module}: {pattern}'?"
        kind = "" if by == "id" else f"{by} "
        return f"there is no {kind}state {pattern!r}{hint or '; include the file that has it'}"


def in_order(steps: list[Step]) -> list[Step]:
    """By `order`, then as written; and each state after all that it needs."""
    ranked = sorted(steps, key=lambda step: step.rank)
    position = {step: index for index, step in enumerate(ranked)}
    done: dict[Step, None] = {}
    # The chain of states that wait for one another, each with what it has yet to visit.
    chain: dict[Step, Iterator[Step]] = {}
    roots = iter(ranked)
    while True:
        step = next(next(reversed(chain.values()), roots), None)
        if step is None and not chain:
            return list(done)
        if step is None:
            done[chain.popitem()[0]] = None
        elif step in chain:
            cycle = [*list(chain)[list(chain).index(step) :], step]
            path = " needs ".join(f"{each.id!r} ({each.place})" for each in cycle[:10])
            raise ConfigError(f"the requisites form a cycle: {path}{' ...' * (len(cycle) > 10)}")
        elif step not in done:
            chain[step] = iter(sorted(step.before(), key=position.__getitem__))


def blocked(step: Step, results: Mapping[Step, Outcome]) -> Outcome | None:
    """The result of a state that its requisites keep from running."""

    def named(*kinds: str) -> list[Step]:
        return [other for kind in kinds for other in step.needs.get(kind, ())]

    def failed(steps: list[Step]) -> list[Step]:
        return [other for other in steps if results[other]["result"] is False]

    causes = failed(named("require", "watch", "onchanges"))
    for kind in ("require_any", "onchanges_any"):
        if failed(named(kind)) == named(kind):
            causes += named(kind)
    if causes:
        names = ", ".join(dict.fromkeys(f"{other.sls}.{other.id}" for other in causes))
        return outcome(False, f"One or more requisite failed: {names}", __state_ran__=False)
    either, every = named("onfail", "onfail_any"), named("onfail_all")
    if (either and not failed(either)) or failed(every) != every:
        return outcome(True, "Not run, as its onfail states did not fail.", __state_ran__=False)
    watched = named("onchanges", "onchanges_any")
    working = [results[other] for other in watched if results[other]["result"] is not False]
    if watched and not any(map(state_changed, working)):
        return outcome(
            True, "Not run, as none of its onchanges states changed.", __state_ran__=False
        )
    return None
