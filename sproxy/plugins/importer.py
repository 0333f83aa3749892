"""A private import system for extensions. `sys.path` and other people's imports never see them."""

from __future__ import annotations

import builtins
import importlib.util
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from sproxy.core.errors import SproxyError
from sproxy.plugins.folders import Folders, code_file, listing

#: An extension's `__name__` is `sproxy.ext.<kind>.<file>`, the same for every device and job.
PREFIX = "sproxy.ext."
UTILS = f"{PREFIX}utils"


class Importer:
    """One set of loaded files. Their `import` statements find helpers of the same set."""

    def __init__(
        self,
        folders: Folders,
        code: Callable[[Path], CodeType],
        injected: Mapping[str, Any],
        substitute: Callable[[str, Sequence[str]], ModuleType | None],
    ) -> None:
        """`injected` are globals for every file. `substitute` may answer an import first."""
        self._folders, self._code, self._substitute = folders, code, substitute
        self.globals = {**injected, "__builtins__": vars(builtins) | {"__import__": self._import}}
        self._modules: dict[str, ModuleType] = {}
        self.lock = threading.RLock()

    def module(self, name: str) -> ModuleType:
        """Import by the full name, which starts with PREFIX."""
        with self.lock:
            if name not in self._modules:
                parent, _, last = name.rpartition(".")
                if f"{parent}." == PREFIX:
                    self._modules[name] = ModuleType(name)
                    self._modules[name].__path__ = []
                    return self._modules[name]
                package = self.module(parent) if parent.startswith(PREFIX) else None
                if name not in self._modules:  # the package may have imported it
                    path = self._children(package).get(last) if package else None
                    if path is None:
                        shown = name.removeprefix(f"{UTILS}.").replace(PREFIX, "_")
                        raise ModuleNotFoundError(f"No module named {shown!r}", name=name)
                    setattr(package, last, self.run(name, path))
            return self._modules[name]

    def run(self, name: str, path: Path, package: str | None = None) -> ModuleType:
        """Run a file or a package's folder as a module, once."""
        with self.lock:
            if name in self._modules:
                return self._modules[name]
            module, file = ModuleType(name), code_file(path)
            vars(module).update(self.globals, __file__=file and str(file))
            if file != path:
                module.__path__ = [str(path)]
            if package is None:
                package = name.rpartition(".")[0] if file == path else name
            module.__package__ = package
            sys.modules.setdefault(name, _StandIn(name))
            self._modules[name] = module
            try:
                if file:
                    exec(self._code(file), vars(module))
            except BaseException:
                del self._modules[name]
                raise
            return module

    def _children(self, package: ModuleType) -> Mapping[str, Path]:
        kind = package.__name__.removeprefix(PREFIX)
        if "." not in kind:
            return self._folders.entries(kind)
        return listing(map(Path, vars(package).get("__path__", ())))

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top, package = name.partition(".")[0], (globals or {}).get("__package__") or ""
        if level and package.startswith(PREFIX):
            first = full = importlib.util.resolve_name("." * level + name, package)
        elif level:
            return builtins.__import__(name, globals, locals, fromlist, level)
        elif found := self._substitute(name, fromlist or ()):
            return found
        elif top == "_utils":
            first, full = UTILS, UTILS + name.removeprefix(top)
        elif self._folders.is_helper(top):
            first, full = f"{UTILS}.{top}", f"{UTILS}.{name}"
        else:
            return builtins.__import__(name, globals, locals, fromlist)
        module = self.module(full)
        if not fromlist:
            return self.module(first)
        for item in vars(module).get("__all__", ()) if "*" in fromlist else fromlist:
            if not hasattr(module, item) and item in self._children(module):
                setattr(module, item, self.module(f"{full}.{item}"))
        return module


class _StandIn(ModuleType):
    """What `sys.modules` holds for an extension, as dataclasses, pickle and typing look there.

    It keeps nothing alive: it shows the globals of whichever copy of the file is calling.
    """

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_globals.get("__name__") != self.__name__:
            frame = frame.f_back
        return frame.f_globals if frame else {}

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__[name]
        except KeyError:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}") from None


def explain(error: BaseException, file: object) -> str:
    """Say `file:line: cause`, with the innermost line that is the user's."""
    places = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == str(file)
        or str(frame.f_globals.get("__name__")).startswith(PREFIX)
    ]
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, SyntaxError) and error.filename:
        places.append(f"{error.filename}:{error.lineno or 1}")
        cause = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SproxyError):
        cause = str(error)
    elif isinstance(error, ModuleNotFoundError) and not (error.name or PREFIX).startswith(PREFIX):
        cause += "; install it beside sproxy, or put it in _utils"
    if not places:
        return f"{file}: {cause}"
    elsewhere = not places[-1].startswith(f"{file}:") and len(places) > 1
    return f"{places[-1]}: {cause}" + (f" (reached from {places[0]})" if elsewhere else "")
