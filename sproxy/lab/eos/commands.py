"""The command interpreter behind both eAPI and SSH: modes, config sessions and files."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from sproxy.lab import flash
from sproxy.lab.eos import show
from sproxy.lab.eos.editor import Editor
from sproxy.lab.eos.system import Eos, Session, render
from sproxy.lab.ios.grammar import Grammar, Refusal
from sproxy.lab.ios.text import apply_filter
from sproxy.lab.tree import Node

MAX_PENDING_SESSIONS = 5


class Interpreter:
    """One terminal's, or one eAPI request's, mode. A command gives data, text, or nothing."""

    def __init__(self, system: Eos) -> None:
        self.system, self.device = system, system.device
        self.editor: Editor | None = None
        self.session: str | None = None
        self._counted = False

    def run(self, line: str, *, as_text: bool, body: str = "") -> show.Output | None:
        """Raises Refusal. As on EOS, every other command works in config mode too."""
        line = line.strip()
        if not line or line.startswith("!") or line == "comment":
            return None
        if self.device.faults.reject_show and line.startswith("sh"):
            raise Refusal(column=0)
        if (canned := self.device.reply_to(line)) is not None:
            return canned if as_text else show.Canned(canned)
        if self.editor and line not in ("end", "exit", "abort", "commit"):
            try:
                self._configure(self.editor, line, body)
                return None
            except Refusal as refusal:
                if refusal.column is None or line[refusal.column :] != line:
                    raise
        command, pipe, _ = line.partition("|")
        match = _grammar().match(command)
        output: show.Output | None = match.target(self, *match.values)
        if output is not None and (as_text or pipe):
            output = show.as_text(output)
            return apply_filter(output, line, len(command) + 1) if pipe else output
        return output

    def _configure(self, editor: Editor, line: str, body: str) -> None:
        other = line.startswith(("show ", "configure ", "rollback "))
        if not other and self.system.rejects(line):
            raise Refusal(column=0 if len(line.split()) == 1 else line.index(" ") + 1)
        if self.session:
            editor.feed(self._pending(self.session).config, line, body)
            return
        draft = self.system.running.copy()
        editor.feed(draft, line, body)
        self.device.record.note("writes", line)
        self.device.record.count("commits", not self._counted)
        self._counted = True
        self.system.adopt(draft)

    def _pending(self, name: str | None) -> Session:
        session = self.system.sessions.get(name or "")
        if session is None or session.state == "completed":
            raise Refusal(f"% No pending session {name or 'is open'}")
        return session

    def _terminal(self) -> None:
        self.editor, self.session, self._counted = Editor(self.system.ports), None, False

    def _enter(self, name: str = "") -> None:
        sessions = self.system.sessions
        name = name or f"sess{len(sessions)}"
        if name not in sessions:
            if sum(each.state == "pending" for each in sessions.values()) >= MAX_PENDING_SESSIONS:
                raise Refusal("% Maximum number of pending sessions has been reached")
            sessions[name] = Session(self.system.running.copy())
        if sessions[name].state != "pending":
            raise Refusal(f"% Cannot enter session {name} ({sessions[name].state})")
        self.editor, self.session = Editor(self.system.ports), name

    def _end(self) -> None:
        self.editor = self.session = None

    def _exit(self) -> None:
        if self.editor and self.editor.mode:
            self.editor.mode = ""
        else:
            self._end()

    def _clean(self) -> None:
        self._pending(self.session).config = self.system.blank()

    def _abort(self, name: str = "") -> None:
        name = name or self.session or ""
        self._end()
        if name == self.system.timed_session:
            self.device.record.note("writes", f"abort {name}")
            self.system.revert()
        self.system.sessions.pop(name, None)

    def _commit(self, name: str = "", timer: str = "") -> None:
        name = name or self.session or ""
        session, system = self._pending(name), self.system
        clock = re.fullmatch(r"(\d\d):([0-5]\d):([0-5]\d)", timer)
        if timer and not clock:
            raise Refusal("% Invalid input")
        if system.timed_session not in (None, name):
            raise Refusal(f"% Session {system.timed_session} is pending a commit timer")
        if self.device.faults.reject_commit:
            raise Refusal("% Failed to commit the session")
        self._end()
        confirming = session.state == "pendingCommitTimer"
        if confirming and clock:
            raise Refusal(f"% Session {name} is pending a commit timer")
        for old in [key for key, each in system.sessions.items() if each.state == "completed"]:
            del system.sessions[old]
        session.state = "pendingCommitTimer" if clock else "completed"
        if confirming:
            system.confirm()
            return
        seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3]) if clock else None
        system.commit(session.config, f"commit {name}", seconds)

    def _file(self, url: str) -> Node:
        found = self.system.running if url == "running-config" else self.system.files.get(url)
        if found is None:
            raise Refusal(f"% Error reading {url} (No such file or directory)")
        return found

    def _copy(self, source: str, target: str) -> str:
        source, target = (_url(name) for name in (source, target))
        if target != "startup-config" and not target.startswith(("flash:", "checkpoint:")):
            raise Refusal(f"% Error copying to {target} (Operation not supported)")
        self.system.files[target] = self._file(source)
        self.device.record.note("writes", target)
        self.device.record.count("saves", target == "startup-config")
        return show.Said("Copy completed successfully.\n")

    def _directory(self, url: str = "flash:") -> str:
        if _url(url) != "flash:":
            raise Refusal(f"% Error listing directory {url} (No such file or directory)")
        rows = "".join(
            f"       -rwx {len(data):>11}  Jan  1 00:00  {path.removeprefix('flash:')}\n"
            for path, data in self.system.flash.items()
        )
        space = f"{flash.SIZE} bytes total ({flash.free(self.system)} bytes free)"
        return f"Directory of flash:/\n\n{rows}\n{space}\n"

    def _verify(self, url: str) -> str:
        if (digest := flash.md5(self.system, _url(url))) is None:
            raise Refusal(f"% Error reading {url} (No such file or directory)")
        return f"verify /md5 ({url}) = {digest}\n"

    def _rename(self, old: str, new: str) -> None:
        if not flash.rename(self.system, _url(old), _url(new)):
            raise Refusal(f"% Error renaming {old} to {new} (No such file or directory)")

    def _reload(self) -> None:
        self.device.record.note("writes", "reload")
        self.device.restart()

    def _delete(self, url: str) -> None:
        if flash.delete(self.system, _url(url)):
            return
        if not url.startswith("flash:") or not self.system.files.pop(_url(url), None):
            raise Refusal(f"% Error deleting {url} (No such file or directory)")
        self.device.record.note("writes", f"delete {url}")

    def _replace(self, url: str) -> None:
        if self.system.timer:
            raise Refusal(f"% Session {self.system.timed_session} is pending a commit timer")
        self.system.commit(self._file(_url(url)), f"configure replace {url}")

    def _session_config(self, name: str = "") -> str:
        return render(self._pending(name or self.session).config)

    def _diffs(self, name: str = "") -> str:
        old, new = self.system.running_config(), self._session_config(name)
        names = "system:/running-config", f"session:/{name or self.session}-session-config"
        return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names))


def _url(name: str) -> str:
    whole = (each for each in ("running-config", "startup-config") if each.startswith(name))
    return next(whole, name.replace(":/", ":"))


@cache
def _grammar() -> Grammar[Callable[..., Any]]:
    cli = Interpreter
    commands: list[tuple[str, Callable[..., Any]]] = [
        ("enable", lambda _: None),
        ("configure [terminal]", cli._terminal),
        ("configure session [<word>]", cli._enter),
        ("configure session <word> abort", cli._abort),
        ("no configure session <word>", cli._abort),
        ("configure session <word> commit [timer <word>]", cli._commit),
        ("abort", cli._abort),
        ("commit", cli._commit),
        ("commit timer <word>", lambda it, timer: it._commit("", timer)),
        ("end", cli._end),
        ("exit", cli._exit),
        ("rollback clean-config", cli._clean),
        ("configure replace <word>", cli._replace),
        ("configure checkpoint save <word>", lambda it, name: it._copy("r", f"checkpoint:{name}")),
        ("configure checkpoint restore <word>", lambda it, name: it._replace(f"checkpoint:{name}")),
        ("copy <word> <word>", cli._copy),
        ("delete <word>", cli._delete),
        ("dir [<word>]", cli._directory),
        ("verify /md5 <word>", cli._verify),
        ("rename <word> <word>", cli._rename),
        ("reload now", cli._reload),
        ("write [memory]", lambda it: it._copy("running-config", "startup-config")),
        ("show running-config [all] [sanitized]", lambda it: it.system.running_config()),
        ("show startup-config", lambda it: it.system.startup_config()),
        ("show session-config [named <word>] [sanitized]", cli._session_config),
        ("show session-config [named <word>] diffs", cli._diffs),
    ]
    for pattern, command in show.COMMANDS:
        commands.append((pattern, lambda it, *values, run=command: run(it.system, *values)))
    return Grammar(commands)


def complaint(refusal: Refusal, line: str) -> str:
    """A refusal in EOS's words, without the `% `."""
    if refusal.column is None:
        return refusal.message.removeprefix("% ").strip().removesuffix(".")
    before, rest = line.strip()[: refusal.column], line.strip()[refusal.column :]
    return f"Invalid input (at token {len(before.split())}: {(rest.split() or [''])[0]!r})"
