"""What sproxy says about itself: help and versions."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import sproxy
from sproxy.cli.options import GROUPS, Option
from sproxy.core.errors import SproxyError

if TYPE_CHECKING:
    from sproxy.context import Context

USAGE = "sproxy [options] TARGET FUNCTION [arg ...] [key=value ...]"
INTRODUCTION = f"""\
Run a function on network devices.

Examples:
  sproxy --lab 'router*' net.arp            try it on simulated devices
  sproxy 'edge*' net.cli 'show version'     run a command
  sproxy -G role:core net.lldp              target by grain
  sproxy '*' net.interfaces --where 'not is_up' --columns device,interface
  sproxy '*' net.facts --out json -b 10%    a tenth of the devices at a time
  sproxy -C 'edge* and not G@site:lon' --preview-target
  sproxy -d net.arp                         describe a function
  sproxyctl init network                    write a starter config folder

Usage: {USAGE}
Options may stand anywhere. Words after -- are never options.
"""
_CLOSING = """\
Exit codes: 0 every device is ok, 1 at least one is not, 2 nothing was run,
3 --fail-on-change found a change, 130 interrupted.
salt-sproxy's other options are accepted where they are needless, as --sync-all
is, and otherwise refused with the reason.
"""
_LIBRARIES = ("asyncssh", "cryptography", "jinja2", "napalm", "netmiko", "nornir", "ntc-templates",
              "paramiko", "pyyaml", "rich", "salt", "textfsm")  # fmt: skip
_COLUMN = 28


def help_text() -> str:
    groups = [f"{title}:\n{''.join(map(_describe, options))}" for title, options in GROUPS]
    return "\n".join([INTRODUCTION, *groups, _CLOSING])


def _describe(option: Option) -> str:
    import textwrap

    from sproxy.output import OUTPUTTERS

    first_long = next(i for i, flag in enumerate(option.flags) if flag.startswith("--"))
    label = f"  {', '.join(option.flags[: first_long + 1])} {option.metavar}"
    text = option.help.format(outputters=", ".join(OUTPUTTERS))
    indents = {"initial_indent": f"{label} ".ljust(_COLUMN), "subsequent_indent": " " * _COLUMN}
    return textwrap.fill(text, 80, **indents) + "\n"  # type: ignore[arg-type]


def described(ctx: Context, name: str) -> dict[str, str]:
    """The documentation of the functions and the states that a name or a glob selects."""
    docs: dict[str, str] = {}
    errors = []
    for kind, mark in ("modules", ""), ("states", " (state)"):
        try:
            found = ctx.loader.matching(name, kind)
        except SproxyError as error:
            errors.append(error)
        else:
            docs |= {key + mark: function.doc for key, function in found.items()}
    if errors and not docs:
        is_state = name.partition(".")[0] in set(ctx.loader.names("states")).difference(
            ctx.loader.names("modules")
        )
        raise errors[-1] if is_state else errors[0]
    return docs


def version() -> str:
    return f"sproxy {sproxy.__version__}\n"


def installation_path() -> str:
    return f"{Path(sproxy.__file__).parent}\n"


def versions() -> dict[str, str]:
    """Read from the packages' metadata, so that a broken library cannot stop the report."""
    import platform
    from importlib import metadata

    found = {"sproxy": sproxy.__version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            found[name] = "not installed"
    return {**found, "system": platform.platform()}


#: The actions that need no config, and so none of the imports behind it.
TEXTS = (("help", help_text), ("version", version), ("installation_path", installation_path))
