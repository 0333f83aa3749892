"""The filters and terms that a call names, merged with those of the pillar."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sproxy.core.data import lookup
from sproxy.core.errors import UsageError, suggest_or_list

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

Fields = dict[str, Any]

_NAME = re.compile(r"\w[\w.:/+-]{0,199}", re.ASCII)


@dataclass(frozen=True)
class Filter:
    name: str
    options: list[str]
    terms: dict[str, Fields]


class Policy:
    """What is given wins over the pillar, which is read only with `merge_pillar`."""

    def __init__(
        self,
        ctx: DeviceContext,
        pillar_key: str,
        merge_pillar: bool,
        pillarenv: str | None,
        saltenv: str | None,
    ) -> None:
        for name, given in (("pillarenv", pillarenv), ("saltenv", saltenv)):
            if given not in (None, ctx.config.saltenv, getattr(ctx.config, name, None)):
                raise UsageError(f"{name} is chosen for the whole job; use --{name} {given}")
        stored = lookup(ctx.pillar, pillar_key, None) if merge_pillar else None
        self._pillar = _by_name(stored, f"the pillar's {pillar_key!r}")
        self._hint = (
            f"the pillar's {pillar_key!r} has none"
            if merge_pillar
            else "pass merge_pillar=true to read the pillar"
        )

    def filters(self, given: Any, prepend: bool, only_lower_merge: bool) -> list[Filter]:
        named = _by_name(given, "filters")
        named = named if only_lower_merge else _merged(named, self._pillar, prepend)
        if not named:
            raise UsageError(f"there are no filters: none was given, and {self._hint}")
        return [
            self._filter(name, body.get("options"), _terms(name, body))
            for name, body in named.items()
        ]

    def filter(
        self, name: str, options: Any, given: Any, prepend: bool, only_lower_merge: bool
    ) -> Filter:
        terms = _by_name(given, f"the terms of {name}")
        if not only_lower_merge:
            stored = self._pillar.get(name, {})
            terms = _merged(terms, _terms(name, stored), prepend)
            options = options or stored.get("options")
        return self._filter(name, options, terms)

    def term(self, filter_name: str, options: Any, name: str, fields: Fields) -> Filter:
        """The filter's options say which list the term is in, so the pillar's count too."""
        options = options or self._pillar.get(filter_name, {}).get("options")
        return self._filter(filter_name, options, {checked_word(name, "a term's name"): fields})

    def _filter(self, name: str, options: Any, terms: dict[str, Fields]) -> Filter:
        if not terms:
            raise UsageError(f"the filter {name} has no terms: none was given, and {self._hint}")
        stored = _terms(name, self._pillar.get(name, {}))
        words = options if isinstance(options, list) else [options] if options else []
        return Filter(
            checked_word(name, "a filter's name"),
            [checked_word(word, f"an option of {name}") for word in words],
            {term: stored.get(term, {}) | fields for term, fields in terms.items()},
        )


def with_services(fields: Fields, source: Any, destination: Any) -> Fields:
    services = {"source_service": source, "destination_service": destination}
    return fields | {key: value for key, value in services.items() if value is not None}


def checked_word(value: object, what: str) -> str:
    """Data must not become further words or lines of config."""
    if (
        isinstance(value, bool)
        or not isinstance(value, str | int)
        or not _NAME.fullmatch(str(value))
    ):
        raise UsageError(f"{what} must be one word of letters, digits and dashes, not {value!r}")
    return str(value)


def _terms(name: str, body: Fields) -> dict[str, Fields]:
    for key in body.keys() - {"options", "terms"}:
        hint = suggest_or_list(str(key), ["options", "terms"])
        raise UsageError(f"the filter {name} has no key {key!r}{hint}")
    return _by_name(body.get("terms"), f"the terms of {name}")


def _by_name(listed: Any, what: str) -> dict[str, Fields]:
    """Read a list of maps with one key each. It is a list, as the order matters."""
    found: dict[str, Fields] = {}
    shape = f"{what} must be a list, with items such as '- NAME: {{...}}'"
    if not isinstance(listed, list | None):
        raise UsageError(shape)
    for item in listed or ():
        if not isinstance(item, Mapping) or len(item) != 1:
            raise UsageError(f"{shape}; check the indentation")
        ((key, body),) = item.items()
        name = checked_word(key, f"a name in {what}")
        if not isinstance(body, Mapping | None):
            raise UsageError(f"{shape}, and {name} holds no map")
        if name in found:
            raise UsageError(f"{name} stands twice in {what}; rename one")
        found[name] = dict(body or {})
    return found


def _merged(
    given: dict[str, Fields], stored: dict[str, Fields], prepend: bool
) -> dict[str, Fields]:
    """What the pillar has keeps its place there. The rest goes first, or else last."""
    new = {name: body for name, body in given.items() if name not in stored}
    known = {name: given.get(name, body) for name, body in stored.items()}
    return new | known if prepend else known | new
