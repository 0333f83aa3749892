"""The small parts of `salt.utils` and `salt.ext.six`. Each class stands for one module."""

from __future__ import annotations

import builtins
import collections
import contextlib
import copy
import functools
import importlib.util
import io
import ipaddress
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from datetime import datetime, timezone
from typing import IO, Any

import yaml

from sproxy.config.yamlio import load_yaml
from sproxy.core.data import lookup
from sproxy.core.errors import ConfigError
from sproxy.core.plain import plain
from sproxy.plugins.salt.exceptions import CommandExecutionError, SaltInvocationError
from sproxy.templates import filters

Func = Callable[..., Any]


class Json:
    JSONDecodeError = json.JSONDecodeError
    load = json.load
    loads = json.loads
    dump = functools.partial(json.dump, default=filters.plain)
    dumps = functools.partial(json.dumps, default=filters.plain)


class Yaml:
    YAMLError = yaml.YAMLError

    @staticmethod
    def safe_load(stream: str | bytes | IO[Any]) -> Any:
        text = stream if isinstance(stream, str | bytes) else stream.read()
        try:
            return load_yaml(Strings.to_str(text), str(getattr(stream, "name", "<text>")))
        except ConfigError as exc:
            raise yaml.YAMLError(str(exc)) from None

    @staticmethod
    def safe_dump(data: Any, stream: IO[str] | None = None, **options: Any) -> Any:
        options = {"allow_unicode": True, "default_flow_style": None, **options}
        return yaml.safe_dump(plain(data), stream, **options)

    load, dump = safe_load, safe_dump


class Files:
    @staticmethod
    def fopen(path: str, mode: str = "r", *args: Any, **options: Any) -> Any:
        if "b" not in mode and len(args) < 2:
            options.setdefault("encoding", "utf-8")
        return open(path, mode, *args, **options)

    @staticmethod
    def mkstemp(*args: Any, **options: Any) -> Any:
        descriptor, path = tempfile.mkstemp(*args, **options)
        os.close(descriptor)
        return path

    @staticmethod
    def safe_rm(path: str) -> None:
        with contextlib.suppress(OSError):
            os.remove(path)


class Platform:
    is_proxy = staticmethod(lambda: True)
    is_linux = staticmethod(lambda: sys.platform == "linux")
    is_darwin = staticmethod(lambda: sys.platform == "darwin")
    is_windows = staticmethod(lambda: sys.platform == "win32")
    is_freebsd = staticmethod(lambda: sys.platform.startswith("freebsd"))


class Args:
    @staticmethod
    def clean_kwargs(**kwargs: Any) -> dict[str, Any]:
        return {key: value for key, value in kwargs.items() if not key.startswith("__")}

    @staticmethod
    def invalid_kwargs(invalid_kwargs: Iterable[str], raise_exc: bool = True) -> str:
        message = f"these keyword arguments are not valid: {', '.join(invalid_kwargs)}"
        if raise_exc:
            raise SaltInvocationError(message)
        return message

    @staticmethod
    def split_input(val: Any, mapper: Func = lambda item: item) -> list[Any]:
        items = val if isinstance(val, list) else [part.strip() for part in str(val).split(",")]
        return list(map(mapper, items))


class Data:
    @staticmethod
    def traverse_dict(data: Any, key: str, default: Any = None, delimiter: str = ":") -> Any:
        return lookup(data, key, default, delimiter)

    traverse_dict_and_list = traverse_dict

    @staticmethod
    def is_true(value: Any = None) -> bool:
        with contextlib.suppress(TypeError, ValueError):
            return float(value) > 0
        return value.lower() == "true" if isinstance(value, str) else bool(value)


