"""What a job gives back: one `Result` for each targeted device."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any

from sproxy.core.drift import state_results
from sproxy.core.effect import Effect
from sproxy.core.errors import SproxyError

if TYPE_CHECKING:
    from sproxy.core.terms import Step
    from sproxy.jobs.redaction import Seal


class Status(str, Enum):
    """How a device ended. Each member equals its own text."""

    OK = "ok"
    FAILED = "failed"
    UNREACHABLE = "unreachable"
    AUTH_FAILED = "auth_failed"
    TIMEOUT = "timeout"
    SKIPPED = "skipped"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True, slots=True)
class Result:
    """One device's outcome."""

    device: str
    status: Status
    #: What the function returned, or None if it did not return.
    value: Any = None
    #: The cause and what to try, unless the status is `ok`.
    error: str | None = None
    #: Seconds from the start of the device's work to its end.
    duration: float = 0.0
    #: What the work did to the device, whatever the status.
    effect: Effect = Effect.UNCHANGED
    #: Internal: the steps that a dry run foresaw, if the job is making a plan.
    _steps: tuple[Step, ...] = field(default=(), repr=False, compare=False, kw_only=True)
    #: If one of `credentials` other than the first got in, which: "login 2 (local)".
    fallback: str | None = field(default=None, kw_only=True)
    #: Internal: the masked form, made where the device's secrets were known.
    _seal: Seal | None = field(default=None, repr=False, compare=False, kw_only=True)
    #: Internal: the value with only the known secrets masked, as JSON. It is None if that is the
    #: seal's value, and "" if it is the result's own.
    _asked: str | None = field(default=None, repr=False, compare=False, kw_only=True)

    @property
    def ok(self) -> bool:
        return self.status is Status.OK


def failure(value: object) -> str | None:
    """The cause, if a function's value says `result: false`, or holds a state that does."""
    if isinstance(value, Mapping) and value.get("result") is False:
        return str(value.get("comment") or "the function returned result: false")
    states = state_results(value) or []
    if failed := [state for state in states if state.get("result") is False]:
        first = f"{failed[0].get('__id__')}: {failed[0].get('comment')}"
        return f"{len(failed)} of {len(states)} states failed; {first}"
    return None


def printed(result: Result) -> Any:
    """What stands for a device in output: its value, or the reason that it has none."""
    if result.ok or result.value is not None:
        return result.value
    return {"result": False, "status": result.status.value, "comment": result.error}


class Job(Mapping[str, Result]):
    """A finished job: a mapping from device name to `Result`, in roster order."""

    def __init__(self, jid: str, results: Iterable[Result]) -> None:
        self.jid = jid
        self._results = {result.device: result for result in results}

    def __getitem__(self, name: str) -> Result:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"<Job {self.jid}: {len(self) - len(self.failed)} of {len(self)} ok>"

    @property
    def ok(self) -> bool:
        """Whether every device is `ok`."""
        return all(result.ok for result in self.values())

    @property
    def failed(self) -> dict[str, Result]:
        """The results that are not `ok`, by device name."""
        return {name: result for name, result in self.items() if not result.ok}

    def raise_on_error(self) -> None:
        """Raise `JobFailed` unless every device is `ok`."""
        if not self.ok:
            raise JobFailed(self)


class JobFailed(SproxyError):
    """At least one device of `job` is not `ok`."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        failed = list(self.job.failed.values())
        lines = [f"{len(failed)} of {len(self.job)} devices are not ok:"]
        lines += [f"  {r.device}: {r.status}: {r.error}" for r in failed[:10]]
        if len(failed) > 10:
            lines.append(f"  and {len(failed) - 10} more")
        return "\n".join(lines)
