"""A nested part of the config that knows its own line, and reads maps in each of Salt's shapes."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sproxy.config.schema import convert
from sproxy.config.yamlio import read_text
from sproxy.core.errors import ConfigError, SproxyError, suggest

if TYPE_CHECKING:
    from sproxy.config.keys import Config


@dataclass(frozen=True)
class Section:
    config: Config
    #: The keys and list positions that lead here from the top of the file.
    path: tuple[Any, ...]
    value: Any

    @classmethod
    def of(cls, config: Config, key: str) -> Section:
        return cls(config, (key,), getattr(config, key))

    def child(self, step: Any, value: Any) -> Section:
        return Section(self.config, (*self.path, step), value)

    def error(self, problem: object) -> ConfigError:
        keys = [step for step in self.path if isinstance(step, str)]
        return ConfigError(": ".join([*self._place(), *keys, str(problem)]))

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this place to an error that has none."""
        try:
            yield
        except SproxyError as exc:
            raise self.error(exc) from None

    def items(self) -> list[Section]:
        """A list's items. A single value is a list of one."""
        if isinstance(self.value, list):
            return [self.child(at, item) for at, item in enumerate(self.value)]
        return [] if self.value is None else [self]

    def pairs(self, form: str, *, bare: bool = False) -> list[tuple[str, Section]]:
        """The entries of a map or a list of maps. With `bare`, a name alone is an entry too."""
        found = []
        for item in self.items():
            if isinstance(item.value, Mapping):
                found += [(str(k), item.child(str(k), v)) for k, v in item.value.items()]
            elif bare and isinstance(item.value, str):
                found.append((item.value, item.child(item.value, None)))
            else:
                raise item.error(f"must be a map or a list of maps, such as `{form}`")
        return found

    def entries(
        self, form: str, known: Collection[str] | None = None, *, bare: bool = False
    ) -> dict[str, Section]:
        """`pairs`, where each key comes once, and is among the `known` if those are given."""
        found: dict[str, Section] = {}
        for key, entry in self.pairs(form, bare=bare):
            if key in found:
                raise entry.error("is given twice; remove or merge one")
            if known is not None and key not in known:
                raise entry.unknown(key, known)
            found[key] = entry
        return found

    def unknown(self, word: str, known: Collection[str]) -> ConfigError:
        hint = suggest(word, known) or f"; choose from {', '.join(known)}"
        return self.error(f"{word!r} is not known here{hint}")

    def read(self, kind: Any) -> Any:
        if self.value is None:
            raise self.error("has no value; give it one, or remove it")
        try:
            return convert(self.value, kind)
        except ValueError as exc:
            raise self.error(exc) from None

    def _place(self) -> list[str]:
        """The loader keeps only top-level lines, so an error parses the file again for the rest."""
        import yaml

        if not (written := self.config._written.places.get(self.path[0])):
            return []
        file, _, line = written.rpartition(":")
        with contextlib.suppress(yaml.YAMLError, ConfigError, LookupError, RecursionError):
            node = yaml.compose(read_text(file), yaml.SafeLoader)
            for step in self.path:
                if isinstance(node, yaml.MappingNode):
                    start, node = {str(k.value): (k, v) for k, v in node.value}[step]
                elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                    start = node = node.value[step]
                else:
                    break
                line = str(start.start_mark.line + 1)
        return [f"{file}:{line}"]


def option(entries: Mapping[str, Section], key: str, kind: Any, default: Any) -> Any:
    return entries[key].read(kind) if key in entries else default
