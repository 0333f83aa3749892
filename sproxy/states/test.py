"""States that touch nothing, for trying out requisites and for stopping a run on purpose."""

from __future__ import annotations

from sproxy.context import DeviceContext
from sproxy.states.engine.model import Outcome, outcome


def nop(ctx: DeviceContext, name: str) -> Outcome:
    """Do nothing. It gives a group of requisites one ID."""
    return succeed_without_changes(ctx, name)


def succeed_without_changes(ctx: DeviceContext, name: str, comment: str = "Success!") -> Outcome:
    """Succeed."""
    return outcome(True, comment, name=name)


def succeed_with_changes(ctx: DeviceContext, name: str, comment: str = "Success!") -> Outcome:
    """Succeed, and pretend to have changed something."""
    return outcome(None if ctx.test else True, comment, {"pretended": name}, name=name)


def fail_without_changes(ctx: DeviceContext, name: str, comment: str = "Failure!") -> Outcome:
    """Fail."""
    return outcome(False, comment, name=name)


def fail_with_changes(ctx: DeviceContext, name: str, comment: str = "Failure!") -> Outcome:
    """Fail, and pretend to have changed something."""
    return outcome(False, comment, {"pretended": name}, name=name)


def show_notification(ctx: DeviceContext, name: str, text: str) -> Outcome:
    """Show a text as the state's comment."""
    return outcome(True, text, name=name)
