"""From a target to the devices of a job, logging in where only a device can tell."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sproxy.core.data import lookup
from sproxy.core.errors import NoMatch, UsageError, first_few, suggest
from sproxy.core.results import Result, Status
from sproxy.inventory.grains import DEVICE_GRAINS, UnknownGrain
from sproxy.jobs.plan import Plan
from sproxy.plugins.function import Call, Function, read_only

if TYPE_CHECKING:
    from sproxy.context import Context, DeviceContext
    from sproxy.core.device import Device
    from sproxy.inventory.matchers import Test
    from sproxy.inventory.targeting import Target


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
    *,
    changing: bool = False,
) -> Chosen:
    """With `among`, no device of another name is chosen, or even asked.

    A job that may be `changing` devices asks them for their grains, and ignores the cache.
    """
    inventory = ctx.inventory
    allowed = inventory.devices.keys() if among is None else inventory.devices.keys() & among
    if not isinstance(target, str) and tgt_type == "glob":
        tgt_type = "list"
    asking = (changing or ctx.config.invasive_targeting) and not ctx.config.no_connect
    if asking and ctx.config.use_cached_grains:
        ctx.config = ctx.config.replace(use_cached_grains=False)
    matcher = inventory.matcher(target, tgt_type, delimiter)
    sorted_out = inventory.partition(target, tgt_type, delimiter)
    names = {device.name for device in sorted_out.matched if device.name in allowed}
    undecided = [device for device in sorted_out.undecided if device.name in allowed]
    if names or undecided:
        _check_mentions(ctx, matcher.target, allowed)
    unknown: list[Result] = []
    if asking:
        for result in _survey(ctx, undecided, lambda device: matcher.matches(device)):
            if not result.ok:
                unknown.append(replace(result, error=f"cannot tell if it matches: {result.error}"))
            elif result.value:
                names.add(result.device)
    elif undecided:
        grains = ", ".join(map(repr, sorted(sorted_out.unknown_grains)))
        why = (
            f"cannot tell if it matches, as the grain {grains} is not known; "
            "--invasive-targeting logs in to find out"
        )
        unknown = [Result(device.name, Status.SKIPPED, error=why) for device in undecided]
    devices = [device for name, device in inventory.devices.items() if name in names]
    if not devices and not unknown:
        raise NoMatch(
            f"0 of {len(allowed)} devices matched {target!r}; "
            "`sproxy '*' --preview-target` lists them all"
        )
    if asking and (grain := ctx.config.one_at_a_time_by) in DEVICE_GRAINS:
        # This fills the cache for the rollout. A device that does not answer runs alone.
        list(_survey(ctx, devices, lambda device: bool(lookup(device.grains, str(grain)))))
    chosen = names | {result.device for result in unknown}
    return Chosen(devices, unknown, [name for name in inventory.devices if name in chosen])


def _survey(
    ctx: Context, devices: list[Device], question: Callable[[DeviceContext], bool]
) -> Iterable[Result]:
    plan = Plan(Call(Function("targeting", read_only(question))), devices, survey=True)
    return ctx.loader.runner("local")(ctx, plan) if devices else ()


def _check_mentions(ctx: Context, target: Target, allowed: Collection[str]) -> None:
    """A mistyped name would leave a device out, and a mistyped exclusion would leave one in."""
    faults = []
    names = dict.fromkeys(each.text for each in target.mentions if each.has is None)
    if absent := [name for name in names if name not in ctx.inventory.devices]:
        faults.append(f"not in the roster: {first_few(absent)}{suggest(absent[0], allowed)}")
    for each in target.mentions:
        if each.has and each.negated and not _any_device(ctx, each.has):
            faults.append(f"no device has the key of {each.text!r}, so it excludes nothing")
    for fault in faults:
        if not ctx.config.skip_missing:
            raise UsageError(f"{fault} (--skip-missing goes on without it)")
        ctx.notice(fault)


def _any_device(ctx: Context, has: Test) -> bool:
    inventory = ctx.inventory
    try:
        return any(has(inventory.profile(ctx.for_device(d))) for d in inventory.devices.values())
    except UnknownGrain:  # a login may show that it has
        return True
