"""`sproxyctl worker`."""

from __future__ import annotations

import argparse
import gc
import logging
import signal

from sproxy.cli.logs import logging_for
from sproxy.cli.options import Request
from sproxy.cli.process import UNFINISHED, Presses, end_at_once, stop_signals
from sproxy.cli.streams import Messages
from sproxy.core import exit_codes
from sproxy.core.errors import UsageError
from sproxy.jobs.client import Client
from sproxy_runners.celery import require_libraries
from sproxy_runners.celery.options import DEFAULT_QUEUE, queue_name
from sproxy_runners.local import CONCURRENCY, descriptor_room
from sproxy_runners.local.worker import tune_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--queue",
        metavar="NAME",
        action="append",
        help=f"a queue to serve; repeat it for several (default: {DEFAULT_QUEUE})",
    )
    parser.add_argument(
        "--concurrency",
        metavar="N",
        type=int,
        default=CONCURRENCY,
        help=f"the most devices at once (default {CONCURRENCY})",
    )
    parser.add_argument(
        "-l", "--log-level", default="info", choices=("error", "warning", "info", "debug")
    )


def run(args: argparse.Namespace) -> int:
    require_libraries()
    from sproxy.server.api.confinement import confine
    from sproxy_runners.celery.worker import Worker

    try:
        queues = list(dict.fromkeys(map(queue_name, args.queue or [DEFAULT_QUEUE])))
    except ValueError as error:
        raise UsageError(f"--queue: {error}") from None
    if args.concurrency < 1:
        raise UsageError("--concurrency must be more than 0")
    ctx, messages = Client(args.config_dir).context(), Messages()
    if ctx.config.folder is None:
        raise UsageError("there is no config folder; name one with -c DIR")
    capacity = min(args.concurrency, descriptor_room())
    worker = Worker(ctx, queues, capacity, confine)

    def ready() -> None:
        gc.freeze()
        messages.say(
            f"sproxyctl: the worker {worker.name} serves {', '.join(queues)} "
            f"from {worker.broker.address}, {capacity} devices at once"
        )

    presses = Presses()

    def stop(number: int, frame: object) -> None:
        if presses.insists(number):
            end_at_once(UNFINISHED)
        worker.stopping = True

    for number in stop_signals():
        signal.signal(number, stop)
    tune_process()
    if args.log_level != "debug":  # they report each task, and each attempt to reconnect
        for name in ("celery", "kombu", "redis"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
    with logging_for(Request(log_level=args.log_level), messages) as logs:
        logs.mask = worker.mask
        worker.run(ready)
    return exit_codes.OK
