"""The config folder that points sproxy at a lab."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from sproxy.core.errors import UsageError

MARK = "# Written by the sproxy lab, which overwrites this file whenever it starts.\n"
_SETTINGS = "roster: file\nroster_file: roster\ncachedir: cache\n"


def write(folder: Path, roster: dict[str, dict[str, Any]]) -> Path:
    """Write sproxy.yaml and the roster, refusing to replace a config that is not the lab's."""
    entries = (f"{json.dumps(name)}: {json.dumps(entry)}\n" for name, entry in roster.items())
    files = {"roster": "".join(entries), "sproxy.yaml": _SETTINGS}
    try:
        for path in (folder / name for name in (*files, "master")):
            if path.exists() and not path.read_bytes().startswith(MARK.strip().encode()):
                raise UsageError(f"{path} was not written by the lab; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():  # each appears whole, and sproxy.yaml last
            draft = folder / f".{name}.new"
            draft.write_text(MARK + text, encoding="utf-8")
            draft.replace(folder / name)
    except OSError as error:
        raise UsageError(f"cannot write the lab's config in {folder}: {error.strerror}") from None
    return folder
