"""Ansible's own settings: `[defaults]` in ansible.cfg, and the variables that override them."""

from __future__ import annotations

import configparser
import os
from pathlib import Path

from sproxy.config.yamlio import read_text
from sproxy.core.errors import ConfigError

#: Each connection setting, with its name in ansible.cfg.
LOGIN = (("username", "remote_user"), ("port", "remote_port"), ("key_file", "private_key_file"))


def setting(folder: Path, name: str) -> str:
    """The value that Ansible would have if it were run in `folder`, or ""."""
    value, base = os.environ.get(f"ANSIBLE_{name.upper()}", ""), folder
    if not value and (path := _file(folder)):
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";",))
        try:
            parser.read_string(read_text(path))
        except configparser.Error as exc:  # its message would quote the line
            line = getattr(exc, "lineno", None) or getattr(exc, "errors", [(1,)])[0][0]
            raise ConfigError(f"{path}:{line}: is repeated, or is not 'key = value'") from None
        value, base = parser.get("defaults", name, fallback="").strip("\"'"), path.parent
    if value and name.endswith("_file"):
        return str(base / os.path.expanduser(os.path.expandvars(value)))
    return value


def _file(folder: Path) -> Path | None:
    """Ansible reads only the first of these."""
    named = folder / os.path.expanduser(os.environ.get("ANSIBLE_CONFIG", ""))
    candidates = (
        *(named, named / "ansible.cfg", folder / "ansible.cfg"),
        *(Path(os.path.expanduser("~/.ansible.cfg")), Path("/etc/ansible/ansible.cfg")),
    )
    return next(filter(os.path.isfile, candidates), None)
