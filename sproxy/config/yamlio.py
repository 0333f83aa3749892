"""Read YAML as people type it: text stays text, and an error never quotes the file.

Values are built straight from libyaml's events. That is several times faster than PyYAML's
constructors, and it does not recurse, so no amount of nesting can overflow the C stack.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from sproxy.config.secrets import is_secret_key
from sproxy.core.errors import ConfigError
from sproxy.core.text import decode_file

MAX_BYTES = 256 * 1024 * 1024
MAX_DEPTH = 100
#: Aliases may expand to this many values, plus ALIAS_RATIO for each value that is written out.
ALIAS_ALLOWANCE = 1_000_000
ALIAS_RATIO = 200

#: The value of any of these keys is text exactly as typed, even `yes`, `null` or `1234`.
CREDENTIAL_KEYS = frozenset(
    "username user password passwd pass secret passphrase priv_passwd token enable_password "  # noqa: SIM905
    "ansible_user ansible_password ansible_ssh_pass ansible_become_password".split()
)

_WORDS = {
    spelling: value
    for words, value in (("true yes on", True), ("false no off", False), ("null ~", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_NUMBER = re.compile(r"-?[0-9]{1,100}(\.[0-9]+)?(e[-+][0-9]+)?")
_TAG = "tag:yaml.org,2002:"
_QUOTE_IT = "if this is text, put it in quotes"
_NO_KEY: Any = object()
_MERGE: Any = object()


def read_bytes(path: str | Path) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as exc:
        raise ConfigError(f"{path}: cannot be read: {exc.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path}: is larger than {MAX_BYTES >> 20} MB; split it")
    return data


def read_text(path: str | Path) -> str:
    """Read a file that is UTF-8, -16 or -32, with or without a BOM, with any line ends."""
    return file_text(read_bytes(path), path)


def file_text(data: bytes, path: str | Path) -> str:
    """The text of the bytes that were read from `path`, with plain line ends."""
    try:
        text = decode_file(data)
    except UnicodeDecodeError as exc:
        line = data.count(b"\n", 0, exc.start) + 1
        raise ConfigError(
            f"{path}:{line}: is not valid UTF-8 or UTF-16; save it as UTF-8"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def scalar(text: str) -> Any:
    """Give unquoted text its type. It is a number only if that prints back as the same text."""
    return _WORDS[text] if text in _WORDS else _number(text)


def load_yaml(text: str, source: str) -> Any:
    """Parse one YAML document. `source` names it in errors."""
    return _load(text, source, names=False)[0]


def load_entries(text: str, source: str) -> list[tuple[str, int, Any]]:
    """Parse a top-level map into (name exactly as typed, line, value)."""
    data, lines = _load(text, source, names=True)
    if data is None:
        return []
    if not isinstance(data, dict):
        raise ConfigError(f"{source}: must be a map, with one 'name:' for each entry")
    return [(str(name), lines.get(name, 0) + 1, value) for name, value in data.items()]


def _number(text: str) -> Any:
    if found := _NUMBER.fullmatch(text):
        number = float(text) if found.lastindex else int(text)
        if repr(number) == text:
            return number
    return text


class _Fault(Exception):
    """What is wrong, and the event at which it was found."""


def _load(text: str, source: str, *, names: bool) -> tuple[Any, dict[Any, int]]:
    import yaml

    try:
        return _build(getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text).get_event, names)
    except _Fault as fault:
        problem, line = fault.args[0], fault.args[1].start_mark.line
    except yaml.MarkedYAMLError as exc:
        line = exc.problem_mark.line if exc.problem_mark else 0
        problem = f"{exc.problem}{_hint(text, line, exc)}"
    except (yaml.YAMLError, UnicodeError):
        bad = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, bad.start()) if bad else 0
        problem = "holds a control character; remove it, or escape it inside double quotes"
    raise ConfigError(f"{source}:{line + 1}: {problem}")


def _hint(text: str, line: int, error: Any) -> str:
    nearby = "\n".join(text.split("\n", line + 1)[max(line - 1, 0) : line + 1])
    if re.search(r"(^ *|:)[\t\xa0]", nearby, re.MULTILINE):
        return "; use plain spaces, not tabs or non-breaking spaces"
    if error.context_mark and error.context_mark.line != line:
        return f" ({error.context} that starts on line {error.context_mark.line + 1})"
    return "; check the indentation, and quote values that hold punctuation"


def _tagged(event: Any) -> Any:
    kind, text = event.tag.removeprefix(_TAG), event.value
    if kind in ("!", "str", "timestamp", "python/unicode"):
        return text
    if kind == "null" or (kind == "bool" and text in _WORDS):
        return _WORDS.get(text)
    if kind in ("int", "float"):
        try:
            return int(text) if kind == "int" else float(text)
        except ValueError:
            raise _Fault(f"the value is not a valid !!{kind}", event) from None
    raise _Fault(f"a value that starts with '!' is a tag that is not supported; {_QUOTE_IT}", event)


def _glued(key: object) -> str | None:
    """`{password:hush}` is one key with no value, which nothing would know to mask."""
    found = re.match(r"([\w.-]+)[:= ].", str(key))
    return found[1] if found and is_secret_key(found[1]) else None


def _merge(target: dict[Any, Any], merges: list[Any], event: Any) -> dict[Any, Any]:
    merged: dict[Any, Any] = {}
    for merge in merges:
        for layer in reversed(merge) if isinstance(merge, list) else [merge]:
            if not isinstance(layer, dict):
                raise _Fault("'<<' takes a map or a list of maps, as in '<<: *defaults'", event)
            merged.update(layer)
    return merged | target


def _build(next_event: Any, names: bool) -> tuple[Any, dict[Any, int]]:
    """Turn events into a value, and give the line of each top-level key.

    This is the hot loop for large rosters, which is why it is one function with local state.
    """
    from yaml import events

    scalar_event, map_start = events.ScalarEvent, events.MappingStartEvent
    starts = (map_start, events.SequenceStartEvent)
    ends = (events.MappingEndEvent, events.SequenceEndEvent)
    documents: list[Any] = []
    # The open collection, the key that awaits its value, its keys' lines and its '<<' values.
    node: Any = documents
    key: Any = None
    lines: list[int] = []
    merges: list[Any] = []
    stack: list[tuple[Any, ...]] = []
    anchors: dict[str, tuple[Any, str | None, int, int]] = {}  # value, text, size, height
    typed: dict[str, Any] = dict(_WORDS)
    top_lines: dict[Any, int] = {}
    written = aliased = deepest = 0
    value: Any
    while True:
        event = next_event()
        kind = type(event)
        written += 1
        if kind is scalar_event:
            value = text = event.value
            if event.tag is not None:
                value, text = _tagged(event), None
            elif event.style:
                text = None
            elif key is _NO_KEY:
                if text == "<<":
                    key = _MERGE
                    continue
                if text[-1:].isdigit() and not (names and len(stack) == 1):
                    value = _number(text)
            elif text in typed:
                value = typed[text]
            else:
                value = typed[text] = _number(text)
            if event.anchor is not None:
                if text == "" and key in CREDENTIAL_KEYS:
                    raise _Fault(f"a value that starts with '&' is an anchor; {_QUOTE_IT}", event)
                anchors[event.anchor] = (value, text, 1 + len(event.value) // 100, 0)
        elif kind in starts:
            if event.tag not in (None, _TAG + "map", _TAG + "seq"):
                raise _Fault("this tag is not supported; remove it", event)
            stack.append((node, key, lines, merges, event, written + aliased, deepest))
            deepest = len(stack)
            if deepest > MAX_DEPTH:
                raise _Fault(f"is nested more than {MAX_DEPTH} levels deep", event)
            node, key, lines, merges = (
                ({}, _NO_KEY, [], []) if kind is map_start else ([], None, [], [])
            )
            continue
        elif kind in ends:
            value, text = node, None
            if len(stack) == 1 and lines:
                top_lines = dict(zip(node, lines, strict=True))
            if merges:
                value = _merge(node, merges, stack[-1][4])
            node, key, lines, merges, event, before, outer = stack.pop()
            if event.anchor is not None:
                anchors[event.anchor] = (
                    value,
                    None,
                    written + aliased - before,
                    deepest - len(stack),
                )
            if outer > deepest:
                deepest = outer
        elif kind is events.AliasEvent:
            if event.anchor not in anchors:
                raise _Fault(f"'*' refers to no anchor that is complete above; {_QUOTE_IT}", event)
            value, text, size, height = anchors[event.anchor]
            aliased += size
            deepest = max(deepest, len(stack) + height)
            if aliased > ALIAS_ALLOWANCE + ALIAS_RATIO * written or deepest > MAX_DEPTH:
                raise _Fault("aliases expand to too much data; nest fewer of them", event)
        elif kind is events.StreamEndEvent:
            return (documents[0] if documents else None), top_lines
        else:
            continue

        if key is _NO_KEY:
            if kind is not scalar_event and (value is None or isinstance(value, dict | list)):
                raise _Fault(f"a key cannot be a map or a list; {_QUOTE_IT}", event)
            if value in node:
                first = lines[list(node).index(value)] + 1
                hidden = any(is_secret_key(outer[1], "snmp") for outer in stack)
                name = "this key" if hidden else repr(value)
                raise _Fault(f"{name} is already on line {first}; remove or rename one", event)
            key = value
            lines.append(event.start_mark.line)
        elif type(node) is list:
            if stack:
                node.append(value)
            elif value is not None:
                if documents:
                    raise _Fault("a second document starts here; remove the '---' above", event)
                documents.append(value)
        else:
            if key is _MERGE:
                merges.append(value)
            elif text == "" and stack[-1][4].flow_style and (glued := _glued(key)):
                raise _Fault(f"put ': ' between {glued} and its value", event)
            else:
                node[key] = text if text and key in CREDENTIAL_KEYS else value
            key = _NO_KEY
