"""A job as it travels: what a caller may send, and what a worker accepts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import sproxy
from sproxy.config.keys import KEYS, load_config
from sproxy.core.errors import UsageError
from sproxy.core.terms import Terms
from sproxy.plugins.function import Call
from sproxy_runners.celery import computed_files, fingerprints
from sproxy_runners.celery.wire import encode

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.jobs.client import Client

#: All that a message can set on a worker, apart from a stricter `host_key_policy`.
TRAVELLING = (
    "timeout", "test", "no_connect", "use_cached_grains", "cache_grains", "grains_cache_ttl",
    "login_rate", "max_auth_failures", "connect_retries", "saltenv", "pillarenv",
    "state_aggregate", "save", "unused_sources",
)  # fmt: skip
#: These have their whole effect on the caller.
_CALLERS = (
    "batch_size", "batch_wait", "concurrency", "failhard", "canary", "max_failures",
    "one_at_a_time_by", "invasive_targeting", "preload_targeting", "runner", "celery", "output",
    "state_output", "state_verbose", "cachedir", "job_history", "job_history_days", "processes",
    "job_history_mb", "show_secrets", "skip_missing",
)  # fmt: skip
#: Arguments that always name a file to read, whatever it is called and whoever has it.
_FILES = (
    "filename", "filepath", "config_file", "template_name", "template_hash", "textfsm_template",
    "ttp_template", "template_path", "raw_text_file", "initial_path", "merge_path",
    "candidate_path", "running_path",
)  # fmt: skip


def describe(ctx: Context, call: Call) -> dict[str, Any]:
    """The job as plain data. Raises UsageError for one that cannot travel."""
    config, name = ctx.config, call.function.name
    if ctx.given_devices is not None or config.folder is None:
        raise _refusal("devices that are given in code", "workers read their own config folder")
    if "." not in name or ctx.loader.find(name) != call.function:
        raise _refusal(f"the callable {name}", "put it in _modules, and give its name")
    if config.show_secrets:
        raise _refusal("--show-secrets", "workers do not give their secrets away")
    if call.function.trait("uses_callers_files"):
        raise _refusal(name, "it would use a worker's files, and not these; pass --runner local")
    _check_settings(ctx)
    try:
        encode([call.args, dict(call.kwargs)])
    except ValueError as error:
        raise _refusal(f"an argument with {error}", "give text, numbers, lists and maps") from None
    texts = list(_texts([call.args, dict(call.kwargs)]))
    named = _named_files(ctx, call, texts)
    prints = fingerprints.of_folder(ctx, named)  # this also learns the pillar files' secrets
    settings = {key: getattr(config, key) for key in TRAVELLING}
    if not config.names_timeout:  # or the worker would take the default for a time limit
        del settings["timeout"]
    return {
        "version": sproxy.__version__,
        "function": name,
        "args": call.args,
        "kwargs": dict(call.kwargs),
        "test": call.test,
        "terms": asdict(ctx.terms),
        "read_only": call.function.trait("read_only"),
        "settings": settings,
        "strict": config.host_key_policy == "strict",
        "confined": ctx.confine is not None,
        "named": named,
        "prints": prints,
        "files": computed_files.of_roots(ctx, call),
    }


def _named_files(ctx: Context, call: Call, texts: list[str]) -> list[str]:
    given = {**call.function.signature.bind(*call.args, **call.kwargs).arguments, **call.kwargs}
    named = set(_texts([given.get(key) for key in _FILES]))
    for text in set(texts):
        named.update(f"salt://{name}" for name in fingerprints.mentions(text))
        if text.startswith("salt://") or (
            {".", "/"} & set(text) and fingerprints.locate(ctx, text)
        ):
            named.add(text)
    return list(named)


def _refusal(what: str, why: str) -> UsageError:
    return UsageError(f"the celery runner cannot take {what}: {why}")


def _check_settings(ctx: Context) -> None:
    config = ctx.config
    if (config.processes or 0) > 1 and "processes" in config._given:
        raise _refusal("--processes", "each worker is one process, so start more workers")
    given = [key for key in KEYS if key in config._given and key not in TRAVELLING + _CALLERS]
    usual = load_config(config.folder, {"saltenv": config.saltenv, "pillarenv": config.pillarenv})
    for key in given:
        value = getattr(config, key)
        if key == "module_dirs":  # the command line lists the folder's own again
            value = tuple(dict.fromkeys(value))
        if value != getattr(usual, key) and (key, value) != ("host_key_policy", "strict"):
            what = "--ask-pass or other login settings" if key == "proxy" else f"`{key}`"
            raise _refusal(f"{what} for one job", "workers read that from their own config folder")


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, (dict, list, tuple)):
        for item in (*data, *data.values()) if isinstance(data, dict) else data:
            yield from _texts(item)
    elif isinstance(data, str) or (type(data) is int and data.bit_length() < 1000):
        yield str(data)


def accept(
    spec: dict[str, Any], client: Client, confine: Callable[[Context], object]
) -> tuple[Context, Call]:
    """Build the job on a worker. An error's text follows the worker's name."""
    if spec["version"] != sproxy.__version__:
        raise UsageError(
            f"it runs sproxy {sproxy.__version__}, and the caller {spec['version']}; "
            "install the same on both"
        )
    settings, own = dict(spec["settings"]), client.config
    if unknown := settings.keys() - set(TRAVELLING):
        raise UsageError(f"a job cannot set {', '.join(sorted(map(str, unknown)))} on a worker")
    settings |= {key: True for key in ("test", "no_connect") if getattr(own, key)}
    if spec["strict"]:
        settings["host_key_policy"] = "strict"
    ctx = client.context(**settings, show_secrets=False)
    ctx.jid, ctx.targets = str(spec["jid"]), tuple(spec["targets"])
    ctx.terms = Terms(**spec["terms"])
    if spec["confined"]:
        confine(ctx)
    if found := fingerprints.differences(
        spec["prints"], fingerprints.of_folder(ctx, spec["named"])
    ):
        raise UsageError(f"its config folder is not the caller's: {found}; bring them in step")
    if spec["files"] is not None:
        ctx.templates = computed_files.ComparedTemplates(ctx, spec["files"])
    function = ctx.loader.function(spec["function"])
    call = Call(function, tuple(spec["args"]), dict(spec["kwargs"]), bool(spec["test"]))
    if own.test and not (spec["read_only"] or call.test or spec["settings"].get("test")):
        raise UsageError("it has `test: true`, so it makes only dry runs; add --test")
    if spec["read_only"] and not function.trait("read_only"):
        raise UsageError(f"its {function.name} is not read-only, and the caller's is")
    return ctx, call
