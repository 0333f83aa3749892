"""A plan as a reviewer sees it, and the rule that only what was reviewed is committed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sproxy.core.errors import Refused
from sproxy.core.terms import Step
from sproxy.jobs.review import DERIVED, digest, source_digest
from sproxy.platforms.sanitize import sanitized

if TYPE_CHECKING:
    from sproxy.changes.plan import ChangePlan
    from sproxy.context import DeviceContext


def note(ctx: DeviceContext, step: Step) -> None:
    """Keep a step for the device's result, if the job is making a plan."""
    if ctx.terms.planning and ctx.can_connect:
        ctx.link.steps.append(step)


def step_of(ctx: DeviceContext, plan: ChangePlan, timer: bool = False, obstacle: str = "") -> Step:
    texts = [_masked(ctx, text) for text in plan.intent.texts]
    sources = [DERIVED] if plan.intent.derived else []
    written = [_masked(ctx, text) for text in plan.intent.sources] or texts
    sources += [source_digest(t) for at, t in enumerate(written) if at not in plan.intent.derived]
    if not plan.diff:
        return unchanged(sources, _masked(ctx, obstacle))
    rows = [
        " " * line.indent + _whole(line.text, line.body)
        for lines in plan.commands
        for line in lines
    ]
    commands = _masked(ctx, "\n".join(rows)) if rows else "\n".join(texts)
    listed = [row for row in commands.split("\n") if row.strip()]
    diff = _masked(ctx, str(plan.diff))
    lines = [("+" if each.added else "-") + each.line for each in plan.diff.operations]
    return Step(
        commands=listed,
        diff=diff,
        replace=plan.intent.replace,
        digest=digest(listed, diff.split("\n"), plan.intent.replace),
        sources=sources,
        timer=timer,
        lines=_masked(ctx, "\n".join(lines)).split("\n"),
        obstacle=_masked(ctx, obstacle),
    )


def unchanged(sources: list[str], obstacle: str = "") -> Step:
    return Step(
        commands=[],
        diff="",
        replace=False,
        digest="",
        sources=sources,
        timer=False,
        lines=[],
        obstacle=obstacle,
    )


def call_step(ctx: DeviceContext, call: str, checksum: str = "") -> Step:
    """A step for a call that a dry run cannot look into, and that nothing can take back.

    The checksum of what it copies is given apart, as masking would take that for a secret.
    """
    commands = f"{_masked(ctx, call)} {checksum}".rstrip().split("\n")
    obstacle = f"{commands[0]} cannot be taken back, so it cannot be all or none"
    return Step(
        commands=commands,
        diff="",
        replace=False,
        digest=digest(commands, [""]),
        sources=[source_digest(commands[0])],
        timer=False,
        lines=[],
        obstacle=obstacle if ctx.terms.atomic else "",
    )


def keep_to_plan(ctx: DeviceContext, call: str, checksum: str = "") -> None:
    """A dry run notes the call as a step. In a job that applies a plan, it must be among the steps.

    A dry run does not foresee every call: one may depend on a failure, for example.
    """
    if ctx.test:
        note(ctx, call_step(ctx, call, checksum))
    else:
        _require(ctx, call_step(ctx, call, checksum))


def keep_file_to_plan(ctx: DeviceContext, name: str, text: str, is_needed: bool) -> None:
    """The same for a file on this machine, which is no obstacle to an all-or-none job."""
    step = call_step(ctx, f"file.managed {name}", source_digest(_masked(ctx, text)))
    step["obstacle"] = ""
    if ctx.test:
        note(ctx, step if is_needed else unchanged(step["sources"]))
    elif is_needed:
        _require(ctx, step)


@contextlib.contextmanager
def reviewed_call(ctx: DeviceContext, call: str) -> Iterator[None]:
    """Around a call that the plan shows only by name: it may send whatever it sends."""
    if not _has_plan(ctx):
        yield
        return
    keep_to_plan(ctx, call)
    ctx.link.keeps_to_plan = False
    try:
        yield
    finally:
        ctx.link.keeps_to_plan = True


def _has_plan(ctx: DeviceContext) -> bool:
    return ctx.own_link is not None and ctx.own_link.keeps_to_plan


def _reviewed(ctx: DeviceContext) -> list[Step]:
    return [step for step in (ctx.terms.reviewed or {}).get(ctx.name, ()) if step["digest"]]


def _require(ctx: DeviceContext, call: Step) -> None:
    if _has_plan(ctx) and all(step["sources"] != call["sources"] for step in _reviewed(ctx)):
        raise Refused(f"{call['commands'][0]} is refused, as it is not in the plan")


def require_reviewed(ctx: DeviceContext, plan: ChangePlan) -> None:
    """The device may have changed again since the job compared its steps with the reviewed ones."""
    if not _has_plan(ctx):
        return
    reviewed, step = _reviewed(ctx), step_of(ctx, plan)
    if any(step["digest"] == each["digest"] for each in reviewed):
        return
    if len(reviewed) < 2 or not _lines_of(reviewed).issuperset(step["lines"]):
        raise Refused(f"nothing was sent, as this change is not the planned one:\n{step['diff']}")


def _lines_of(steps: Sequence[Step]) -> set[str]:
    """Each step was planned without the others, so a later one may remove an earlier one's line."""
    lines = {line for step in steps for line in step["lines"]}
    return lines | {"-" + line[1:] for line in lines if line.startswith("+")}


def _whole(text: str, body: str | None) -> str:
    return text if body is None else f"{text}\n{body}"


def _masked(ctx: DeviceContext, text: str) -> str:
    """Whatever --show-secrets says. No digest covers a secret, as it could be guessed from one."""
    return sanitized(ctx.secrets.hide(text))
