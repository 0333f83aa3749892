"""`--report FORMAT:PATH`: files that are written beside the normal output."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from sproxy.cli.options import STANDARD_OUTPUT
from sproxy.cli.streams import Messages
from sproxy.core.errors import UsageError
from sproxy.core.results import Result, Status
from sproxy.jobs.observer import Observer
from sproxy.jobs.redaction import masked
from sproxy.output import OUTPUTTERS, Outputter, Style, outputter


class ReportFiles(Observer):
    """Making one checks every format and path, so that no job runs for a report that is lost."""

    def __init__(self, wanted: Sequence[str], out_file: str | None = None) -> None:
        self._files: dict[Path, type[Outputter]] = {}
        self._results: dict[str, Result] = {}
        for text in wanted:
            name, _, where = text.partition(":")
            if not (name and where):
                raise UsageError(f"--report takes FORMAT:PATH, such as junit:out.xml, not {text!r}")
            kind = outputter(name)
            if where in STANDARD_OUTPUT:
                raise UsageError(f"--report writes a file; for standard output, use --out {name}")
            path = _checked(where)
            if path in self._files or (out_file and str(path) == os.path.realpath(out_file)):
                raise UsageError(f"{where} is named twice; give each report a file of its own")
            self._files[path] = kind

    def vet(self, function: str) -> None:
        for kind in self._files.values():
            kind.vet(function)

    def on_result(self, result: Result) -> None:
        self._results[result.device] = masked(result)

    def write(self, style: Style, devices: Sequence[str], messages: Messages) -> bool:
        """Return whether every file was written."""
        style = replace(style, color=False, ascii_only=False, width=0)
        complete = True
        for path, kind in self._files.items():
            formatter = kind(style)
            names = sorted(devices) if kind.sorts else devices
            parts = [formatter.add(self._results[name]) for name in names if name in self._results]
            try:
                _replace(path, "".join([*parts, formatter.end()]).encode(errors="backslashreplace"))
            except OSError as error:
                messages.say(f"sproxy: cannot write to {path}: {error.strerror}")
                complete = False
        return complete


def report_failure(wanted: Iterable[str], cause: str) -> None:
    """Make each report say that the run has no results, so that an earlier run's does not stay."""
    for text in wanted:
        name, _, where = text.partition(":")
        if not where or where in STANDARD_OUTPUT or _is_special(os.path.expanduser(where)):
            continue
        with contextlib.suppress(UsageError, OSError):  # the run's own error matters more
            path, content = _checked(where), f"{cause}\n"
            if name in OUTPUTTERS:
                formatter = outputter(name)(Style(function="sproxy"))
                failure = Result("sproxy", Status.FAILED, error=cause)
                content = formatter.add(failure) + formatter.end()
            elif not path.exists():
                continue
            _replace(path, content.encode(errors="backslashreplace"))


def _checked(where: str) -> Path:
    given = os.path.expanduser(where)
    try:
        if os.path.isdir(given) or given.endswith(os.sep):
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        if os.path.exists(given) and not os.access(given, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if _is_special(given):
            return Path(given)
        path = Path(os.path.realpath(given))
        if not path.exists():
            with contextlib.suppress(FileExistsError):
                path.parent.mkdir(parents=True)
            draft = _draft(path)
            draft.touch()
            draft.unlink()
    except OSError as error:
        raise UsageError(f"--report: cannot write to {where}: {error.strerror}") from None
    return path


def _is_special(path: str | Path) -> bool:
    """A pipe or a device must be written to, and never replaced."""
    descriptor = str(path).startswith(("/dev/fd/", "/dev/stderr", "/proc/self/fd/"))
    return descriptor or (os.path.exists(path) and not os.path.isfile(path))


def _draft(path: Path) -> Path:
    return path.with_name(f".sproxy-{os.urandom(8).hex()}.tmp")


def _replace(path: Path, data: bytes) -> None:
    """A reader sees the old report or the whole new one."""
    if _is_special(path):
        with open(path, "ab") as file:
            file.write(data)
        return
    draft = _draft(path)
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            file.write(data)
        draft.replace(path)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        path.write_bytes(data)  # a file that is mounted into a container cannot be replaced
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
