"""What changes on IOS XR need from the insides of pyIOSXR, the client of the XML agent."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NoReturn


def in_config_mode(device: Any, text: str) -> str:
    """Run lines in config mode, and give the reply, which the public methods drop or cut."""
    return str(device._execute_config_show(text))


@contextlib.contextmanager
def no_second_commit(device: Any, error: Exception) -> Iterator[None]:
    """Raise `error` where, after somebody's commit, it would retry with the whole config."""

    def refuse(**_: object) -> NoReturn:
        raise error

    device.get_candidate_config = refuse
    try:
        yield
    finally:
        del device.get_candidate_config
