"""The functions of `net` that load, commit and take back config. The engine loads on first use."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sproxy.changes.options import ChangeOptions, owned_of
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, SproxyError, UsageError
from sproxy.modules._envelope import Envelope, enveloped
from sproxy.plugins.function import trait
from sproxy.states.envelope import change_envelope, settled_envelope

_NOTHING_LOADED = (
    "nothing is loaded: a candidate lasts only as long as the job that loaded it with commit=False"
)


def load(
    ctx: DeviceContext,
    source: Callable[[], str],
    options: ChangeOptions,
    debug: bool = False,
    owns: object = None,
    allow_empty: bool = False,
) -> Envelope:
    """Apply the text that `source` gives. If it cannot give one, nothing is sent."""
    from sproxy.changes import engine

    try:
        owned = owned_of(ctx, owns, allow_empty)
        text = source()
    except SproxyError as exc:
        return not_loaded(ctx, exc)
    result = engine.apply(ctx, [text], options, owned=[owned])
    return change_envelope(ctx, result, text if debug else "")


def not_loaded(ctx: DeviceContext, error: SproxyError) -> Envelope:
    """The result of a load that has no text to send."""
    if ctx.can_connect:  # or net.commit would commit a part of the whole
        ctx.link.staged = []
    if getattr(error, "status", "failed") != "failed":
        raise error
    return {"result": False, "out": None, "comment": str(error), "outcome": "unchanged"}


def load_snippet(
    ctx: DeviceContext,
    kind: str,
    test: bool,
    commit: bool,
    answers: dict[str, Any] | None,
    **asked: Any,
) -> Envelope:
    from sproxy.platforms import snippets

    def source() -> str:
        if not any(asked.values()):
            raise UsageError("nothing was given to set or remove")
        return str(getattr(snippets, kind)(ctx, **asked))

    return load(ctx, source, ChangeOptions(test=test, commit=commit, answers=answers))


def _has_text(arguments: Mapping[str, Any], devices: Sequence[str]) -> None:
    """Refuse a job whose text was lost on its way. A module's own text may well be empty."""
    text = arguments.get("text")
    if isinstance(text, str) and not text.strip() and not arguments.get("owns"):
        raise UsageError("text is empty; check whatever should have given it")


