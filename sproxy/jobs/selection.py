"""From a target to the devices of a job, logging in where invasive targeting has to."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sproxy.core.errors import UsageError
from sproxy.jobs.plan import Plan
from sproxy.plugins.function import Call, Function, read_only

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext
    from sproxy.core.device import Device
    from sproxy.core.results import Result


@dataclass
class Chosen:
    devices: list[Device]
    #: Devices that might match, but could not be asked. They count as failures of the job.
    unknown: list[Result]
    #: The names in both lists, in roster order.
    names: list[str]


def select(
    ctx: Context,
    target: str | Sequence[str],
    tgt_type: str,
    delimiter: str,
    among: Collection[str] | None = None,
) -> Chosen:
    """With `among`, no device of another name is chosen, or even asked."""
    inventory = ctx.inventory
    allowed = inventory.devices.keys() if among is None else inventory.devices.keys() & among
    if not isinstance(target, str) and tgt_type == "glob":
        tgt_type = "list"
    unknown: list[Result] = []
    if ctx.config.invasive_targeting and not ctx.config.no_connect:
        matcher = inventory.matcher(target, tgt_type, delimiter)
        sorted_out = inventory.partition(target, tgt_type, delimiter)
        names = {device.name for device in sorted_out.matched}

        @read_only
        def matches(device: DeviceContext) -> bool:
            return matcher.matches(device)

        undecided = [device for device in sorted_out.undecided if device.name in allowed]
        plan = Plan(Call(Function("targeting", matches)), undecided, survey=True)
        for result in ctx.loader.runner("local")(ctx, plan) if plan.devices else ():
            if not result.ok:
                unknown.append(replace(result, error=f"cannot tell if it matches: {result.error}"))
            elif result.value:
                names.add(result.device)
        devices = [device for name, device in inventory.devices.items() if name in names]
    else:
        devices = inventory.select(target, tgt_type, delimiter)
    devices = [device for device in devices if device.name in allowed]
    if not devices and not unknown:
        raise UsageError(
            f"0 of {len(allowed)} devices matched {target!r}; "
            "`sproxy '*' --preview-target` lists them all"
        )
    chosen = {device.name for device in devices} | {result.device for result in unknown}
    return Chosen(devices, unknown, [name for name in inventory.devices if name in chosen])