class DictUpdate:
    @staticmethod
    def update(
        dest: Any, upd: Mapping[Any, Any], recursive_update: bool = True, merge_lists: bool = False
    ) -> Any:
        for key, new in upd.items():
            old = dest.get(key) if recursive_update else None
            if isinstance(old, MutableMapping) and isinstance(new, Mapping):
                new = DictUpdate.update(old, new, merge_lists=merge_lists)
            elif merge_lists and isinstance(old, list) and isinstance(new, list):
                new = old + [item for item in new if item not in old]
            dest[key] = new
        return dest

    @staticmethod
    def merge(
        obj_a: Any,
        obj_b: Any,
        strategy: str = "smart",
        renderer: str = "yaml",
        merge_lists: bool = False,
    ) -> Any:
        if strategy not in ("smart", "recurse"):
            raise SaltInvocationError(f"sproxy merges by 'recurse' only, not by {strategy!r}")
        return DictUpdate.merge_recurse(obj_a, obj_b, merge_lists)

    @staticmethod
    def merge_recurse(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
        return DictUpdate.update(copy.deepcopy(obj_a), obj_b, merge_lists=merge_lists)


class Paths:
    which = shutil.which
    join = os.path.join

    @staticmethod
    def which_bin(exes: Iterable[str]) -> str | None:
        return next(filter(None, map(shutil.which, exes)), None)


class Strings:
    @staticmethod
    def to_str(s: Any, encoding: str | None = None, errors: str = "strict") -> str:
        return s if isinstance(s, str) else str(s, encoding or "utf-8", errors)

    @staticmethod
    def to_bytes(s: Any, encoding: str | None = None, errors: str = "strict") -> bytes:
        if isinstance(s, bytes | bytearray):
            return bytes(s)
        return bytes(s, encoding or "utf-8", errors)

    to_num = staticmethod(filters.FILTERS["to_num"])
    to_unicode = to_str


def _needing(missing: list[str], fallback: Func | None = None) -> Callable[[Func], Func]:
    """A decorator for a function that cannot run while anything is missing."""

    def decorate(func: Func) -> Func:
        @functools.wraps(func)
        def instead(*args: Any, **kwargs: Any) -> Any:
            if fallback:
                return fallback(*args, **kwargs)
            raise CommandExecutionError(f"{func.__name__} needs {' and '.join(missing)}")

        return instead if missing else func

    return decorate


class Decorators:
    memoize = functools.cache

    @staticmethod
    def depends(*needs: Any, fallback_function: Func | None = None) -> Callable[[Func], Func]:
        def met(need: Any, func: Func) -> bool:
            if not isinstance(need, str):
                return bool(need)
            top = need.partition(".")[0]
            return top in getattr(func, "__globals__", ()) or bool(importlib.util.find_spec(top))

        def decorate(func: Func) -> Func:
            unmet = [need for need in needs if not met(need, func)]
            missing = [n if isinstance(n, str) else "its @depends condition" for n in unmet]
            return _needing(missing, fallback_function)(func)

        return decorate


class PathDecorators:
    @staticmethod
    def which(exe: str) -> Callable[[Func], Func]:
        return _needing([] if shutil.which(exe) else [f"the program {exe}"])


class State:
    @staticmethod
    def gen_tag(low: Mapping[str, Any]) -> str:
        return "_|-".join(str(low[key]) for key in ("state", "__id__", "name", "fun"))


class Compat:
    ipaddress = ipaddress


class Defaults:
    DEFAULT_TARGET_DELIM = ":"


class Jid:
    @staticmethod
    def gen_jid(opts: Any = None) -> str:
        return f"{datetime.now(timezone.utc):%Y%m%d%H%M%S%f}"


class Returners:
    @staticmethod
    def get_returner_options(
        virtualname: str, ret: Any = None, attrs: Any = None, **given: Any
    ) -> dict[str, Any]:
        """Each option is NAME.KEY or NAME: {KEY}; the job's alternative config and kwargs win."""
        if given.get("profile_attr"):
            raise SaltInvocationError("sproxy has no returner profiles; drop profile_attr")
        ret, get = ret or {}, given["__salt__"]["config.get"]
        names = [f"{ret['ret_config']}.{virtualname}"] if ret.get("ret_config") else []
        options = dict(given.get("defaults") or {})
        for option, key in (attrs or {}).items():
            found = (get(f"{n}{s}{key}", None) for n in (*names, virtualname) for s in ".:")
            options[option] = next((v for v in found if v is not None), options.get(option))
        options = {option: value for option, value in options.items() if value is not None}
        return options | (ret.get("ret_kwargs") or {})


class RosterFile:
    get_roster_file = staticmethod(lambda options: options["roster_file"])


class Odict:
    OrderedDict = collections.OrderedDict


class Six:
    PY2, PY3 = False, True
    text_type, binary_type = str, bytes
    string_types, integer_types = (str,), (int,)
    StringIO, BytesIO = io.StringIO, io.BytesIO
    ensure_str = ensure_text = Strings.to_str
    ensure_binary = Strings.to_bytes
    iteritems = staticmethod(lambda data: iter(data.items()))
    iterkeys = staticmethod(lambda data: iter(data.keys()))
    itervalues = staticmethod(lambda data: iter(data.values()))


class Moves:
    range, zip, map, filter = builtins.range, builtins.zip, builtins.map, builtins.filter
    reduce, StringIO = functools.reduce, io.StringIO


def _everything(pool: Any, *args: Any, **kwargs: Any) -> Any:
    return pool


class Roster:
    """salt-sproxy's matchers for rosters. A roster is asked for `*`, so they keep every device."""

    glob = load_cache = _everything
    TGT_FUN: Mapping[str, Func] = {"glob": _everything}
