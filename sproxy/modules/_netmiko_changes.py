"""The functions of `netmiko` that change config."""

from __future__ import annotations

from typing import Any

from sproxy.changes.backends import cli_backend
from sproxy.changes.options import ChangeOptions
from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, Refused, UsageError
from sproxy.states.envelope import change_envelope


def send_config(
    ctx: DeviceContext,
    config_file: str | None = None,
    config_commands: str | list[str] | None = None,
    template_engine: str | None = "jinja",
    commit: bool = False,
    context: dict[str, Any] | None = None,
    defaults: dict[str, Any] | None = None,
    saltenv: str = "base",
    *,
    test: bool = False,
    save: bool = False,
    verify: str | None = None,
    revert_in: str | None = None,
    answers: dict[str, Any] | None = None,
) -> Any:
    """Type config lines, from a template or a list. After a change, give the session's text.

    It has the safeguards of net.load_config, and gives that function's envelope for a dry run, a
    failure or a timer. A platform that commits needs commit=true. Nothing is saved unless asked.

        sproxy router1 netmiko.send_config config_commands='[ntp server 192.0.2.1]'
    """
    from sproxy.changes import engine, sources
    from sproxy.changes.backends.cli import Unreadable
    from sproxy.changes.vetting import vet

    if (config_file is None) == (config_commands is None):
        raise UsageError("give either config_file or config_commands")
    if config_commands is not None:
        config_commands = "\n".join(sources.listed(config_commands, "config_commands"))
    text = sources.render(
        ctx, config_file, config_commands, context, defaults, template_engine, saltenv
    )
    backend = cli_backend(ctx)
    if not ctx.platform.changes.needs_config and not (ctx.test or verify or revert_in):
        try:
            backend.read()
        except Unreadable as exc:
            if backend.commits and not commit:
                raise DeviceError("on this platform nothing would last; add commit=true") from None
            if answers:
                raise DeviceError(f"answers is refused, as sproxy {exc}") from None
            ctx.notice(f"{ctx.name}: there is no diff and no undo: {exc}")
            return _send_blind(ctx, vet(ctx, text), commit and backend.commits, save)
    commit = commit or not backend.commits
    options = ChangeOptions(
        test=test, commit=commit, save=save, revert_in=revert_in, verify=verify, answers=answers
    )
    done = change_envelope(ctx, engine.apply(ctx, [text], options, backend))
    if ctx.test or not (done["result"] and commit) or "commit_id" in done:
        return done
    return ctx.secrets.mask("\n".join(backend.console.transcript)) if done["diff"] else ""


def _send_blind(ctx: DeviceContext, text: str, commit: bool, save: bool) -> str:
    """For a platform whose config cannot be read: stop at a rejection, and say what is left."""
    from sproxy.platforms.verdict import rejection

    session, output, judge = ctx.netmiko, "", cli_backend(ctx).judge
    lines = [line for line in text.splitlines() if line.strip()]
    for at, line in enumerate(lines):
        try:
            reply = session.send_config_set([line], exit_config_mode=False)
            said = reply.partition(line)[2].strip().rpartition("\n")[0]
            cause = rejection(line, said, ctx.platform)
        except Refused as exc:
            cause = str(exc)
        if cause:
            left = "\n".join(lines[:at]) or "none"
            raise DeviceError(
                f"line {at + 1} ({line!r}) failed: {cause}. Lines not undone:\n{left}"
            )
        output += reply
    output += judge("commit", session.commit()) if commit else ""
    output += session.exit_config_mode()
    return ctx.secrets.mask(output + (judge("save", session.save_config()) if save else ""))


def commit(ctx: DeviceContext) -> Any:
    """Commit what this job has sent with netmiko.send_config, on a platform that commits."""
    from sproxy.changes import engine

    backend = cli_backend(ctx)
    if not backend.commits:
        raise DeviceError("this platform has no commit: each line takes effect as it is sent")
    if engine.staged(ctx):
        return change_envelope(ctx, engine.apply(ctx, [], ChangeOptions(save=False), backend))
    if not ctx.netmiko.check_config_mode():
        raise DeviceError("this job has sent nothing to commit; use send_config with commit=true")
    return backend.judge("commit", ctx.netmiko.commit())
