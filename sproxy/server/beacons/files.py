"""The `inotify` beacon.

The kernel's notifications only say when to look. What changed is found by comparing two listings,
once a file has settled, so one save is one event whichever way an editor writes it.
"""

from __future__ import annotations

import fnmatch
import os
import re
import stat
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from sproxy.core.errors import ConfigError, suggest
from sproxy.server.beacons.base import COMMON, Beacon, log
from sproxy.server.section import Section, option

if TYPE_CHECKING:
    from sproxy.context import Context

#: Seconds for which a file must stay the same, and the most that a restless one is waited for.
SETTLE, RESTLESS = 0.3, 10.0
MAX_FILES = 100_000
#: Which changes each of Salt's masks stands for.
_MASKS: Mapping[str, tuple[str, ...]] = {
    "create": ("create",),
    "modify": ("modify",),
    "delete": ("delete",),
    "attrib": ("attrib",),
    "close_write": ("create", "modify"),
    "moved_to": ("create", "modify"),
    "moved_from": ("delete",),
    "delete_self": ("delete",),
    "move_self": ("delete",),
}
#: What editors and version control leave beside the files that matter.
_CLUTTER = re.compile(r"\.git|\.hg|\.svn|__pycache__|.*~|\..*\.sw[a-px]|\.#.*|#.*#|4913")
_KEYS = ("files", "coalesce", *COMMON)
_PATH_KEYS = ("mask", "recurse", "exclude", "auto_add")
_FORM = "files: {templates/ntp.j2: {mask: [modify]}}"


class Seen(NamedTuple):
    content: tuple[int, int, int]
    access: tuple[int, int, int]
    changed: float


@dataclass(frozen=True)
class Watch:
    path: str
    mask: tuple[str, ...]
    recurse: bool
    exclude: tuple[re.Pattern[str], ...]

    def listing(self) -> Iterator[tuple[str, Seen]]:
        """Raises OSError for a folder that cannot be read, whose files have not been deleted."""
        pending = [self.path]
        while pending:
            path = pending.pop()
            if any(pattern.search(path) for pattern in self.exclude):
                continue
            top = path == self.path
            try:
                found = os.stat(path)
                if not stat.S_ISDIR(found.st_mode):
                    content = (found.st_ino, found.st_mtime_ns, found.st_size)
                    access = (found.st_mode, found.st_uid, found.st_gid)
                    yield path, Seen(content, access, found.st_ctime)
                elif top or (self.recurse and not os.path.islink(path)):
                    names = (name for name in os.listdir(path) if not _CLUTTER.fullmatch(name))
                    pending += [os.path.join(path, name) for name in names]
            except OSError as exc:
                gone = isinstance(exc, FileNotFoundError | NotADirectoryError)
                if not (gone or os.path.islink(path)):
                    raise


def _absolute(ctx: Context, text: str) -> str:
    return os.path.abspath(os.path.join(ctx.config.folder or "", os.path.expanduser(text)))


def _watch(ctx: Context, path: str, section: Section) -> Watch:
    if path in _PATH_KEYS and not isinstance(section.value, Mapping | None):
        raise section.error(f"must be indented beneath its path, as in `{_FORM}`")
    if "://" in path:
        raise section.error("must be a path on this machine, such as templates/ntp.j2")
    given = section.entries("mask: [modify]", _PATH_KEYS)
    if not path.strip() or set(path) & set("*?\0"):
        raise section.error("must be a file or a folder, not a pattern; narrow it with `exclude`")
    written = option(given, "mask", tuple[str, ...], ("create", "modify", "delete"))
    mask = tuple(word.lower().removeprefix("in_") for word in written)
    for word in mask or ("",):
        if word not in _MASKS:
            raise given["mask"].unknown(word, _MASKS)
    option(given, "auto_add", bool, True)
    exclude = []
    entries = given["exclude"].pairs("- '*.bak'", bare=True) if "exclude" in given else []
    for text, entry in entries:
        if option(entry.entries("regex: true", ("regex",)), "regex", bool, False):
            try:
                exclude.append(re.compile(text))
            except (re.error, OverflowError) as exc:
                raise entry.error(f"is not a regular expression: {exc}") from None
            continue
        anchored = text.startswith(("/", "~"))
        start, glob = ("^", _absolute(ctx, text)) if anchored else ("/", text.rstrip("/"))
        exclude.append(re.compile(start + fnmatch.translate(glob)))
    recurse = option(given, "recurse", bool, False)
    return Watch(_absolute(ctx, path), mask, recurse, tuple(exclude))


