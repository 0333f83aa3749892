"""Load users' files, and give each device its own copy of those that use Salt's globals.

A copy is the file's compiled code run again with that device's globals, as salt-sproxy's process
for each device would. So threads, classes, decorators and helpers all see the right device, and
nothing has to track a "current" one. A first copy, which has no device, gives the signatures.
"""

from __future__ import annotations

import importlib.util
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError, DeviceError, SproxyError
from sproxy.core.text import decode_file
from sproxy.plugins import installed
from sproxy.plugins.folders import Folders
from sproxy.plugins.importer import PREFIX, explain
from sproxy.plugins.provider import Provider, context_first, takes_context
from sproxy.plugins.salt import source
from sproxy.plugins.salt.dunders import Scope
from sproxy.plugins.salt.virtual import Open, verdict

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from sproxy.context import Context

#: The largest file that is taken for Python source.
_MAX_BYTES = 16 << 20


class Files:
    """The extension files of one job. Each is read once, so that all devices run the same text."""

    def __init__(self, ctx: Context, folders: Folders) -> None:
        self._folders = folders
        self._texts: dict[Path, bytes] = {}
        self._claims: dict[str, dict[str, list[str]]] = {}
        self._lock = threading.Lock()
        self.first = Scope(ctx, self.code, probing=True)

    def scope(self, ctx: Context) -> Scope:
        """A context's globals and copies. They are kept on it, and so go away with it."""
        with self._lock:
            scope: Scope | None = vars(ctx).get("_scope")
            if scope is None or scope.ctx is not ctx:  # a device's context starts as the job's
                scope = vars(ctx)["_scope"] = Scope(ctx, self.code)
            return scope

    def code(self, path: Path) -> CodeType:
        return self.source(path).code

    def source(self, path: Path) -> source.Source:
        return source.parse(self._text(path), str(path))

    def claims(self, kind: str) -> dict[str, list[str]]:
        """The files that may answer to each module name."""
        if kind not in self._claims:
            claims: dict[str, list[str]] = {}
            for stem in self._folders.extensions(kind):
                for name in self.names_of(kind, stem):
                    claims.setdefault(name, []).append(stem)
            self._claims[kind] = claims
        return self._claims[kind]

    def names_of(self, kind: str, stem: str) -> tuple[str, ...]:
        try:
            names = source.claimed_names(self._text(self._folders.extensions(kind)[stem]), stem)
            return names or (self.module(kind, stem).__virtualname__,)
        except (Exception, SystemExit):  # reported when the module is called
            return (stem,)

    def module(self, kind: str, stem: str) -> ModuleType:
        """The first copy of a file, which has no device."""
        return self.first.importer.module(f"{PREFIX}{kind}.{stem}")

    def fault(self, kind: str, stem: str) -> str | None:
        """Why a file does not import, if it does not. A helper in a package has a dotted name."""
        try:
            self.module(kind, stem)
        except (Exception, SystemExit) as exc:
            return explain(exc, self._folders.entries(kind)[stem.partition(".")[0]])
        return None

    def load(self, kind: str, stem: str, name: str) -> Provider:
        path = self._folders.extensions(kind)[stem]
        copied = self._uses_context(self._folders.entries(kind)[stem], kind, set())
        return _File(self, name, path, copied, lambda to: to.module(f"{PREFIX}{kind}.{stem}"))

    def load_plugin(self, kind: str, point: EntryPoint) -> Provider | None:
        """Load an installed module through the shim, if it is Salt-style."""
        try:
            spec = None if point.attr else importlib.util.find_spec(point.module)
            path = Path(spec.origin or "") if spec else Path()
            if path.suffix != ".py" or not source.is_salt_style(self._text(path)):
                return None
        except (Exception, SystemExit) as exc:
            raise installed.failed(point, exc) from exc
        name, package = f"{PREFIX}{kind}.{point.module}", spec.parent if spec else None
        return _File(self, point.name, path, True, lambda to: to.run(name, path, package))

    def _text(self, path: Path) -> bytes:
        if path not in self._texts:
            if not os.path.isfile(path):
                raise OSError("it is not a regular file, nor a link to one")
            with open(path, "rb") as file:
                text = file.read(_MAX_BYTES + 1)
            if len(text) > _MAX_BYTES:
                raise OSError(f"it is larger than {_MAX_BYTES >> 20} MiB")
            if text.startswith((b"\xff\xfe", b"\xfe\xff")):
                text = decode_file(text).encode()
            self._texts[path] = text
        return self._texts[path]

    def _uses_context(self, entry: Path, kind: str, seen: set[Path]) -> bool:
        """Whether a file or package, or anything of the user's that it imports, does."""
        if entry in seen:
            return False
        seen.add(entry)
        for path in python_files(entry):
            try:
                if source.uses_context(self._text(path)):
                    return True
                imports = self.source(path).imports
            except Exception:  # reported if the file is ever imported
                continue
            for other in dict.fromkeys(["utils", kind]):
                entries = self._folders.entries(other)
                if any(self._uses_context(entries[n], other, seen) for n in imports & {*entries}):
                    return True
        return False


def python_files(entry: Path) -> Iterator[Path]:
    return iter([entry] if entry.suffix == ".py" else sorted(entry.rglob("*.py")))


class _File(Provider):
    """A user's module. With `copied`, each context runs a copy of its own."""

    module: ModuleType

    def __init__(self, files: Files, name: str, path: Path, copied: bool, open_: Open) -> None:
        self._files, self._path, self._copied, self._open = files, path, copied, open_
        first = files.first
        with first.importer.lock:
            reads = first.reads
            try:
                super().__init__(name, open_(first.importer))
                self._defined = files.source(path).functions
                self._aliases = dict(vars(self.module).get("__func_alias__") or {})
            except (Exception, SystemExit) as exc:
                early = "; a device's data can be read only inside a function"
                raise ConfigError(explain(exc, path) + early * (first.reads > reads)) from None
            try:
                self.declined = self._verdict(first)
            except SproxyError:
                if first.reads == reads:
                    raise
            if first.reads > reads:  # the answer depends on the device
                self.declined, self.conditional = None, "__virtual__" in vars(self.module)
            self.conditional = self.conditional or self.declined is not None

    def attributes(self) -> dict[str, str]:
        return {
            str(self._aliases.get(attribute, short)): attribute
            for short, attribute in super().attributes().items()
        }

    def refusal(self, ctx: Context) -> str | None:
        if self.declined or not self._copied:
            return self.declined
        return self._verdict(self._files.scope(ctx))

    def _verdict(self, scope: Scope) -> str | None:
        return verdict(scope, self._path, self.name, self._open)

    def _defines(self, attribute: str, value: object) -> bool:
        home = f"{getattr(value, '__module__', None)}."
        own = inspect.isroutine(value) and home.startswith(f"{self.module.__name__}.")
        return own or attribute in self._defined

    def _adapt(self, attribute: str, func: Callable[..., Any]) -> Callable[..., Any]:
        def find(ctx: Context) -> Any:
            if not self._copied:
                return func
            scope = self._files.scope(ctx)
            if reason := self._verdict(scope):
                raise DeviceError(reason)
            return getattr(self._open(scope.importer), attribute)

        return context_first(func, takes_context(func) or self._defined.get(attribute, False), find)