@trait("vet_job", _has_text)
@trait("notes_effects")
def load_config(
    ctx: DeviceContext,
    filename: str | None = None,
    text: str | None = None,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = False,
    commit_in: str | None = None,
    commit_at: str | None = None,
    revert_in: str | None = None,
    revert_at: str | None = None,
    *,
    saltenv: str = "base",
    owns: str | list[str] | None = None,
    allow_empty: bool = False,
    verify: str | None = None,
    save: bool | None = None,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Merge config from a file or text, or replace the whole config with it, and save.

    With owns, the lines that start with those words end exactly as the text says: strays go.
    With test=true it only shows the diff. A rejected line stops it, and what was applied is
    undone. With revert_in, the device takes the change back unless net.confirm_commit follows.
    With verify, a function must succeed on a new login, or the change is taken back.
    A question from the device is declined, unless answers has a pattern for it, with a reply.

        sproxy router1 net.load_config text='ntp server 192.0.2.1' verify=net.facts
    """
    from sproxy.changes import sources

    def source() -> str:
        if filename is not None and text is None:
            return ctx.templates.text(sources.find(ctx, filename, saltenv))
        if text is None or filename is not None:
            raise UsageError("give either filename or text")
        return text

    options = ChangeOptions(
        test,
        commit,
        replace,
        save,
        revert_in,
        verify,
        commit_in,
        commit_at,
        revert_at,
        answers=answers,
    )
    return load(ctx, source, options, debug, owns, allow_empty)


@trait("notes_effects")
def load_template(
    ctx: DeviceContext,
    template_name: str | list[str] | None = None,
    template_source: str | None = None,
    context: dict[str, Any] | None = None,
    defaults: dict[str, Any] | None = None,
    template_engine: str = "jinja",
    saltenv: str = "base",
    template_hash: str | list[str] | None = None,
    template_hash_name: str | None = None,
    skip_verify: bool = False,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = False,
    commit_in: str | None = None,
    commit_at: str | None = None,
    revert_in: str | None = None,
    revert_at: str | None = None,
    *,
    owns: str | list[str] | None = None,
    allow_empty: bool = False,
    verify: str | None = None,
    save: bool | None = None,
    answers: dict[str, Any] | None = None,
    **template_vars: Any,
) -> Envelope:
    """Render a Jinja template for the device, and load it as net.load_config does.

    The template is a salt:// file, a path or template_source. It sees grains, pillar, salt, and
    the variables in defaults, context and any other keywords. An undefined one sends nothing.

        sproxy 'router*' net.load_template salt://ntp.j2 server=192.0.2.1 test=true
    """
    from sproxy.changes import sources

    where = (template_name, template_source, context, defaults, template_engine, saltenv)
    digest = (template_hash, template_hash_name, skip_verify)
    options = ChangeOptions(
        test,
        commit,
        replace,
        save,
        revert_in,
        verify,
        commit_in,
        commit_at,
        revert_at,
        answers=answers,
    )

    def source() -> str:
        return sources.render(ctx, *where, *digest, **template_vars)

    return load(ctx, source, options, debug, owns, allow_empty)


def _in_driver(ctx: DeviceContext) -> bool:
    """Whether a module has loaded a candidate through `ctx.napalm` itself."""
    return ctx.settings.proxytype == "napalm" and bool(ctx.napalm.sproxy_loaded)


@enveloped
def compare_config(ctx: DeviceContext) -> Any:
    """Give the diff of what this job has loaded with commit=False. It is empty in a new job."""
    from sproxy.changes import engine

    if not (held := engine.staged(ctx)):
        return ctx.secrets.mask(ctx.napalm.compare_config()) if _in_driver(ctx) else ""
    preview = change_envelope(ctx, engine.apply(ctx, [], ChangeOptions(test=True)))
    ctx.link.staged = held
    if not preview["result"]:
        raise DeviceError(preview["comment"])
    return preview["diff"]


@trait("changes")
def commit(
    ctx: DeviceContext,
    *,
    revert_in: str | None = None,
    verify: str | None = None,
    save: bool | None = None,
    answers: dict[str, Any] | None = None,
) -> Envelope:
    """Commit what this job has loaded with commit=False. In a new job there is nothing to."""
    from sproxy.changes import engine

    if engine.staged(ctx):
        options = ChangeOptions(revert_in=revert_in, verify=verify, save=save, answers=answers)
        return {"out": None, **change_envelope(ctx, engine.apply(ctx, [], options))}
    if not _in_driver(ctx):
        return {"out": None, "result": False, "comment": _NOTHING_LOADED}
    if revert_in or verify or save is not None:
        raise DeviceError("revert_in, verify and save need config that net.load_config loaded")
    return enveloped(lambda ctx: ctx.napalm.commit_config())(ctx)


@enveloped
def discard_config(ctx: DeviceContext) -> None:
    """Drop what this job has loaded with commit=False. The end of a job does so anyway."""
    ctx.link.staged = []
    if _in_driver(ctx):
        ctx.napalm.discard_config()


@trait("notes_effects")
def rollback(ctx: DeviceContext, jid: str | None = None, *, save: bool | None = None) -> Envelope:
    """Take back the latest job that changed any of the targets, or else the job `jid`.

    Targets that it did not change are left alone, and later work is kept. With test=true, it only
    shows the diff.
    """
    from sproxy.changes.rollback import rollback

    return settled_envelope(ctx, rollback(ctx, jid, save))


@trait("notes_effects")
def confirm_commit(ctx: DeviceContext, jid: str | None = None) -> Envelope:
    """Keep a change that was made with revert_in. `jid` is its commit_id, and is optional."""
    from sproxy.changes import settle

    return settled_envelope(ctx, settle.confirm(ctx, jid))


@trait("notes_effects")
def cancel_commit(ctx: DeviceContext, jid: str | None = None) -> Envelope:
    """Revert a change made with revert_in, or drop a scheduled one. `jid` is its commit_id."""
    from sproxy.changes import settle

    return settled_envelope(ctx, settle.cancel(ctx, jid))
