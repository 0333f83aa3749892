"""`sproxyctl jobs rollback` and `sproxyctl jobs accept`."""

from __future__ import annotations

import argparse
import contextlib

from msgspec import structs

from sproxy.changes.journal.entry import Entry, State
from sproxy.changes.journal.store import Store
from sproxy.cli import main
from sproxy.cli.streams import Messages
from sproxy.config.keys import Config
from sproxy.core import exit_codes
from sproxy.core.errors import UsageError, first_few

_FLAGS = ("test", "ask_pass")


def rollback(args: argparse.Namespace, config: Config) -> int:
    """It is `net.rollback JID` on the job's devices, so it is a job like any other."""
    with contextlib.closing(Store(config.cachedir)) as store:
        entries = _entries(store, config, args.jid)
    jid, devices = entries[0].jid, dict.fromkeys(entry.device for entry in entries)
    words = ["--list", ",".join(devices), "net.rollback", f"jid={jid}"]
    if args.save is not None:
        words.append(f"save={args.save}")
    if folder := args.config_dir or entries[0].folder:
        words.append(f"--config-dir={folder}")
    for option in ("out", "timeout", "runner", "user"):
        if (value := getattr(args, option)) is not None:
            words.append(f"--{option}={value}")
    words += [f"--{flag.replace('_', '-')}" for flag in _FLAGS if getattr(args, flag)]
    return main.run(words)


def accept(args: argparse.Namespace, config: Config) -> int:
    messages = Messages()
    with contextlib.closing(Store(config.cachedir)) as store:
        entries = _entries(store, config, args.jid)
        jid, accepted, busy = entries[0].jid, [], []
        for entry in (entry for entry in entries if entry.is_unfinished):
            if not store.try_lock(entry.device, entry.address, "accept"):
                busy.append(entry.device)
                continue
            try:
                # It may have been finished while the others were being accepted.
                for current in store.entries(entry.device, entry.address):
                    if current.id == entry.id and current.is_unfinished:
                        store.put(structs.replace(current, state=State.APPLIED))
                        accepted.append(entry.device)
            finally:
                store.unlock(entry.device, "accept")
    if accepted:
        names = first_few(list(dict.fromkeys(accepted)))
        messages.say(f"sproxyctl: what job {jid} left on {names} stays, and is not saved")
    elif not busy:
        messages.say(f"sproxyctl: job {jid} has nothing unfinished")
    if busy:
        messages.say(f"sproxyctl: a job is changing {first_few(busy)}; try again when it has ended")
    return exit_codes.NOT_OK if busy else exit_codes.OK


def _entries(store: Store, config: Config, jid: str) -> list[Entry]:
    if jid == "last":
        latest = store.latest(None, str(config.folder or ""))
        if latest is None:
            raise UsageError(f"no job of this config folder has a change in {store.path}")
        jid = latest.jid
    if entries := store.of_job(jid):
        return entries
    raise UsageError(
        f"{store.path} has no change of job {jid}: it changed nothing, its changes were undone "
        "at once, or it ran with another cachedir"
    )
