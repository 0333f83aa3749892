"""Turns filters into a platform's config text, and the patterns for what that text owns."""

from __future__ import annotations

import contextlib
import logging
import pkgutil
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sproxy.changes.netacl.policy import Filter, checked_word
from sproxy.configtree import tree as trees
from sproxy.configtree.access_lists import is_remark
from sproxy.configtree.owning.texts import lines_of, written
from sproxy.core.errors import Refused, UsageError
from sproxy.platforms.definition import Platform

_TAG = re.compile(r"\$(Id|Date|Revision):\$")
_FILTER_PATH = re.compile(r"set (firewall (?:family \S+ )?filter \S+)")


@dataclass(frozen=True)
class Generated:
    text: str
    owns: list[str]


def generate(
    platform: Platform,
    filters: Sequence[Filter],
    revision_id: object = None,
    revision_no: object = None,
    one_term: bool = False,
) -> Generated:
    """With `one_term`, only the filter's single term is owned, and its other terms stay."""
    if not platform.changes.acl_generator:
        raise Refused(
            "netacl has no generator for this platform; load the list as text, with "
            "net.load_template and owns"
        )
    given = {"Id": revision_id, "Revision": revision_no}
    tags = {tag: checked_word(value, "a revision") for tag, value in given.items() if value}
    texts, owns = [], []
    for each in filters:
        text = _tidied(_rendered(platform, each), tags, platform)
        lists = _lists(text, platform)
        if not lists:
            raise UsageError(f"no term of {each.name} applies to this platform and address family")
        texts.append(text)
        owns += [_term(name, each, text, platform) for name in lists] if one_term else lists
    return Generated("\n".join(texts), owns)


def _rendered(platform: Platform, source: Filter) -> str:
    try:
        from aerleon.lib import policy

        from sproxy.changes.netacl.fields import refuse_in_entries, term_of
    except ImportError:
        raise Refused("netacl needs aerleon; run: pip install 'sproxy-net[acl]'") from None
    if "object-group" in source.options:
        raise UsageError(f"{source.name}: object-group needs named networks, which terms lack")
    generator = pkgutil.resolve_name(platform.changes.acl_generator)
    terms = []
    for name, fields in source.terms.items():
        with _explained(f"{source.name}: {name}"):
            terms.append(term_of(name, fields))
            if not platform.is_flat:
                refuse_in_entries(terms[-1], source.options)
    header = policy.Header()
    header.AddObject(policy.Target([generator._PLATFORM, source.name, *source.options]))
    # Its constructor would look the ports up in definitions that all threads share.
    whole: Any = policy.Policy.__new__(policy.Policy)
    whole.filters, whole.filename = [(header, terms)], ""
    with _explained(source.name):
        return str(generator(whole, 0))


@contextlib.contextmanager
def _explained(where: str) -> Iterator[None]:
    """aerleon's errors have no common base, and its log would set up the program's logging."""
    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    try:
        yield
    except Exception as exc:
        raise UsageError(f"{where}: {' '.join(str(exc).split())}") from None
    finally:
        logging.root.removeHandler(handler)


def _tidied(text: str, tags: dict[str, str], platform: Platform) -> str:
    """Without the date, and without the commands that delete a list before it is typed anew."""
    rows = []
    for row in text.splitlines():
        tag = _TAG.search(row)
        if tag and tag[1] in tags:
            rows.append(row.replace(tag[0], f"${tag[1]}: {tags[tag[1]]} $"))
        elif not tag and not row.startswith(platform.meaning.negation):
            rows.append(re.sub(r"^(\s*)replace: ?", r"\1", row))
    return written(lines_of("\n".join(rows), platform), platform)


def _lists(text: str, platform: Platform) -> list[str]:
    """The pattern for each list of a text that has more than remarks."""
    if platform.is_flat:
        paths = (_FILTER_PATH.match(row) for row in text.splitlines() if " term " in row)
        return list(dict.fromkeys(path[1] for path in paths if path))
    return [
        trees.shown(key)
        for key, entries in trees.parse(text, platform).items()
        if trees.is_access_list(key, platform) and not all(map(is_remark, entries))
    ]


def _term(name: str, source: Filter, text: str, platform: Platform) -> str:
    (term,) = source.terms
    if platform.is_flat:
        return f"{name} term {term}"
    if f"remark {term}" not in trees.parse(text, platform).get(name, {}):
        raise Refused(
            f"no remark would mark the term {term} in {name}, so it cannot be told from the "
            "others; load the whole filter"
        )
    return f"{name} > remark {term}"
