"""What IOS adds to the command line: `configure replace`, and the archive's revert timer."""

from __future__ import annotations

import contextlib
import hashlib
import io
import re

from sproxy.changes.backends.base import NoReplace, silence_limit
from sproxy.changes.backends.cli import Cli
from sproxy.changes.journal.device import DeviceJournal
from sproxy.changes.options import Intent, check_minutes
from sproxy.changes.plan import ChangePlan
from sproxy.configtree import tree as trees
from sproxy.configtree.diff import between
from sproxy.configtree.parser import Line
from sproxy.configtree.text import checked
from sproxy.connections import scp
from sproxy.core.errors import Refused, Rejected

_ARCHIVE = "an archive (`archive`, with a `path`)"
_HAS_ARCHIVE = re.compile(r"^archive\s*\n(?: .*\n)*? path ", re.MULTILINE)
_FAILED = re.compile(r"error|failed|aborted|not a valid|please turn|restored", re.IGNORECASE)
_IP_LIST = re.compile(r"(?:ip access-list (?:standard|extended)|access-list) (\S+)")
_ENTRY_NUMBER = re.compile(r"^ +(\d{1,10}) (?!remark )", re.MULTILINE)
_NO_FILE = re.compile(r"no such file|not found", re.IGNORECASE)


class Ios(Cli):
    _file = ""
    _replacement = ""
    _has_archive: bool | None = None

    def no_timer(self) -> str:
        if self._has_archive is None:
            self._has_archive = _HAS_ARCHIVE.search(self.running().text) is not None
        return "" if self._has_archive else f"IOS's revert timer needs {_ARCHIVE}"

    def pending(self) -> bool:
        if self.no_timer():
            return False
        return "Timer value" in self.console.run("show archive config rollback timer")

    def confirm(self) -> None:
        self._end_timer("configure confirm")

    def cancel(self) -> None:
        self._end_timer("configure revert now")

    def _end_timer(self, command: str) -> None:
        reply = self.console.run(command)
        if "No Rollback Confirmed Change" in reply or self.pending():
            raise Refused(f"the device refused {command!r}: {' '.join(reply.split())}")

    def plan(self, intent: Intent) -> ChangePlan:
        check_minutes(intent.timer, 120)
        if not intent.replace:
            return super().plan(intent)
        lines = [line for text in intent.texts for line in checked(text, self.platform)]
        rows = map(_in_file, lines)
        self._replacement = "\n".join([*rows, "end", ""])
        base = self.running()
        running = base.sections
        needs = {
            "the SCP server (`ip scp server enable`)": "ip scp server enable" in running,
            _ARCHIVE: not self.no_timer(),
            "an SSH login, not telnet": self.console.session.protocol == "ssh",
        }
        if missing := [what for what, there in needs.items() if not there]:
            raise NoReplace(
                f"a replace needs {' and '.join(missing)}", "add that, or merge instead"
            )
        wanted = trees.parse(self._replacement, self.platform)
        diff = between(running, wanted, self.platform)
        return ChangePlan(intent, diff, (diff,) * len(intent.texts), (), base, wanted)

    def numbers_of(self, access_list: str) -> list[int]:
        named = _IP_LIST.fullmatch(trees.shown(access_list))
        if named is None:
            return []
        try:
            shown = self.console.run(f"show ip access-lists {named[1]}")
        except Rejected:
            return []
        numbers = [int(number) for number in _ENTRY_NUMBER.findall(shown)]
        # A standard list may be shown in the order of a hash, and not that of its numbers.
        return numbers if numbers == sorted(numbers) else []

    def begin(self, intent: Intent) -> None:
        timer = f"configure terminal revert timer {intent.timer // 60}" if intent.timer else ""
        self.console.enter(timer)
        self.armed = bool(timer)

    def commit(self, plan: ChangePlan) -> None:
        intent = plan.intent
        if not intent.replace:
            super().commit(plan)
            return
        self._upload(_file_name(intent.id))
        if self.link.stopping is not None:
            raise Refused("the replacement was not applied")
        timer = f" timer {intent.timer // 60}" if intent.timer else ""
        with silence_limit(self.link, bool(timer)):
            reply = self.console.say(
                f"configure replace {self._file} force revert trigger error{timer}"
            )
            if "Rollback Done" not in reply or _FAILED.search(reply):
                raise Refused(f"the device rejected the replacement: {' '.join(reply.split())}")
            self.armed = bool(timer)
            self.discard()

    def discard(self) -> None:
        """The file is a whole config, secrets and all, so it does not stay on the flash."""
        if self._file:
            reply = self.console.say(f"delete /force {self._file}")
            if reply.strip() and not _NO_FILE.search(reply):
                self.ctx.notice(
                    f"{self._file} on {self.ctx.name} holds a whole config, and could not be "
                    f"deleted: {' '.join(reply.split())}"
                )
            self._file = ""

    def clear_leftovers(self) -> None:
        """Every commit is preceded by this, so only the last can have left a file."""
        for entry in DeviceJournal(self.ctx).entries()[-1:]:
            if not entry.replaces:
                return
            with contextlib.suppress(Rejected):
                place, name = self._place(), _file_name(entry.id)
                if name in self.console.run(f"dir {place}"):
                    self._file = place + name
                    self.discard()

    def _place(self) -> str:
        if place := self.ctx.settings.optional_args.get("dest_file_system"):
            return str(place)
        found = re.search(r"Directory of (\S+?:)", self.console.run("dir"))
        return found[1] if found else "flash:"

    def _upload(self, name: str) -> None:
        place = self._place()
        data = self._replacement.encode(self.ctx.settings.optional_args.get("encoding") or "utf-8")
        self._file = f"{place}{name}"
        try:  # from memory, so that the config is never on this machine's disk
            with scp.sending(self.link, self._file) as sender:
                sender.send(name, io.BytesIO(data), len(data), 0o600)
        except scp.ScpFailed as exc:
            raise Refused(f"cannot copy the config to {self._file} by SCP: {exc}") from None
        digest = hashlib.md5(data, usedforsecurity=False).hexdigest()
        if digest not in self.console.say(f"verify /md5 {self._file}"):
            raise Refused(f"{self._file} did not arrive intact; check the free space with `dir`")


def _file_name(commit_id: str) -> str:
    return f"sproxy-{commit_id}.cfg"


def _in_file(line: Line) -> str:
    """In a file, only Ctrl-C delimits a banner, and a certificate ends at a tab and `quit`."""
    if line.text == "quit":
        return "  \tquit"
    start = " " * line.indent + line.text
    if line.is_banner:
        return f"{start} \x03{line.body}\x03"
    return start if line.body is None else f"{start}\n{line.body}"
