"""Structured replies, where an empty table and text that no template reads are told apart."""

from __future__ import annotations

import functools
import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sproxy.core.errors import DeviceError
from sproxy.platforms.definition import Platform

_INDEXING = threading.Lock()  # or each device in flight would compile the index


class Unparsed(DeviceError):
    """A reply could not be read. The raw text goes with the failure."""

    def __init__(self, message: str, raw: str) -> None:
        super().__init__(message)
        self.value = {"result": False, "status": "failed", "comment": message, "raw": raw}


def structure(
    platform: Platform, device_type: str, command: str, reply: str, options: Mapping[str, Any]
) -> Any:
    """Parse with the parser that netmiko's keywords choose. The result is never a string."""
    device_type = device_type or platform.name
    if options.get("use_textfsm"):
        names = [re.sub("_(telnet|ssh|serial)$", "", device_type), *platform.names.templates]
        return _table(names, command, reply, options.get("textfsm_template"))
    from netmiko.utilities import structured_data_converter

    parsed = structured_data_converter(
        raw_data=reply, command=command, platform=device_type, **options
    )
    if isinstance(parsed, str):
        raise Unparsed(f"the parser made nothing of the reply to {command!r}", reply)
    return parsed


def _table(
    names: list[str], command: str, reply: str, template: str | None
) -> list[dict[str, Any]]:
    import textfsm
    from textfsm import clitable

    paths = [Path(template).expanduser()] if template else _templates(names, command)
    if not paths:
        raise Unparsed(
            f"no TextFSM template reads {command!r} on {names[0]}; "
            "pass textfsm_template, or leave out use_textfsm",
            reply,
        )
    try:
        table = clitable.CliTable(template_dir=str(paths[0].parent))
        table.ParseCmd(reply, templates=":".join(path.name for path in paths))
        rows = [dict(zip(map(str.lower, table.header), row, strict=True)) for row in table]
        if rows or not reply.strip():
            return rows
        with paths[0].open() as file:
            states = textfsm.TextFSM(file).states.values()
    except (OSError, textfsm.Error, clitable.Error) as exc:
        raise Unparsed(
            f"{paths[0].name} cannot read the reply to {command!r}: {exc}", reply
        ) from None
    # No rows: that is an empty table only if the template recognises the text, as a header.
    rules = [rule for rules in states for rule in rules if rule.line_op != "Error"]
    specific = [re.compile(rule.regex) for rule in rules if not re.match(rule.regex, "\1 \1")]
    lines = [line for line in reply.splitlines() if re.search(r"\w", line)]
    if any(rule.match(line) for line in lines for rule in specific if not rule.match("")):
        return []
    raise Unparsed(f"{paths[0].name} does not recognise the reply to {command!r}", reply)


def _templates(names: list[str], command: str) -> list[Path]:
    from netmiko.utilities import get_template_dir

    folder = get_template_dir()
    with _INDEXING:
        index = _index(folder, Path(folder, "index").stat().st_mtime_ns)
    for name in names:
        if row := index.GetRowMatch({"Platform": name, "Command": command}):
            return [Path(folder, file) for file in index.index[row]["Template"].split(":")]
    return []


@functools.lru_cache(maxsize=4)
def _index(folder: str, edited: int) -> Any:
    """A resident process must see an edit, and TextFSM's own cache never would."""
    from textfsm import clitable

    table = clitable.CliTable(template_dir=folder)
    table.INDEX = {}
    table.ReadIndex("index")
    return table.index
