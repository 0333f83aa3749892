"""Runs a job on Celery workers. The schedule stays with the caller, so its limits are global."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sproxy.core.data import lookup
from sproxy.core.errors import SproxyError, UsageError
from sproxy.core.results import Result, Status
from sproxy.jobs.redaction import sealed
from sproxy.jobs.rollout import Schedule
from sproxy_runners.celery.options import DEFAULT_QUEUE, broker_address, queue_name, read_options

if TYPE_CHECKING:
    from pathlib import Path

    from sproxy.context import Context
    from sproxy.jobs.plan import Plan
    from sproxy_runners.celery.dispatch import Dispatch

_TICK = 0.05


def require_libraries() -> None:
    if not all(map(find_spec, ("celery", "redis"))):
        raise UsageError("Celery is not installed; run: pip install 'celery[redis]'")


def run(ctx: Context, plan: Plan) -> Iterator[Result]:
    require_libraries()
    from sproxy_runners.celery import spec
    from sproxy_runners.celery.broker import Broker
    from sproxy_runners.celery.broker_client import BrokerClient
    from sproxy_runners.celery.dispatch import Dispatch
    from sproxy_runners.celery.journal_server import JournalServer

    options = read_options(ctx)
    broker = Broker(broker_address(ctx, options), f"{plan.jid}-")
    described = spec.describe(ctx, plan.call)
    routes = _routes(ctx, plan, options.route_by)
    # The workers' capacities bound each queue, so that a slow site holds up no other.
    schedule = Schedule(ctx, plan, len(plan.devices))
    try:
        broker.require()
    finally:
        broker.close()  # a job that is never read must hold nothing

    def results() -> Iterator[Result]:
        queues = sorted({route for route in routes.values() if isinstance(route, str)})
        # Only now is the job's id final.
        job = described | {"jid": plan.jid, "targets": list(ctx.targets)}
        client = BrokerClient(broker, job, queues, JournalServer(ctx))
        dispatch = Dispatch(ctx, options, client, plan.call.function.trait("read_only"))
        try:
            yield from _follow(ctx, plan, schedule, dispatch, routes)
        finally:
            try:
                while dispatch.running:  # as on the local runner, changes get to clean up
                    dispatch.cancel()
                    dispatch.step(_TICK)
            finally:
                dispatch.close()

    return results()


def worker_holds(folder: Path, address: str) -> bool:
    """Whether a worker of a config folder's broker has the device at this address."""
    require_libraries()
    from sproxy.jobs.client import Client
    from sproxy_runners.celery.broker import FAULTS, Broker
    from sproxy_runners.celery.device_locks import DeviceLocks

    with Client(folder) as client:
        ctx = client.context()
        broker = Broker(broker_address(ctx, read_options(ctx)), "")
    try:
        return DeviceLocks(broker).is_held_elsewhere(address)
    except FAULTS as error:
        raise SproxyError(broker.explain(error)) from None
    finally:
        broker.close()


def _follow(
    ctx: Context,
    plan: Plan,
    schedule: Schedule,
    dispatch: Dispatch,
    routes: dict[str, str | Result],
) -> Iterator[Result]:
    while schedule.busy:
        yield from schedule.skipped()
        found = []
        # Devices that piled up behind a busy worker would all log in at once.
        for device in schedule.take(0 if ctx.config.login_rate and dispatch.unstarted else None):
            if isinstance(route := routes[device.name], str):
                dispatch.add(device, route)
            else:
                found.append(route)
        if plan.cancelled:
            dispatch.cancel()
        elif schedule.stopped:
            dispatch.withdraw(schedule.stopped)
        for result in found or dispatch.step(_TICK if schedule.busy else 0):
            schedule.finish(result)
            yield result if result._seal else sealed(ctx.secrets, result, plan.call)


def _routes(ctx: Context, plan: Plan, grain: str | None) -> dict[str, str | Result]:
    """Each device's queue, or its result if it can have none."""
    routes: dict[str, str | Result] = {}
    for device in plan.devices:
        try:
            value = lookup(ctx.for_device(device).grains, grain) if grain else None
            routes[device.name] = DEFAULT_QUEUE if value in (None, "") else queue_name(value)
        except (SproxyError, ValueError) as error:
            text = ctx.secrets.mask(f"not started: its {grain!r} names no queue: {error}")
            routes[device.name] = Result(device.name, Status.FAILED, error=text)
    return routes
