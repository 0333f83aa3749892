"""The functions of `net` that copy a file, restart a device and restore a backup."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sproxy.changes.options import ChangeOptions
from sproxy.context import DeviceContext
from sproxy.core.effect import Effect
from sproxy.core.errors import DeviceError, UsageError
from sproxy.modules._envelope import Envelope
from sproxy.plugins.function import trait
from sproxy.states.envelope import change_envelope, plain_envelope

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

_LONGEST_WAIT = 24 * 3600


@trait("notes_effects")
def file_copy(
    ctx: DeviceContext, filename: str, destination: str = "", overwrite: bool = False
) -> Envelope:
    """Copy a file to the device by SCP, and verify its checksum. One that is there is skipped.

    destination is a name, a folder or a whole path on the device. Another file of that name is
    kept, unless overwrite=true.

        sproxy 'router*' net.file_copy images/ios-17.9.bin
    """
    from sproxy.changes.maintenance.file_copy import FileCopy

    copy = FileCopy(ctx, ctx.templates.find(filename), destination, overwrite)
    result = copy.run()
    facts = {"path": copy.path, "md5": copy.source.md5}
    return plain_envelope(ctx, result, changed=copy.is_needed and result.ok, **facts)


def _reload_terms(wait: object = "15m", save: object = False, discard: object = False) -> int:
    """The seconds of the wait."""
    from sproxy.changes.options import seconds

    if save and discard:
        raise UsageError("give either save=true or discard=true")
    try:
        total = seconds(wait)
    except DeviceError:
        total = 0
    if not 0 < total <= _LONGEST_WAIT:
        raise UsageError(f"wait must be a time such as 15m or 90s, up to 24h, not {wait!r}")
    return total


def _vet_reload(arguments: Mapping[str, Any], devices: Sequence[str]) -> None:
    _reload_terms(**{key: value for key, value in arguments.items() if key != "verify"})


@trait("notes_effects")
@trait("vet_job", _vet_reload)
def reload(
    ctx: DeviceContext,
    *,
    wait: str = "15m",
    verify: str | None = None,
    save: bool = False,
    discard: bool = False,
) -> Envelope:
    """Restart the device, and wait until it is back and passes the check `verify`.

    Unsaved work stops it, unless save=true saves that first or discard=true gives it up.

        sproxy 'router*' net.reload wait=15m verify=check.all --canary 1
    """
    from sproxy.changes.maintenance.reload import Restart
    from sproxy.jobs.checking import check_call

    check = None if verify is None else check_call(ctx, verify)
    result = Restart(ctx, _reload_terms(wait, save, discard), check).run(save, discard)
    return plain_envelope(ctx, result, changed=result.ok or result.effect is Effect.CHANGED)


@trait("notes_effects")
@trait("uses_callers_files")
def restore(
    ctx: DeviceContext,
    directory: str,
    test: bool = False,
    *,
    revert_in: str | None = None,
    verify: str | None = None,
    save: bool | None = None,
) -> Envelope:
    """Replace the config with DIRECTORY/NAME.cfg, as net.backup wrote it, and save.

    It is a change like any other: test=true shows the diff, and net.rollback takes it back.

        sproxy router1 net.restore backups test=true
    """
    from sproxy.changes.maintenance.restore_backup import restore_backup
    from sproxy.checks.backup import read_backup

    options = ChangeOptions(test=test, save=save, revert_in=revert_in, verify=verify)
    return change_envelope(ctx, restore_backup(ctx, read_backup(ctx, directory), options))
