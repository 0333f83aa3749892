"""Run commands on any platform that netmiko knows."""

from __future__ import annotations

from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import DeviceError, suggest
from sproxy.modules._envelope import given
from sproxy.modules._netmiko_changes import commit, send_config

__all__ = ["commit", "send_config"]


def _options(ctx: DeviceContext, options: dict[str, Any]) -> dict[str, Any]:
    for key in ("textfsm_template", "ttp_template"):
        if options.get(key):
            options[key] = str(ctx.templates.find(options[key]))
    if options.get("textfsm_template"):
        options["use_textfsm"] = True
    return given(**options)


def send_command(
    ctx: DeviceContext,
    command_string: str,
    *,
    expect_string: str | None = None,
    read_timeout: float | None = None,
    use_textfsm: bool | None = None,
    textfsm_template: str | None = None,
    use_ttp: bool | None = None,
    ttp_template: str | None = None,
    use_genie: bool | None = None,
    strip_prompt: bool | None = None,
    strip_command: bool | None = None,
    normalize: bool | None = None,
    cmd_verify: bool | None = None,
    auto_find_prompt: bool | None = None,
    delay_factor: float | None = None,
    max_loops: int | None = None,
) -> Any:
    """Run a command, and return its output. One that the device rejects is a failure.

    With use_textfsm, the value is always a list: empty for an empty table. Text that the
    template does not recognise is a failure, with the text under `raw`.

    The reply ends at the prompt, or at expect_string. Nothing polls, so delay_factor and
    max_loops are needless, as they are in netmiko 4.

        sproxy router1 netmiko.send_command 'show ip interface brief' use_textfsm=true
    """
    options = {
        "expect_string": expect_string,
        "read_timeout": read_timeout,
        "use_textfsm": use_textfsm,
        "textfsm_template": textfsm_template,
        "use_ttp": use_ttp,
        "ttp_template": ttp_template,
        "use_genie": use_genie,
        "strip_prompt": strip_prompt,
        "strip_command": strip_command,
        "normalize": normalize,
        "cmd_verify": cmd_verify,
        "auto_find_prompt": auto_find_prompt,
    }
    return ctx.netmiko.send_command(command_string, **_options(ctx, options))


def send_command_timing(ctx: DeviceContext, command_string: str, **kwargs: Any) -> Any:
    """Run a command, and return what arrives until the device has been silent for a while.

    It is for commands that ask a question. Keywords, such as last_read, go to netmiko. The reply
    to a `show` or `display` ends only at the prompt or at a question.
    """
    kwargs.pop("test", None)
    return ctx.netmiko.send_command_timing(command_string, **_options(ctx, kwargs))


def call(ctx: DeviceContext, method: str, *args: Any, **kwargs: Any) -> Any:
    """Call any public method of the netmiko connection.

    sproxy router1 netmiko.call find_prompt
    """
    kwargs.pop("test", None)
    session = ctx.netmiko
    known = [name for name in dir(session.__class__) if not name.startswith("_")]
    if method not in known or not callable(getattr(session, method)):
        raise DeviceError(f"netmiko has no method {method!r}{suggest(method, known)}")
    return getattr(session, method)(*args, **kwargs)
