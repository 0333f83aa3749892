"""Answer `import salt...` in an extension. Real Salt is never used, and sys.modules never told."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from types import MappingProxyType, ModuleType
from typing import Any

#: Each module, and what in this package holds its names: a file, or a class in one.
MODULES: Mapping[str, str] = MappingProxyType(
    {
        "salt": "",
        "salt._compat": "utils:Compat",
        "salt.defaults": "utils:Defaults",
        "salt.exceptions": "exceptions",
        "salt.ext": "",
        "salt.ext.six": "utils:Six",
        "salt.ext.six.moves": "utils:Moves",
        "salt.returners": "utils:Returners",
        "salt.roster": "utils:RosterFile",
        "salt.utils": "",
        "salt.utils.args": "utils:Args",
        "salt.utils.data": "utils:Data",
        "salt.utils.decorators": "utils:Decorators",
        "salt.utils.decorators.path": "utils:PathDecorators",
        "salt.utils.dictupdate": "utils:DictUpdate",
        "salt.utils.files": "utils:Files",
        "salt.utils.http": "http",
        "salt.utils.jid": "utils:Jid",
        "salt.utils.json": "utils:Json",
        "salt.utils.napalm": "napalm",
        "salt.utils.odict": "utils:Odict",
        "salt.utils.path": "utils:Paths",
        "salt.utils.platform": "utils:Platform",
        "salt.utils.state": "utils:State",
        "salt.utils.stringutils": "utils:Strings",
        "salt.utils.yaml": "utils:Yaml",
        "salt_sproxy": "",
        "salt_sproxy._roster": "utils:Roster",
    }
)


class _Substitute(ModuleType):
    def __getattr__(self, name: str) -> Any:
        full = f"{self.__name__}.{name}"
        if full in MODULES:
            return _Substitute(full)
        file, _, holder = MODULES[self.__name__].partition(":")
        names: Any = importlib.import_module(f"{__package__}.{file}") if file else None
        names = getattr(names, holder) if holder else names
        public = [key for key in dir(names) if not key.startswith("_")]
        if name == "__all__":
            return public
        if name not in public:
            raise AttributeError(_lacking(full))
        return getattr(names, name)


def substitute(name: str, fromlist: Sequence[str]) -> ModuleType | None:
    """What `__import__` gives for one of Salt's modules; None for any other."""
    top = name.partition(".")[0]
    if top not in MODULES:
        return None
    if name not in MODULES:
        raise ModuleNotFoundError(_lacking(name))
    module = _Substitute(name if fromlist else top)
    for item in fromlist:
        if item != "*" and not hasattr(module, item):
            raise ImportError(_lacking(f"{name}.{item}"))
    return module


def _lacking(name: str) -> str:
    page = "docs/reference/extending.md"
    return f"sproxy runs without Salt, and has no {name}; {page} lists what it has"
