"""A plan as a reviewer sees it, and the rule that only what was reviewed is committed."""

from __future__ import annotations

from collections.abc import Sequence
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
        digest=digest(listed, diff.split("\n")),
        sources=sources,
        timer=timer,
        lines=_masked(ctx, "\n".join(lines)).split("\n"),
        obstacle=_masked(ctx, obstacle),
    )


def unchanged(sources: list[str], obstacle: str = "") -> Step:
    return Step(
        commands=[], diff="", digest="", sources=sources, timer=False, lines=[], obstacle=obstacle
    )


def call_step(ctx: DeviceContext, call: str) -> Step:
    """A step for a call that a dry run cannot look into, and that nothing can take back."""
    commands = _masked(ctx, call).split("\n")
    obstacle = f"{commands[0]} cannot be taken back, so it cannot be all or none"
    return Step(
        commands=commands,
        diff="",
        digest=digest(commands, [""]),
        sources=[source_digest(commands[0])],
        timer=False,
        lines=[],
        obstacle=obstacle if ctx.terms.atomic else "",
    )


def require_reviewed(ctx: DeviceContext, plan: ChangePlan) -> None:
    """The device may have changed again since the job compared its steps with the reviewed ones."""
    if ctx.terms.reviewed is None:
        return
    reviewed = [step for step in ctx.terms.reviewed.get(ctx.name, ()) if step["digest"]]
    step = step_of(ctx, plan)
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
