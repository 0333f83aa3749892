"""The Jinja filters that Salt's templates commonly use, under Salt's names."""

from __future__ import annotations

import base64
import datetime
import hashlib
import ipaddress
import json
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, NoReturn

import jinja2
import yaml

from sproxy.config.yamlio import load_yaml
from sproxy.core.data import deep_merge, lookup
from sproxy.templates.rendering import load_json

MAX_HOSTS = 1 << 20
_ONE_LINE = 1 << 30
_ADDRESS_KINDS = (
    "global", "private", "multicast", "loopback", "link_local", "reserved", "unspecified",
)  # fmt: skip


def fail(message: str) -> NoReturn:
    """A template's `raise("...")`."""
    raise jinja2.TemplateError(message)


def plain(value: Any) -> Any:
    """Turn lazy maps, tuples and generators into dicts and lists."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, str):
        return str.__str__(value)
    # An undefined value is iterable too, and raises its own error here.
    return [plain(item) for item in value] if _is_iter(value) else value


def _is_iter(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _yaml(value: Any, flow_style: bool = True) -> str:
    text = yaml.safe_dump(
        plain(value), default_flow_style=flow_style, allow_unicode=True, width=_ONE_LINE
    )
    return text.removesuffix("...\n").strip() if text.endswith("\n...\n") else text.strip()


def _json(value: Any, sort_keys: bool = True, indent: int | None = None) -> str:
    return json.dumps(plain(value), sort_keys=sort_keys, indent=indent, ensure_ascii=False)


def _to_bool(value: Any) -> bool:
    if isinstance(value, str):
        return value.lower() in ("yes", "true", "1")
    return value > 0 if isinstance(value, int | float) else bool(value)


def _flags(ignorecase: bool, multiline: bool) -> int:
    return (re.IGNORECASE if ignorecase else 0) | (re.MULTILINE if multiline else 0)


def _groups(
    find: Callable[..., Any], txt: Any, rgx: str, ignorecase: bool = False, multiline: bool = False
) -> tuple[Any, ...] | None:
    found = find(rgx, str(txt), _flags(ignorecase, multiline))
    return (found.groups() or (found[0],)) if found else None


def _replace(
    txt: Any, rgx: str, val: str, ignorecase: bool = False, multiline: bool = False
) -> str:
    return re.sub(rgx, val, str(txt), flags=_flags(ignorecase, multiline))


def _is_ip(versions: tuple[int, ...], value: Any, options: Any = None) -> bool:
    text = str(value)
    try:
        address = ipaddress.ip_interface(text).ip
    except ValueError:
        return False
    wanted = options.replace(",", " ").split() if isinstance(options, str) else options or ()
    kinds = ["global" if kind == "public" else kind.replace("-", "_") for kind in wanted]
    if unknown := [kind for kind in kinds if kind not in _ADDRESS_KINDS]:
        fail(f"an address filter only tests for {', '.join(_ADDRESS_KINDS)}; not {unknown[0]!r}")
    return address.version in versions and all(getattr(address, f"is_{kind}") for kind in kinds)


def _addresses(versions: tuple[int, ...], value: Any, options: Any = None) -> Any:
    if _is_iter(value):
        return [_addresses(versions, item) for item in value if _is_ip(versions, item, options)]
    if not _is_ip(versions, value, options):
        return None
    return str(ipaddress.ip_interface(value) if "/" in value else ipaddress.ip_address(value))


def _each(convert: Callable[[str], Any], value: Any, options: Any = None) -> Any:
    valid = _addresses((4, 6), value, options)
    return (
        [convert(item) for item in valid] if isinstance(valid, list) else valid and convert(valid)
    )


def _hosts(text: str) -> list[str]:
    network = ipaddress.ip_network(text, strict=False)
    if network.num_addresses > MAX_HOSTS:
        fail(f"{text} has more than {MAX_HOSTS} hosts")
    return [str(host) for host in network.hosts()]


def _unique(values: Iterable[Any], *args: Any, **kwargs: Any) -> list[Any]:
    if args or kwargs:  # Jinja's own filter of this name has options, and Salt's has none
        return list(jinja2.filters.do_unique(jinja2.Environment(), values, *args, **kwargs))
    values = list(values)
    try:
        return list(dict.fromkeys(values))
    except TypeError:
        return [item for index, item in enumerate(values) if item not in values[:index]]


def _difference(left: Iterable[Any], right: Any) -> list[Any]:
    return _unique(item for item in left if item not in right)


def _flatten(values: Iterable[Any], levels: int | None = None) -> list[Any]:
    flat = []
    for item in values:
        if isinstance(item, list | tuple) and levels != 0:
            flat += _flatten(item, levels and levels - 1)
        elif item is not None:
            flat.append(item)
    return flat


def _set_key(data: dict[str, Any], keys: str, value: Any, delimiter: str = ":") -> dict[str, Any]:
    *parents, last = keys.split(delimiter)
    node = data
    for key in parents:
        node = node.setdefault(key, {})
    node[last] = value
    return data


def _changing(empty: type, change: Callable[[Any, Any], object]) -> Callable[..., Any]:
    """Make a filter that changes the map or list at a path, and starts one where there is none."""

    def apply(data: dict[str, Any], keys: str, value: Any, delimiter: str = ":") -> dict[str, Any]:
        found = lookup(data, keys, None, delimiter) or empty()
        change(found, value)
        return _set_key(data, keys, found, delimiter)

    return apply


def _within(values: Any, networks: Iterable[str] | None) -> Any:
    if networks is None:
        return values
    if isinstance(values, Mapping):
        return {key: _within(addresses, networks) for key, addresses in values.items()}
    parsed = [ipaddress.ip_network(network) for network in networks]
    return [item for item in values if any(ipaddress.ip_address(item) in net for net in parsed)]


def _compare_lists(old: Any = None, new: Any = None) -> dict[str, list[Any]]:
    sides = {"new": _difference(new or (), old or ()), "old": _difference(old or (), new or ())}
    return {side: items for side, items in sides.items() if items}


def _strftime(date: Any = None, format: str = "%Y-%m-%d") -> str:
    if date is None or date == "now":
        date = datetime.datetime.now()
    elif isinstance(date, int | float):
        date = datetime.datetime.fromtimestamp(date)
    elif isinstance(date, str):
        date = datetime.datetime.fromisoformat(date)
    return str(date.strftime(format))


def _digest(name: str, value: Any) -> str:
    return hashlib.new(name, str(value).encode()).hexdigest()


def _to_num(value: Any) -> Any:
    for kind in (int, float):
        try:
            return kind(str(value))
        except ValueError:
            continue
    return value


FILTERS: Mapping[str, Callable[..., Any]] = MappingProxyType(
    {
        "yaml": _yaml,
        "json": _json,
        "yaml_encode": _json,
        "yaml_dquote": lambda value: _json(str(value)),
        "yaml_squote": lambda value: "'" + str(value).replace("'", "''") + "'",
        "load_yaml": lambda text: load_yaml(str(text), "load_yaml"),
        "load_json": lambda text: load_json(str(text), "load_json"),
        "load_text": str,
        "to_bool": _to_bool,
        "to_num": _to_num,
        "str_to_num": _to_num,
        "quote": lambda value: shlex.quote(str(value)),
        "strftime": _strftime,
        "date_format": _strftime,
        "regex_search": partial(_groups, re.search),
        "regex_match": partial(_groups, re.match),
        "regex_replace": _replace,
        "regex_escape": lambda value: re.escape(str(value)),
        "is_ip": partial(_is_ip, (4, 6)),
        "is_ipv4": partial(_is_ip, (4,)),
        "is_ipv6": partial(_is_ip, (6,)),
        "ipaddr": partial(_addresses, (4, 6)),
        "ipv4": partial(_addresses, (4,)),
        "ipv6": partial(_addresses, (6,)),
        "ip_host": partial(_each, lambda text: str(ipaddress.ip_interface(text))),
        "network_hosts": partial(_each, _hosts),
        "filter_by_networks": _within,
        "network_size": partial(
            _each, lambda text: ipaddress.ip_network(text, False).num_addresses
        ),
        "is_list": lambda value: isinstance(value, list),
        "is_iter": _is_iter,
        "sequence": lambda value: (
            value if isinstance(value, list | tuple | set | dict) else [value]
        ),
        "unique": _unique,
        "union": lambda left, right: _unique([*left, *right]),
        "intersect": lambda left, right: _unique(item for item in left if item in right),
        "difference": _difference,
        "symmetric_difference": lambda a, b: _difference(a, b) + _difference(b, a),
        "compare_lists": _compare_lists,
        "flatten": _flatten,
        "avg": lambda values: sum(values) / len(values),
        "exactly_one_true": lambda values: sum(map(bool, values)) == 1,
        "exactly_n_true": lambda values, amount=1: sum(map(bool, values)) == amount,
        "traverse": lookup,
        "set_dict_key_value": _set_key,
        "update_dict_key_value": _changing(dict, dict.update),
        "append_dict_key_value": _changing(list, list.append),
        "extend_dict_key_value": _changing(list, list.extend),
        "merge": deep_merge,
        "base64_encode": lambda value: base64.b64encode(str(value).encode()).decode(),
        "base64_decode": lambda value: base64.b64decode(str(value)).decode(),
        **{name: partial(_digest, name) for name in ("md5", "sha1", "sha256", "sha512")},
    }
)
TESTS: Mapping[str, Callable[..., Any]] = MappingProxyType(
    {
        "match": lambda *args, **kwargs: _groups(re.match, *args, **kwargs) is not None,
        "list": FILTERS["is_list"],
    }
)
GLOBALS: Mapping[str, Callable[..., Any]] = MappingProxyType({"raise": fail, "odict": dict})
