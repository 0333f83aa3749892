"""Read an inventory in Ansible's INI format. Errors never quote a line, which may be secret."""

from __future__ import annotations

import ast
import re
import shlex
import warnings
from typing import Any

from sproxy.config.secrets import is_secret_key
from sproxy.config.yamlio import CREDENTIAL_KEYS, scalar
from sproxy.core.errors import ConfigError, suggest
from sproxy_roster.ansible.model import Model

_SECTION = re.compile(r"\[([^:\]\s]+)(?::(\w+))?\]\s*(#.*)?")
_CHILD = re.compile(r"([^:\]\s]+)\s*(#.*)?")
_NEEDS_SHLEX = re.compile(r"""['"\\#]""")
_LITERAL = re.compile(r"""[\[{('"]|[ur]['"]|(True|False|None)\b|[-+]?[0-9.]+\s*[,#]""")


def read_ini(model: Model, text: str, source: str) -> None:
    declared = set(model.groups)
    mentioned: dict[str, str] = {}
    group, kind = "ungrouped", "hosts"
    for number, line in enumerate(text.split("\n"), 1):
        line, place = line.strip(), f"{source}:{number}"
        if not line or line[0] in "#;":
            continue
        if line[0] == "[" and (section := _SECTION.fullmatch(line)):
            group, kind = section[1], section[2] or "hosts"
            if kind not in ("hosts", "vars", "children"):
                raise ConfigError(f"{place}: a section is [name], [name:vars] or [name:children]")
            model.group(group, place)
            mentioned.setdefault(group, place)
            if kind != "vars":
                declared.add(group)
        elif line[0] == "[" and line[-1] == "]":
            raise ConfigError(f"{place}: a group's name cannot be empty or hold a space")
        elif kind == "hosts":
            pattern, *pairs = _words(line, place)
            if pattern == "---" or (pattern.endswith(":") and not pattern.endswith("::")):
                raise ConfigError(f"{place}: this looks like YAML; name the file *.yml")
            if "," in pattern or "`" in pattern:
                raise ConfigError(f"{place}: this is no host's name; is the file an inventory?")
            if "=" in pattern:
                raise ConfigError(
                    f"{place}: a host's line starts with its name; "
                    f"a group's variables go under [{group}:vars]"
                )
            model.add_hosts(pattern, group, dict(_variable(pair, place) for pair in pairs), place)
        elif kind == "vars":
            model.set_variables(group, dict([_variable(line, place)]), place)
        elif child := _CHILD.fullmatch(line):
            model.group(child[1], place).parents.add(group)
            mentioned.setdefault(child[1], place)
        else:
            raise ConfigError(f"{place}: under [{group}:children], each line is one group's name")
    for name, place in mentioned.items():
        if name not in declared:
            hint = suggest(name, declared) or f"; add a [{name}] section"
            raise ConfigError(f"{place}: there is no group {name!r}{hint}")


def _words(line: str, place: str) -> list[str]:
    if not _NEEDS_SHLEX.search(line):
        return line.split()
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.whitespace += "\xa0"
    try:
        return list(lexer)
    except ValueError:
        raise ConfigError(f"{place}: a quote is not closed, or the line ends in '\\'") from None


def _variable(text: str, place: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise ConfigError(f"{place}: write each variable as key=value; quote a value with spaces")
    parsed = _value(value)
    if not isinstance(parsed, str) and (key in CREDENTIAL_KEYS or is_secret_key(key)):
        return key, value
    return key, parsed


def _value(text: str) -> Any:
    """Read a Python literal as Ansible does, but a number only if it prints back the same."""
    if not _LITERAL.match(text):
        number = scalar(text)
        return number if type(number) in (int, float) else text
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            value = ast.literal_eval(text)
        if type(value) in (int, float) and repr(value) != text.partition("#")[0].strip():
            return text
        return _plain(value)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError("not plain data")
