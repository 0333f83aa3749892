"""The built-in `proxy` module of runner functions, through which a runner starts a job."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import UsageError
from sproxy.core.results import Status, printed
from sproxy.jobs.client import Client
from sproxy.plugins.tables import NotAllOk

if TYPE_CHECKING:
    from sproxy.context import Context


class _Nested(Client):
    """Has the config, the devices and the host of the context that called, dry run included."""

    def __init__(self, ctx: Context, settings: Mapping[str, Any]) -> None:
        super().__init__(devices={})
        no_connect = {"no_connect": True} if ctx.config.no_connect else {}
        self.config = ctx.config.replace(**{**settings, **no_connect})
        self.given_devices, self.host_functions = ctx.given_devices, ctx.host_functions
        self._secrets = ctx.secrets

    def context(self, **settings: Any) -> Context:
        ctx = super().context(**settings)
        ctx.secrets = self._secrets  # so that the caller's output and log mask what the job learns
        return ctx


def execute(
    ctx: Context,
    tgt: str | list[str],
    salt_function: str | None = None,
    tgt_type: str = "glob",
    **kwargs: Any,
) -> Any:
    """Run a function on the devices that a target selects, and return {device: value}.

    The function's positional arguments go in `args`. Keywords such as timeout, batch_size and
    preview_target steer the job, as in salt-sproxy; all others go to the function.
    """
    from sproxy.hosts.salt.job import read_request

    ctx.inventory.devices  # noqa: B018 - refuses a roster that asks for itself
    named = {"tgt": tgt, "salt_function": salt_function, "tgt_type": tgt_type}
    request = read_request(kwargs | named)
    for name in ("events", "summary", "verbose", "show_jid"):
        if request.switches.get(name):
            ctx.notice(f"proxy.execute: {name} has an effect only under salt-run")
    with _Nested(ctx, request.settings) as client:
        if request.switches.get("preview_target"):
            return client.preview(request.target, tgt_type=request.tgt_type)
        if not request.function:
            raise UsageError("expected a function, as in: proxy.execute 'router*' net.arp")
        job = client.run(
            request.target,
            request.function,
            request.args,
            request.kwargs,
            tgt_type=request.tgt_type,
        )
    hidden = Status.TIMEOUT if request.switches.get("hide_timeout") else None
    values = {name: printed(result) for name, result in job.items() if result.status is not hidden}
    if not job.ok:  # a failure may be hidden, or have a value of any shape
        error = NotAllOk(f"{len(job.failed)} of {len(job)} devices are not ok")
        error.value = values
        raise error
    return values


def execute_devices(
    ctx: Context, minions: str | list[str], salt_function: str, **kwargs: Any
) -> Any:
    """Run a function on a list of devices. It takes the keywords of proxy.execute."""
    return execute(ctx, minions, salt_function, "list", **kwargs)
