"""Files that are named after a device, are private, or appear whole or not at all."""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path
from urllib.parse import quote


def safe_name(name: str) -> str:
    """A file name that stays in its folder, is not hidden, and is shared by no other name."""
    text = quote(name, safe="@+=,", errors="replace")
    text = "%2E" + text[1:] if text.startswith(".") else text
    if len(text) > 200:
        text = f"{text[:160]}%%{hashlib.sha256(text.encode()).hexdigest()[:32]}"
    return text


def make_private_folder(folder: Path) -> None:
    """Make a folder and its missing parents, each for the user alone."""
    if not folder.is_dir():
        if not folder.parent.exists():
            make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def private_opener(path: str, flags: int) -> int:
    """An `opener` for `open`: a file that it creates is for the user alone."""
    return os.open(path, flags, 0o600)


def write_atomic(path: Path, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    """Replace a file in one step, making private folders on the way. A failure leaves the old one.

    A `durable` file reaches the disk first, so that even a power cut leaves one or the other.
    """
    import tempfile

    make_private_folder(path.parent)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if mode != 0o600:
                os.fchmod(descriptor, mode)
            if durable:
                os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