class Files(Beacon):
    interval = 2.0

    def __init__(self, ctx: Context, name: str, section: Section, given: dict[str, Section]):
        super().__init__(ctx, name, section, given)
        for key, entry in given.items():
            if key not in _KEYS and not suggest(key, _KEYS):
                raise entry.error(f"is not known here; paths go beneath `files`, as in `{_FORM}`")
        section.entries(_FORM, _KEYS)
        option(given, "coalesce", bool, True)
        files = given["files"].entries(_FORM, bare=True) if "files" in given else {}
        if not files:
            raise given.get("files", section).error(f"names no file; write `{_FORM}`")
        self.watches = [_watch(ctx, path, entry) for path, entry in files.items()]
        for watch in self.watches:
            if not os.path.exists(watch.path):
                ctx.notice(f"beacon {name}: {watch.path} does not exist yet")
        # What it has seen outlives an edit to its own config too, for the paths that stay.
        self.written, self._named = None, {repr(watch): watch for watch in self.watches}
        self._observer: Any = None
        #: For each file that has not settled: how it last looked, since when, and its first change.
        self._moving: dict[tuple[str, str], tuple[Seen | None, float, float]] = {}

    def paused(self) -> bool:
        return False  # it goes on looking, to tell a state's changes from later ones

    def poll(self) -> None:
        if self._observer is None:
            self._observe()
        listing = self._listing()
        known: dict[tuple[str, str], Seen] = self.memory.get("files", {})
        if (before := self.memory.get("watches", set())) != self._named.keys():
            known = {key: seen for key, seen in known.items() if key[0] in self._named}
            known |= {key: seen for key, seen in listing.items() if key[0] not in before}
            self.memory.update(files=known, watches=set(self._named))
        now, moving, fired = time.monotonic(), {}, set()
        for key in sorted(k for k in known.keys() | listing if known.get(k) != listing.get(k)):
            new = listing.get(key)
            last, since, first = self._moving.get(key, (new, now, now))
            since = since if last == new else now
            if now - since < SETTLE and now - first < RESTLESS:
                moving[key] = (new, since, first)
                continue
            old = known.pop(key, None)
            if new:
                known[key] = new
            word, path = _word(self._named[key[0]], old, new), key[1]
            moment = new.changed if new else time.time() - (now - first)
            if (
                word
                and path not in fired
                and not (self.state_runs and self.state_runs.covers(moment))
            ):
                fired.add(path)
                self.fire(path, {"path": path, "change": f"IN_{word.upper()}"})
        self._moving = moving
        if moving:
            self.wake.set()

    def _listing(self) -> dict[tuple[str, str], Seen]:
        listing = {}
        try:
            for name, watch in self._named.items():
                for path, seen in watch.listing():
                    listing[name, path] = seen
                    if len(listing) > MAX_FILES:
                        raise ConfigError(f"more than {MAX_FILES} files are watched; exclude some")
        except OSError as exc:
            raise ConfigError(f"cannot read {exc.filename}: {exc.strerror}") from None
        return listing

    def _observe(self) -> None:
        """Without notifications, a change is found at the next interval."""
        self._observer = False
        try:
            from watchdog.events import FileSystemEventHandler
            from watchdog.observers import Observer
        except ImportError:
            return
        wake = self.wake

        class Handler(FileSystemEventHandler):
            def on_any_event(self, event: Any) -> None:
                if event.event_type not in ("opened", "closed_no_write"):
                    wake.set()

        observer = Observer()
        observer.start()
        self._observer = observer
        for watch in self.watches:
            whole = os.path.isdir(watch.path)
            folder = watch.path if whole else os.path.dirname(watch.path)
            try:
                observer.schedule(Handler(), folder, recursive=whole and watch.recurse)
            except OSError as exc:
                log.info("beacon %s: polling %s: %s", self.name, folder, exc.strerror)
        if self.stopped.is_set():
            observer.stop()

    def close(self) -> None:
        super().close()
        if self._observer:
            self._observer.stop()


def _word(watch: Watch, old: Seen | None, new: Seen | None) -> str | None:
    """The mask that covers this change, if the watch has one."""
    if old and new:
        change = "modify" if old.content != new.content else "attrib" * (old.access != new.access)
    else:
        change = "create" if new else "delete"
    if change in watch.mask:
        return change
    return next((word for word in watch.mask if change in _MASKS[word]), None)
