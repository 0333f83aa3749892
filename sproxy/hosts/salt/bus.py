"""Publishes events on the bus of the Salt master on this machine."""

from __future__ import annotations

import importlib
import logging
import os
import socket
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import UsageError

if TYPE_CHECKING:
    from sproxy.jobs.events import Publish

log = logging.getLogger("sproxy")
_CONNECT_TIMEOUT = 5


def master_options(folder: Path | None) -> Mapping[str, Any]:
    """Outside Salt: the master's config, from sproxy's config folder or else from Salt's."""
    try:
        with warnings.catch_warnings():
            config = importlib.import_module("salt.config")
            usual = importlib.import_module("salt.syspaths").CONFIG_DIR
    except ImportError as exc:
        raise UsageError(
            f"--events needs Salt, which cannot be imported ({exc}); install sproxy beside Salt, "
            "or use --out jsonl for a record of each device"
        ) from None
    if folder is None or not any((folder / name).exists() for name in ("master", "master.d")):
        folder = Path(os.environ.get("SALT_CONFIG_DIR") or usual)
    try:
        options: Mapping[str, Any] = config.master_config(str(folder / "master"))
    except (Exception, SystemExit) as exc:
        raise UsageError(f"--events: Salt cannot read {folder / 'master'}: {exc}") from None
    return options


@contextmanager
def open_bus(options: Mapping[str, Any]) -> Iterator[Publish]:
    """Connect, or raise UsageError. Losing the bus later is a warning, and stops no job."""
    _probe(options)
    events = importlib.import_module("salt.utils.event")
    lost: list[str] = []

    def publish(tag: str, data: dict[str, Any]) -> None:
        if lost:
            return
        try:
            # A master that has stopped would make Salt wait and retry for ever.
            _probe(options)
            if not bus.fire_event(data, tag, timeout=_CONNECT_TIMEOUT * 1000):
                raise OSError("the master did not take it")
        except Exception as exc:
            lost.append(tag)
            log.warning("no events are published from %s on: %s", tag, exc)

    with events.get_master_event(options, options["sock_dir"], listen=False) as bus:
        yield publish


def _probe(options: Mapping[str, Any]) -> None:
    """Salt drops events in silence when no master runs, so see for ourselves."""
    address: str | tuple[str, int] = os.path.join(options["sock_dir"], "master_event_pull.ipc")
    family = socket.AF_UNIX
    if options.get("ipc_mode") == "tcp":
        family, address = socket.AF_INET, ("127.0.0.1", int(options["tcp_master_pull_port"]))
    with socket.socket(family) as probe:
        probe.settimeout(_CONNECT_TIMEOUT)
        try:
            probe.connect(address)
        except OSError as exc:
            raise UsageError(
                f"no Salt master takes events at {address}: {exc.strerror or exc}; "
                "start salt-master, and run as its user"
            ) from None
