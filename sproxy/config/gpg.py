"""Decrypt PGP messages with the `gpg` program. Plain text is only ever in a pipe or in memory."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sproxy.config import programs
from sproxy.config.secrets import LAB_SECRET
from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.config.keys import Config

_START = "-----BEGIN PGP MESSAGE-----"
_MESSAGE = re.compile(rf"{_START}.*?(?:-----END PGP MESSAGE-----|\Z)", re.DOTALL)
#: A shorter line of a secret, such as `!`, is not masked by itself.
_SHORTEST_LINE = 4


class Keyring:
    """One job's messages. Each is decrypted once, and what it says becomes a secret."""

    def __init__(self, config: Config, on_secret: Callable[[str], None]) -> None:
        self._config, self._on_secret = config, on_secret
        self._lock = threading.Lock()
        self._answers: dict[str, str | ConfigError] = {}

    def decrypted(self, data: Any, where: str) -> Any:
        """Copy nested data, with each message in a value replaced by its plain text."""
        if isinstance(data, dict):
            return {key: self.decrypted(item, f"{where}: {key}") for key, item in data.items()}
        if isinstance(data, list):
            return [self.decrypted(item, where) for item in data]
        if not isinstance(data, str) or _START not in data:
            return data
        return _MESSAGE.sub(lambda found: self._plain(found[0], where), data).rstrip("\n")

    def _plain(self, written: str, where: str) -> str:
        # A message may be indented, or written on one line with `\n`.
        message = "".join(f"{line.strip()}\n" for line in re.split(r"\\n|\n", written))
        with self._lock:
            if message not in self._answers:
                try:
                    self._answers[message] = self._ask(message)
                except ConfigError as exc:
                    self._answers[message] = exc
        answer = self._answers[message]
        if isinstance(answer, str):
            return answer
        if self._config.stand_ins is not None:
            return LAB_SECRET
        raise ConfigError(f"{where}: cannot be decrypted: {answer}")

    def _ask(self, message: str) -> str:
        command = ["gpg", "--batch", "--no-tty", "--pinentry-mode", "error", "--status-fd", "2"]
        if folder := self._config.gpg_keydir:
            if not os.path.isdir(folder):
                raise ConfigError(f"there is no folder {folder}; correct gpg_keydir")
            command += ["--homedir", str(folder)]
        timeout = max(self._config.timeout, programs.MIN_SECONDS)
        done = programs.run([*command, "--output", "-", "--decrypt"], timeout, message.encode())
        said = done.stderr.decode(errors="replace").splitlines()
        # The exit code will not do: it is also 2 for a signature by a key that is not known.
        if "[GNUPG:] DECRYPTION_OKAY" not in said or "[GNUPG:] DECRYPTION_FAILED" in said:
            cause = [line for line in said if line.startswith("gpg: ")][-1:] or ["gpg failed"]
            raise ConfigError(
                f"{cause[0]}; the message must be whole, in a YAML '|' block, and its key must be "
                f"in {folder or 'your keyring'} (gpg_keydir) and need no passphrase"
            )
        try:
            text = done.stdout.decode()
        except UnicodeDecodeError:
            raise ConfigError("what it holds is not UTF-8 text") from None
        if not text.strip():
            raise ConfigError("it is empty")
        self._on_secret(text.strip())
        for line in map(str.strip, text.splitlines()):
            if len(line) >= _SHORTEST_LINE:
                self._on_secret(line)
        return text
