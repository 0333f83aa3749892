"""The part of a platform's definition that copies files, restarts, and tells who made a change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Files:
    """The commands around a copy by SCP. `{path}`, `{folder}`, `{old}` and `{new}` are filled in.

    A dry run sends `free` and `checksum`, so they must only read.
    """

    #: Where a file goes if the user names no place. It ends in `:` or `/`.
    folder: str
    #: A pattern for the start of the paths that are storage, and not a config or another host.
    storage: str
    #: Prints the file's MD5 at the end of a line.
    checksum: str
    rename: str
    delete: str
    free: str = "dir {folder}"
    #: Whether `free` prints "N bytes free", or a row for each mount as Unix's `df -k` does.
    free_form: Literal["bytes", "df"] = "bytes"
    #: A command that prints "Directory of PLACE:", where models differ in their `folder`.
    home: str = ""
    #: Starts of paths, each with what SCP calls it.
    scp_names: Mapping[str, str] = field(default_factory=dict)
    #: Patterns that are searched for in these commands' questions, each with its reply.
    questions: Mapping[str, str] = field(default_factory=dict)
    #: What a device needs in order to accept SCP, to complete "it needs ...".
    needs: str = ""

    def only_reads(self, command: str) -> bool:
        """Whether this is the `checksum` command for one plain path."""
        start, _, end = self.checksum.partition("{path}")
        path = command.removeprefix(start).removesuffix(end)
        return command == start + path + end and is_plain_path(path)


@dataclass(frozen=True)
class Reload:
    command: str
    #: Patterns that are searched for in its questions, each with its reply. None of them saves.
    questions: Mapping[str, str] = field(default_factory=dict)
    #: The RPC that stands for the command over NETCONF.
    rpc: str = ""


@dataclass(frozen=True)
class Maintenance:
    files: Files | None = None
    reload: Reload | None = None
    #: A pattern for a line at the top of the config. Its group is who last changed it.
    changed_by: str = ""
    #: The command whose reply has that line, where the config does not.
    change_log: str = ""


def is_plain_path(path: str, also: str = "") -> bool:
    """Whether a path is one word that neither a command line nor a shell would act on."""
    allowed = "._-/:+=,@" + also
    is_word = path.isascii() and all(char.isalnum() or char in allowed for char in path)
    return is_word and 0 < len(path) <= 1024 and not path.startswith("-")
