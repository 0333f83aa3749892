"""The transcript of one device's sessions, for `--session-log`."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from sproxy.connections.terminal.screen import render
from sproxy.core.errors import DeviceError
from sproxy.core.files import private_opener, safe_name
from sproxy.platforms.sanitize import sanitized

if TYPE_CHECKING:
    from sproxy.context import Context


class Transcript:
    """Writes whole lines, so that a secret split across two reads is still masked."""

    def __init__(self, ctx: Context, name: str) -> None:
        assert ctx.config.session_log is not None
        self._ctx = ctx
        self._path = ctx.config.session_log / f"{safe_name(name)}.log"
        self._pending: list[str] = []
        self._lock = threading.Lock()
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._append("")
        except OSError as exc:
            raise DeviceError(f"cannot write {self._path}: {exc.strerror}") from None

    def write(self, text: str) -> None:
        done, newline, rest = text.rpartition("\n")
        with self._lock:
            if newline:
                self._save("".join([*self._pending, done]))
                self._pending = []
            self._pending.append(rest)

    def flush(self) -> None:
        if any(self._pending):
            self.write("\n")

    def _save(self, block: str) -> None:
        text = "".join(render(line.rstrip("\r")) + "\n" for line in block.split("\n"))
        if not self._ctx.config.show_secrets:
            text = sanitized(text)
        try:
            self._append(self._ctx.secrets.mask(text))
        except OSError as exc:
            self._ctx.notice(f"cannot write {self._path}: {exc.strerror}")

    def _append(self, text: str) -> None:
        with open(self._path, "a", encoding="utf-8", opener=private_opener) as file:
            file.write(text)
