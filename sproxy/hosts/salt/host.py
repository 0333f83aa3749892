"""The boundary: what sproxy takes from the Salt process that called it, and what it gives back."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

from sproxy.config.arguments import parse_words


@dataclass(frozen=True)
class Host:
    """Salt's dunders as ordinary objects, which work in any thread and under any loader."""

    opts: Mapping[str, Any]
    runners: Mapping[str, Callable[..., Any]]
    context: MutableMapping[str, Any]
    user: str | None

    @property
    def folder(self) -> str:
        return os.path.dirname(str(self.opts["conf_file"]))

    def typed(self, name: str, named: dict[str, Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments as they were typed, if this call is the one on salt-run's command line.

        Salt has made 7 of `007` and 10.1 of `10.10` by now, but keeps the words in its options.
        """
        words = self.opts.get("arg") or ()
        if self.opts.get("fun") != name or not all(isinstance(word, str) for word in words):
            return {}
        parse = importlib.import_module("salt.utils.args").parse_input
        no_parse = self.opts.get("no_parse") or []
        args, keywords = parse(words, condition=False, no_parse=no_parse)
        if (
            not (dict(zip(named, args, strict=False)) | keywords).items()
            <= (named | kwargs).items()
        ):
            return {}
        args, keywords = parse_words(words, no_parse)
        return dict(zip(named, args, strict=False)) | keywords

    def answer(self, value: dict[str, Any], retcode: int) -> dict[str, Any]:
        """Give a runner's return, so that events, orchestration and the shell all see a failure."""
        self.context["retcode"] = retcode
        if not retcode or not str(self.opts.get("fun")).startswith("proxy."):
            return value
        dumpers = vars(importlib.import_module("salt.utils.yamldumper"))
        for name, dumper in dumpers.items():
            if name.endswith("OrderedDumper"):
                dumper.add_representer(_Failed, dumper.represent_dict)
        failed = _Failed(value)
        failed.retcode = retcode
        return failed


class _Failed(dict[str, Any]):
    """salt-run exits with `value["retcode"]`. That key is not listed, as it is not a device."""

    retcode = 1

    def __contains__(self, key: object) -> bool:
        return key == "retcode" or super().__contains__(key)

    def __missing__(self, key: str) -> int:
        if key != "retcode":
            raise KeyError(key)
        return self.retcode


def capture(dunders: Mapping[str, Any]) -> Host:
    """Read a runner module's globals, before any thread starts or any other loader runs."""
    user = _unwrap(dunders.get("__user__"))
    return Host(
        _unwrap(dunders["__opts__"]),
        _unwrap(dunders["__salt__"]),
        _unwrap(dunders["__context__"]),
        None if user == "UNKNOWN" else user,
    )


def _unwrap(dunder: Any) -> Any:
    """Newer releases inject proxies, which resolve against whichever loader is then active."""
    # Asked of the type, because a loader would take any attribute for the name of a module.
    return dunder.value() if callable(getattr(type(dunder), "value", None)) else dunder
