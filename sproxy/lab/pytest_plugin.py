"""The `sproxy_lab` fixture. pytest imports this file on every run, so it imports nothing else."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterator, Mapping

    from sproxy.jobs.client import Client


@pytest.fixture
def sproxy_lab() -> Iterator[Callable[..., Client]]:
    """Make a `sproxy.Client` whose devices are simulated: `client = sproxy_lab("network")`.

    It takes Client's arguments. With no folder and no devices, it has the lab's usual five.
    Each call starts fresh devices, which stop when the test ends.
    """
    with ExitStack() as stack:

        def start(
            config_dir: str | os.PathLike[str] | None = None,
            *,
            devices: Mapping[str, Any] | None = None,
            **settings: Any,
        ) -> Client:
            from sproxy.jobs.client import Client
            from sproxy.lab import standins
            from sproxy.lab.process import lab_folder

            folder = None
            if config_dir is None and devices is None:
                folder = stack.enter_context(lab_folder())
            client = Client(config_dir or folder, devices=devices, **settings)
            config = standins.sealed(client.config, stack)
            if folder and not settings.keys() & {"roster", "roster_file"}:
                client.config = standins.demo(config, folder)
            else:
                surveyed = standins.survey(config, devices)
                client.config = stack.enter_context(standins.standing_in(surveyed))
            return stack.enter_context(client)

        yield start
