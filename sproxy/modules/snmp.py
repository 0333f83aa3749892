"""SNMP configuration."""

from __future__ import annotations

from typing import Any

from sproxy.context import DeviceContext
from sproxy.modules._envelope import Envelope, getter, given
from sproxy.modules._net_changes import load_snippet
from sproxy.plugins.function import trait


@getter
def config(ctx: DeviceContext) -> Any:
    """Return the chassis id, contact, location and communities."""
    return ctx.napalm.get_snmp_information()


@trait("changes")
def update_config(
    ctx: DeviceContext,
    chassis_id: str | None = None,
    community: str | list[str] | dict[str, Any] | None = None,
    contact: str | None = None,
    location: str | None = None,
    test: bool = False,
    commit: bool = True,
    *,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Set the chassis id, contact or location, or add communities.

    sproxy router1 snmp.update_config location=lon 'community={monitor: {mode: ro}}'
    """
    texts = {"chassis_id": chassis_id, "contact": contact, "location": location}
    wanted = given(community=community) | {k: v for k, v in texts.items() if v is not None}
    return load_snippet(ctx, "snmp", test, commit, answers, wanted=wanted)


@trait("changes")
def remove_config(
    ctx: DeviceContext,
    chassis_id: str | None = None,
    community: str | list[str] | dict[str, Any] | None = None,
    contact: str | None = None,
    location: str | None = None,
    test: bool = False,
    commit: bool = True,
    *,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Remove communities, and each other setting that is given any value."""
    unwanted = given(chassis_id=chassis_id, community=community, contact=contact, location=location)
    return load_snippet(ctx, "snmp", test, commit, answers, unwanted=unwanted)
