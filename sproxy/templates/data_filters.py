"""More of Salt's Jinja filters: for lists, maps, text and addresses, and those that are refused."""

from __future__ import annotations

import base64
import fnmatch
import hashlib
import hmac
import itertools
import posixpath
import random
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, NoReturn

import jinja2

from sproxy.templates.filters import FILTERS as COMMON
from sproxy.templates.filters import fail, plain

#: Salt makes a UUID of a name in this namespace.
_NAMESPACE = uuid.UUID("91633ebf-1c86-5e33-935a-28061f4b480e")
_SIZE = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)\s*([a-z]*)")
_UNIT = re.compile(r"b|([kmgtpezy])(ib|b)?")
_READS_FILES = "it reads this machine's files; use import_text, or a function in _modules"
_REFUSED = {
    **dict.fromkeys(
        ("file_hashsum", "is_bin_file", "is_empty", "is_text_file", "list_files", "which"),
        _READS_FILES,
    ),
    "get_uid": "it reads this machine's accounts; use a function in _modules",
    "dns_check": "it reaches the network from this machine; use a function in _modules",
    "http_query": "it reaches the network from this machine; use salt['http.query']",
}


def _refuse(name: str, *args: Any, **kwargs: Any) -> NoReturn:
    fail(f"the filter {name} is refused, as {_REFUSED[name]}")


def _json_query(data: Any, expr: str) -> Any:
    import jmespath

    return jmespath.search(expr, plain(data))


def _compare_dicts(old: Any = None, new: Any = None) -> dict[Any, Any]:
    old, new = old or {}, new or {}
    return {
        key: {"old": old.get(key, ""), "new": new.get(key, "")}
        for key in {**old, **new}
        if key not in old or key not in new or old[key] != new[key]
    }


def _to_entries(data: Any) -> list[dict[str, Any]]:
    if not isinstance(data, Mapping | list):
        fail("to_entries takes a map or a list")
    pairs = data.items() if isinstance(data, Mapping) else enumerate(data)
    return [{"key": key, "value": value} for key, value in pairs]


def _from_entries(entries: Iterable[Mapping[str, Any]]) -> dict[Any, Any]:
    found = {}
    for written in entries:
        entry = {key.lower(): value for key, value in written.items()}
        if key := entry.get("key") or entry.get("name"):
            found[key] = entry.get("value")
    return found


def _to_bytes(text: str | bytes, encoding: str | None = None, errors: str = "strict") -> bytes:
    return text if isinstance(text, bytes) else text.encode(encoding or "utf-8", errors)


def _encoded(data: Any, encoding: str | None = None) -> Any:
    if isinstance(data, Mapping):
        return {_encoded(key, encoding): _encoded(item, encoding) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [_encoded(item, encoding) for item in data]
    return _to_bytes(data, encoding) if isinstance(data, str) else data


def _mysql_to_dict(data: Iterable[str], key: str) -> dict[Any, Any]:
    lines = (line for line in data if line and not line.startswith("+"))
    header, *rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines] or [[]]
    records = (dict(zip(header, map(COMMON["to_num"], row), strict=True)) for row in rows)
    return {record[key]: record for record in records}


def _python(value: Any) -> str:
    import pprint

    return pprint.pformat(value)


def _xml(value: Any) -> str:
    """A map's plain values are attributes, and its maps and lists are elements."""
    from xml.dom import minidom

    document = minidom.Document()

    def add(parent: Any, tag: str, content: Any) -> None:
        if isinstance(content, list):
            for item in content:
                add(parent, tag, item)
            return
        element = parent.appendChild(document.createElement(tag))
        if not isinstance(content, dict):
            element.appendChild(document.createTextNode(str(content)))
            return
        for key, item in content.items():
            if isinstance(item, dict | list):
                add(element, key, item)
            else:
                element.setAttribute(key, str(item))

    data = plain(value)
    if not isinstance(data, dict) or len(data) != 1 or list in map(type, data.values()):
        fail("xml takes a map with one key, which names the outermost element")
    add(document, *data.popitem())
    return document.toprettyxml(indent=" ")


def _is_hex(value: Any) -> bool:
    try:
        int(value, 16)
    except (TypeError, ValueError):
        return False
    return True


def _human_to_bytes(size: Any, default_unit: str = "B", handle_metric: bool = False) -> int:
    found = _SIZE.fullmatch(str(size).strip().lower())
    unit = _UNIT.fullmatch(found[2] or default_unit.lower()) if found else None
    if not (found and unit):
        fail("human_to_bytes takes a size such as 512, 10K or 1.5GiB")
    step: int = 1000 if handle_metric and unit[2] == "b" else 1024
    number = float(found[1]) if "." in found[1] else int(found[1])
    return int(number * step ** " kmgtpezy".index(unit[1] or " "))


