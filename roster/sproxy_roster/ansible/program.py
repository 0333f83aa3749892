"""Run `ansible-inventory` for what only it can read: plugins, scripts and vaults."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import re
import signal
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sproxy.core.errors import ConfigError

VAULT_HEADER = "$ANSIBLE_VAULT;"
_CIPHERTEXT = re.compile(r"\$ANSIBLE_VAULT;[\w.;@-]+\s+[0-9a-fA-F\s]+")
_NOISE = re.compile(r"(?m)^.*DeprecationWarning.*\n(  .*\n)?")
#: By default Ansible only warns of a source that it cannot read, and lists the rest.
_STRICT = {
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true",
    "ANSIBLE_INVENTORY_EXPORT": "false",
    "ANSIBLE_DEPRECATION_WARNINGS": "false",
    "ANSIBLE_NOCOLOR": "true",
    "ANSIBLE_VERBOSITY": "0",
}


class Program:
    """`ansible-inventory`, run in the folder whose ansible.cfg applies."""

    def __init__(self, folder: Path, timeout: float) -> None:
        self._folder, self._timeout = folder, timeout
        self._plaintexts: dict[str, str | ConfigError] = {}

    def listing(self, source: Path, **environ: str) -> dict[str, Any]:
        """Give the output of `--list`."""
        import shutil
        import subprocess

        search = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
        program = shutil.which("ansible-inventory", path=search)
        if not program:
            raise ConfigError("that needs ansible-inventory on PATH; 'pip install ansible-core'")
        try:
            # A session of its own has no terminal, so a password prompt fails and cannot wait.
            process = subprocess.Popen(
                [program, "--list", "-i", str(source)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self._folder,
                env={**os.environ, **_STRICT, **environ},
                start_new_session=True,
            )
        except OSError as exc:
            raise ConfigError(f"{program} cannot be started: {exc.strerror}") from None
        with process:
            try:
                output, errors = process.communicate(timeout=self._timeout)
            except subprocess.TimeoutExpired:
                raise ConfigError(
                    f"ansible-inventory did not finish in {self._timeout:g} s; raise 'timeout'"
                ) from None
            finally:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            raise ConfigError(f"ansible-inventory failed: {_summary(errors)}")
        try:
            return dict(json.loads(output))
        except (ValueError, TypeError):
            raise ConfigError("ansible-inventory printed something other than JSON") from None

    def unlock(self, ciphertexts: Collection[str]) -> None:
        """Decrypt several vaults with one run of the program."""
        wanted = [text for text in set(ciphertexts) if text not in self._plaintexts]
        names = {f"v{n}": text for n, text in enumerate(wanted) if _CIPHERTEXT.fullmatch(text)}
        error = ConfigError(
            "it cannot be decrypted; point ANSIBLE_VAULT_PASSWORD_FILE, or vault_password_file "
            "in ansible.cfg, at the right password"
        )
        try:
            found = self._decrypt(names) if names else {}
        except ConfigError as exc:
            found, error = {}, exc
        self._plaintexts.update((text, found.get(text, error)) for text in wanted)

    def plaintext(self, ciphertext: str) -> str:
        self.unlock([ciphertext])
        found = self._plaintexts[ciphertext]
        if isinstance(found, ConfigError):
            raise ConfigError(*found.args)
        return found

    def _decrypt(self, ciphertexts: dict[str, str]) -> dict[str, str]:
        """`--list` leaves values encrypted, but the `constructed` plugin can compute from them.

        Base64 keeps Ansible from reading a plaintext as a template or a number. Only
        ciphertext is written to disk.
        """
        import tempfile

        values = ", ".join(f"{n}: !vault {json.dumps(text)}" for n, text in ciphertexts.items())
        compose = {f"plain_{name}": f"{name} | string | b64encode" for name in ciphertexts}
        with tempfile.TemporaryDirectory(prefix="sproxy-") as folder:
            Path(folder, "1.yml").write_text(f"all: {{hosts: {{vault: {{{values}}}}}}}")
            plugin = {"plugin": "ansible.builtin.constructed", "compose": compose}
            Path(folder, "2.yml").write_text(json.dumps(plugin))
            listing = self.listing(Path(folder), ANSIBLE_INVENTORY_ENABLED="auto,yaml")
        variables = listing["_meta"]["hostvars"]["vault"]
        found = {}
        for name, text in ciphertexts.items():
            if (value := variables.get(f"plain_{name}")) is not None:
                value = value["__ansible_unsafe"] if isinstance(value, dict) else value
                found[text] = base64.b64decode(value).decode(errors="replace")
        return found


def _summary(errors: bytes) -> str:
    """Keep Ansible's messages, and drop its excerpts of files, which may hold a password."""
    text = _NOISE.sub("", errors.decode(errors="replace"))
    lines = [line for line in text.splitlines() if re.match(r"\[(WARNING|ERROR)\]|ERROR!", line)]
    return " ".join(dict.fromkeys(lines or text.splitlines()[-1:]))[:1500]
