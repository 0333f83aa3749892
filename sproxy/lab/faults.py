"""The ways in which a lab device can be told to misbehave."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, fields, replace
from typing import Any

from sproxy.core.errors import UsageError, suggest_or_list

MAX_REPLY_MB = 500


@dataclass(frozen=True)
class Faults:
    """One device's switches, all off by default. docs/reference/lab.md describes each."""

    # Reaching the device
    refuse: bool = False
    silent: bool = False
    sha1_only: bool = False
    weakest_only: bool = False
    host_key: int = 0
    single_channel: bool = False
    # Logging in
    wrong_password: bool = False
    keyboard_interactive: bool = False
    public_key: bool = False
    enable: bool = False
    low_privilege: bool = False
    hang: bool = False
    # Replies
    slow: float = 0
    hang_mid_reply: bool = False
    drop_mid_reply: bool = False
    drip: float = 0
    reject_show: bool = False
    big_reply: float = 0
    split: int | None = None
    fake_prompts: bool = False
    long_hostname: bool = False
    pager: bool = False
    escapes: bool = False
    logs: bool = False
    latin1: bool = False
    # Changes
    no_scp: bool = False
    no_archive: bool = False
    reject_config: str | None = None
    hang_on_config: str | None = None
    drop_on_config: str | None = None
    reject_commit: bool = False
    hang_on_commit: bool = False
    drop_on_commit: bool = False
    # Files and restarts
    corrupt_copy: bool = False
    drop_on_copy: bool = False
    hang_on_copy: bool = False
    slow_copy: float = 0
    boot_time: float = 0
    no_restart: bool = False

    def changed(self, **values: Any) -> Faults:
        """Return a copy with these switches set, refusing unknown names and bad values."""
        return replace(self, **{name: _checked(name, value) for name, value in values.items()})


def fault_names() -> list[str]:
    return [field.name for field in fields(Faults)]


def _kind(name: str) -> str:
    for field in fields(Faults):
        if field.name == name:
            return str(field.type).split()[0]
    hint = suggest_or_list(name, fault_names())
    raise UsageError(f"the lab has no fault {name!r}{hint}")


def _checked(name: str, value: Any) -> Any:
    kind = _kind(name)
    if value is None or value is False:
        return getattr(Faults(), name)
    if kind == "bool":
        if value is not True:
            raise UsageError(f"the fault {name} is on or off, and takes no value such as {value!r}")
        return True
    if kind == "str":
        try:
            return re.compile("." if value is True else value).pattern
        except (re.error, TypeError) as error:
            raise UsageError(f"the fault {name} needs a regular expression: {error}") from None
    try:
        number = int(value) if kind == "int" else float(value)
    except (TypeError, ValueError, OverflowError):
        number = -1
    if not 0 <= number < math.inf:
        what = "a whole number" if kind == "int" else "a number"
        raise UsageError(f"the fault {name} needs {what}, 0 or more, not {value!r}")
    if name == "big_reply" and number > MAX_REPLY_MB:
        raise UsageError(f"the fault big_reply is limited to {MAX_REPLY_MB} MB")
    return number