def _listed(value: str, patterns: str | Iterable[str]) -> bool:
    """Whether a pattern matches, as a glob or else as a regular expression."""
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        try:
            if fnmatch.fnmatch(value, pattern) or re.fullmatch(pattern, value):
                return True
        except re.error:  # it is only a glob
            continue
    return False


def _allowed(value: str, whitelist: Any = None, blacklist: Any = None) -> bool:
    return not _listed(value, blacklist or ()) and (not whitelist or _listed(value, whitelist))


def _to_snake_case(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", text).lower()


def _to_camelcase(text: str, uppercamel: bool = False) -> str:
    first, *rest = text.split("_")
    return "".join([first.capitalize() if uppercamel else first, *map(str.capitalize, rest)])


def _path_join(first: str, *rest: str) -> str:
    return posixpath.normpath(posixpath.join(first, *(part.lstrip("/") for part in rest)))


def _ipwrap(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_ipwrap(item) for item in value]
    return f"[{value}]" if COMMON["is_ipv6"](value) and "/" not in value else value


def _mac_bytes(mac: str) -> bytes:
    digits = re.sub("[-:. ]", "", mac)
    if len(digits) != 12:
        fail(f"{mac!r} is not a MAC address")
    return bytes.fromhex(digits)


def _signature(string: str, shared_secret: str) -> bytes:
    return hmac.digest(_to_bytes(shared_secret), _to_bytes(string), "sha256")


def _is_signed(string: str, shared_secret: str, challenge_hmac: str) -> bool:
    expected = base64.b64encode(_signature(string, shared_secret))
    return hmac.compare_digest(expected, _to_bytes(challenge_hmac))


def _random_bytes(count: int) -> bytes:
    return random.SystemRandom().randbytes(count)


def _random_hash(size: int = 9999999999, hash_type: str | None = None) -> str:
    number = random.SystemRandom().randint(0, size)
    return hashlib.new(hash_type or "md5", str(number).encode()).hexdigest()


def _sample(value: Sequence[Any], size: int, seed: Any = None) -> list[Any]:
    if seed is not None:  # as Salt does, so that a device keeps the servers that it has
        seed = hashlib.sha512(str(seed).encode()).hexdigest()
    return random.Random(seed).sample(value, size)


@jinja2.pass_context
def _method_call(context: Any, value: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """The sandbox judges the method, as it does one that a template calls directly."""
    sandbox = context.environment
    return sandbox.call(context, sandbox.getattr(value, name), *args, **kwargs)


FILTERS: Mapping[str, Callable[..., Any]] = MappingProxyType(
    {
        **{name: partial(_refuse, name) for name in _REFUSED},
        "json_query": _json_query,
        "compare_dicts": _compare_dicts,
        "to_entries": _to_entries,
        "from_entries": _from_entries,
        "mysql_to_dict": _mysql_to_dict,
        "dict_to_sls_yaml_params": lambda value, flow_style=False: COMMON["yaml"](
            [{key: item} for key, item in value.items()], flow_style
        ),
        "python": _python,
        "xml": _xml,
        "to_bytes": _to_bytes,
        **{
            f"json_{verb}_{kind}": _encoded
            for verb in ("encode", "decode")
            for kind in ("dict", "list")
        },
        "zip": zip,
        "zip_longest": itertools.zip_longest,
        "product": itertools.product,
        "permutations": itertools.permutations,
        "combinations": itertools.combinations,
        "combinations_with_replacement": itertools.combinations_with_replacement,
        "compress": itertools.compress,
        "sorted_ignorecase": lambda values: sorted(values, key=str.lower),
        "substring_in_list": lambda part, texts: any(part in text for text in texts),
        "check_whitelist_blacklist": _allowed,
        "contains_whitespace": lambda text: bool(re.search(r"\s", text)),
        "is_hex": _is_hex,
        "human_to_bytes": _human_to_bytes,
        "to_snake_case": _to_snake_case,
        "to_camelcase": _to_camelcase,
        "path_join": _path_join,
        "skip": lambda value: "",
        "method_call": _method_call,
        "ipwrap": _ipwrap,
        "mac_str_to_bytes": _mac_bytes,
        "uuid": lambda name: str(uuid.uuid5(_NAMESPACE, name)),
        "hmac": _is_signed,
        "hmac_compute": lambda string, shared_secret: _signature(string, shared_secret).hex(),
        "gen_mac": lambda prefix: f"{prefix}:{_random_bytes(3).hex(':').upper()}",
        "random_str": lambda size: base64.b64encode(_random_bytes(size)).decode()[:size],
        "random_hash": _random_hash,
        "rand_str": _random_hash,
        "random_sample": _sample,
        "random_shuffle": lambda value, seed=None: _sample(value, len(value), seed),
    }
)
