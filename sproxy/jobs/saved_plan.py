"""A plan on disk: a request, and the steps that it would take on each device."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import msgspec

from sproxy.config.arguments import Word, value_of
from sproxy.core.errors import UsageError, first_few
from sproxy.core.files import write_atomic
from sproxy.core.plain import plain
from sproxy.core.text import decode_file
from sproxy.jobs.observer import Observer
from sproxy.jobs.redaction import redact_given
from sproxy.jobs.request import Delivery, Request
from sproxy.jobs.review import digest, steps_of

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.core.results import Result
    from sproxy.core.terms import Step
    from sproxy.jobs.run import Run

VERSION = 1
_MAX_BYTES = 1 << 30
#: The config keys that decide what a request means. Applying a plan sets them as they were.
SETTINGS = ("saltenv", "pillarenv", "state_aggregate")


class SavedStep(msgspec.Struct, forbid_unknown_fields=True):
    commands: list[str]
    #: The diff's lines.
    diff: list[str]
    replace: bool
    timer: bool
    digest: str
    sources: list[str]


class SavedDevice(msgspec.Struct, forbid_unknown_fields=True):
    host: str
    steps: list[SavedStep]


class SavedRequest(msgspec.Struct, forbid_unknown_fields=True):
    #: For the reader. The plan is applied to its `devices`.
    target: str | list[str]
    function: str
    #: An argument from a command line is `{"typed": TEXT, "value": DATA}`, and any other `value`.
    args: list[dict[str, Any]]
    kwargs: dict[str, dict[str, Any]]
    settings: dict[str, str | bool | list[str] | None]


class SavedPlan(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    created: str
    request: SavedRequest
    devices: dict[str, SavedDevice]

    @property
    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.request.settings.items() if key in SETTINGS}

    def refuse_others(self, given: Mapping[str, Any]) -> None:
        """A setting that the caller gave must not be overridden by the plan's in silence."""
        for key, value in self.settings.items():
            if given.get(key, value) != value:
                raise UsageError(
                    f"the plan was made with {key} {value!r}; drop yours, or plan again"
                )

    def as_request(self, ctx: Context, delivery: Delivery) -> Request:
        """The request that applies the plan. The roster must still have its devices."""
        known = ctx.inventory.devices
        if gone := [name for name in self.devices if name not in known]:
            raise UsageError(f"the plan's {first_few(gone)} is not in the roster; plan again")
        for name, device in self.devices.items():
            if device.host != (host := _host(ctx, name)):
                raise UsageError(
                    f"the plan is for {name} at {device.host}, which is now at {host}; plan again"
                )
        reviewed = {name: list(map(_step, d.steps)) for name, d in self.devices.items()}
        return Request(
            list(self.devices),
            self.request.function,
            [_argument(each) for each in self.request.args],
            {key: _argument(each) for key, each in self.request.kwargs.items()},
            "list",
            delivery=delivery.reviewing(reviewed),
        )


def read(path: str | os.PathLike[str]) -> SavedPlan:
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES >> 30} GB")
        content = msgspec.json.decode(decode_file(data))
        version = content.get("version") if isinstance(content, dict) else None
        if isinstance(version, int) and version != VERSION:
            raise ValueError(f"it has format {version}, and this sproxy reads {VERSION}; upgrade")
        plan = msgspec.convert(content, SavedPlan)
    except OSError as exc:
        raise UsageError(f"cannot read the plan {path}: {exc.strerror}") from None
    except (ValueError, RecursionError, msgspec.DecodeError) as exc:
        raise UsageError(f"{path} is not a plan that --save-plan wrote: {exc}") from None
    for name, device in plan.devices.items():
        if any(s.digest != digest(s.commands, s.diff, s.replace) for s in device.steps):
            raise UsageError(f"{path}: the steps of {name} have been edited; plan again")
    return plan


class Saving(Observer):
    """Collects a dry run's steps. The file is written only if every device has a plan."""

    def __init__(self, ctx: Context, path: str | os.PathLike[str]) -> None:
        self._ctx, self._path = ctx, Path(path)
        self._results: dict[str, Result] = {}
        if not self._path.parent.is_dir() or self._path.is_dir():
            raise UsageError(f"cannot write the plan {path}: give a file in a folder that exists")

    def on_start(self, run: Run) -> None:
        with contextlib.suppress(FileNotFoundError):  # an earlier plan must not pass for this one
            self._path.unlink()
        self._request(run)

    def on_result(self, result: Result) -> None:
        self._results[result.device] = result

    def on_end(self, run: Run) -> None:
        if not run.finished or not all(result.ok for result in self._results.values()):
            self._ctx.notice(f"{self._path} is not written, as not every device has a plan")
            return
        for result in self._results.values():
            for secret in result._seal.typed if result._seal else ():
                run.secrets.add(secret)
        devices = {
            name: SavedDevice(_host(self._ctx, name), _saved(steps_of(self._results[name])))
            for name in run.devices
        }
        created = datetime.now(timezone.utc).isoformat(timespec="seconds")
        plan = SavedPlan(VERSION, created, self._request(run), devices)
        text = msgspec.json.format(msgspec.json.encode(plan), indent=1) + b"\n"
        try:
            write_atomic(self._path, text, mode=0o644)
        except OSError as exc:
            raise UsageError(f"cannot write the plan {self._path}: {exc.strerror}") from None

    def _request(self, run: Run) -> SavedRequest:
        asked = run.request
        if not isinstance(asked.function, str):
            raise UsageError("a saved plan needs a function's name; put the callable in _modules")
        kwargs = {key: value_of(each) for key, each in (asked.kwargs or {}).items()}
        given = plain([list(map(value_of, asked.args)), kwargs])
        if redact_given(run.secrets, given) != given:
            raise UsageError(
                "a plan holds no secret, and an argument has one; put it in the pillar or sdb, "
                "and use a template"
            )
        return SavedRequest(
            asked.target if isinstance(asked.target, str) else list(asked.target),
            asked.function,
            [_written(each) for each in asked.args],
            {key: _written(each) for key, each in (asked.kwargs or {}).items()},
            {key: plain(getattr(self._ctx.config, key)) for key in SETTINGS},
        )


def _host(ctx: Context, name: str) -> str:
    return ctx.for_device(ctx.inventory.devices[name]).settings.host


def _written(argument: Any) -> dict[str, Any]:
    typed = {"typed": argument.text} if isinstance(argument, Word) else {}
    return {**typed, "value": plain(value_of(argument))}


def _argument(written: Mapping[str, Any]) -> Any:
    value = written.get("value")
    return Word(str(written["typed"]), value) if "typed" in written else value


def _saved(steps: list[Step]) -> list[SavedStep]:
    return [
        SavedStep(
            s["commands"],
            s["diff"].split("\n"),
            s["replace"],
            s["timer"],
            s["digest"],
            s["sources"],
        )
        for s in steps
        if s["digest"]
    ]


def _step(saved: SavedStep) -> Step:
    fields = msgspec.structs.asdict(saved) | {"diff": "\n".join(saved.diff)}
    return cast("Step", fields | {"lines": [], "obstacle": ""})
