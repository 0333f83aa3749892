"""Keep NetBox's answer for a while, in a private file that holds no secret."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path
from typing import Any

from sproxy.core.files import write_atomic

VERSION = 1


class Cache:
    def __init__(self, cachedir: Path, question: Any) -> None:
        """`question` is all that decides the answer. Only its digest is kept, as the name."""
        digest = hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()
        self.path = cachedir / "netbox" / f"{digest[:24]}.json"

    def read(self, ttl: float) -> list[Any] | None:
        """Give the records, unless they are missing, old, damaged or of another version."""
        try:
            with open(self.path, "rb") as file:
                stored = json.load(file)
            fresh = stored["version"] == VERSION and 0 <= time.time() - stored["time"] < ttl
            records: list[Any] = stored["records"]
            return records if fresh and all("id" in record for record in records) else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def write(self, records: list[Any]) -> None:
        stored = {"version": VERSION, "time": time.time(), "records": records}
        write_atomic(self.path, json.dumps(stored).encode(), durable=False)
