"""Keep a template from printing a value that nobody meant as text.

Jinja prints a null as `None` and an unquoted `no` as `False`, and a device takes either as a name.
Each printed expression is therefore wrapped, when the template is compiled, in a check.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from jinja2 import TemplateError, nodes

from sproxy.config.secrets import is_secret_key

#: A null as a YAML value. Unlike `null`, it is one under `password:` too.
YAML_NULL = "!!null "
#: Filters that turn whatever they are given into text.
_TEXT_FILTERS = frozenset(
    "base64_encode capitalize center e escape format indent join lower md5 quote regex_replace "  # noqa: SIM905
    "replace sha1 sha256 sha512 string title trim truncate upper yaml_dquote yaml_squote".split()
)
#: With these, a template asks for a boolean as text.
_BOOLEAN_FILTERS = ("lower", "string")
#: `{{ names.append(x) }}` is written for its effect.
_MUTATORS = ("append", "extend", "insert", "update", "remove", "sort", "reverse", "clear", "add")
_BEFORE_SECRET = re.compile(
    r"(?:^|\s)(?:community|password|passwd|secret|key|key-string|md5|psk"
    r"|(?:authentication|pre-shared)-key|encrypted-password)(?: +\d{1,2})? +\"?$"
)
_BEFORE_YAML_VALUE = re.compile(r"(?:: |^ *- |[\[,]) *$")
_AFTER_YAML_VALUE = re.compile(r" *(?:$|[\n#,\]}])")


class NotText(TemplateError):
    """Its message names an expression, and never quotes a value."""


def guard(node: nodes.Node, *, config: bool) -> None:
    """Add the checks to a parsed template, which gives `config` text or else YAML."""
    if isinstance(node, nodes.Output):
        _guard_output(node, config)
    elif isinstance(node, nodes.Assign) and config and isinstance(node.node, nodes.Expr):
        _guard_parts(node.node, config)
    else:
        if isinstance(node, nodes.AssignBlock) and node.filter is not None:
            config = config and node.filter.name not in ("load_yaml", "load_json")
        for child in node.iter_child_nodes():
            guard(child, config=config)


def _guard_output(output: nodes.Output, config: bool) -> None:
    items, line = output.nodes, ""
    for at, item in enumerate(items):
        if isinstance(item, nodes.TemplateData):
            line = (line + item.data).rpartition("\n")[2]
            continue
        before, line = line, line + "x"
        if before.lstrip().startswith(("#", "!") if config else "#"):
            continue
        # What follows is only known if it is plain text.
        after = "".join(getattr(following, "data", "x") for following in items[at + 1 : at + 2])
        _guard_parts(item, config)
        items[at] = _checked(item, _check_for(item, before, after, config))


def _check_for(item: nodes.Expr, before: str, after: str, config: bool) -> str:
    """The name of the check that suits an expression between these two texts."""
    if isinstance(item, nodes.Call) and getattr(item.node, "attr", "") in _MUTATORS:
        return "effect"
    stands_alone = not after[:1].strip('"; \n') and not isinstance(item, nodes.CondExpr)
    if stands_alone and _BEFORE_SECRET.search(before):
        return "secret"
    if config:
        return "secret" if is_secret_key(_name(item)) else "word"
    if _BEFORE_YAML_VALUE.search(before) and _AFTER_YAML_VALUE.match(after):
        return "value"
    return "word" if re.search(r"\w +$", before) else "present"


def _guard_parts(node: nodes.Expr, config: bool) -> None:
    """Check the values that an expression turns into text before the whole is printed."""
    if isinstance(node, nodes.CondExpr):
        _guard_parts(node.expr1, config)
        if node.expr2 is not None:
            _guard_parts(node.expr2, config)
    elif isinstance(node, nodes.Add):
        _guard_parts(node.left, config)
        _guard_parts(node.right, config)
    elif isinstance(node, nodes.Concat):
        node.nodes = [_part(part, "word", config) for part in node.nodes]
    elif isinstance(node, nodes.Mod):
        node.right = _part(node.right, "items", config)
    elif isinstance(node, nodes.Call) and getattr(node.node, "attr", "") in ("format", "join"):
        node.args = [_part(argument, "items", config) for argument in node.args]
    elif isinstance(node, nodes.Filter) and node.node is not None and node.name in _TEXT_FILTERS:
        check = "word" if config and node.name not in _BOOLEAN_FILTERS else "present"
        node.node = _part(node.node, "items" if node.name == "join" else check, config)
        if node.name == "format":
            node.args = [_part(argument, "word", config) for argument in node.args]


def _part(node: nodes.Expr, check: str, config: bool) -> nodes.Expr:
    _guard_parts(node, config)
    return _checked(node, check)


def _checked(node: nodes.Expr, check: str) -> nodes.Expr:
    name = nodes.Const(_name(node))
    return nodes.Filter(node, f"_{check}", [name], [], None, None, lineno=node.lineno)


def _name(node: nodes.Node | None) -> str:
    """An expression as an error names it. Literal text may be a secret, so only keys are shown."""
    if isinstance(node, nodes.Name):
        return node.name
    if isinstance(node, nodes.Getattr):
        return f"{_name(node.node)}.{node.attr}"
    if isinstance(node, nodes.Getitem):
        key = repr(node.arg.value) if isinstance(node.arg, nodes.Const) else _name(node.arg)
        return f"{_name(node.node)}[{key}]"
    if isinstance(node, nodes.Call):
        called, first = _name(node.node), next(iter(node.args), None)
        is_lookup = called.rstrip("']").endswith(".get") and isinstance(first, nodes.Const)
        return f"{called}({getattr(first, 'value', '')!r})" if is_lookup else f"{called}(...)"
    if isinstance(node, nodes.Filter):
        return _name(node.node) + ("" if node.name.startswith("_") else f" | {node.name}")
    return "the value"


def _present(value: Any, name: str) -> Any:
    if value is None:
        raise NotText(
            f"{name} is null, and would be printed as 'None'; set it, or test for it with 'if'"
        )
    return value


def _word(value: Any, name: str) -> Any:
    if isinstance(value, bool):
        raise NotText(
            f"{name} is a boolean, and would be printed as '{value}'; if it is text such as NO or "
            "on, put it in quotes where it is set, and otherwise print it with '| lower'"
        )
    if isinstance(value, list | tuple):
        for item in value:
            _word(item, f"an item of {name}")
    return _present(value, name)


def _secret(value: Any, name: str) -> Any:
    if isinstance(value, str) and not value.strip():
        raise NotText(f"{name} is empty, so the next word would take its place; set it")
    return _word(value, name)


def _items(value: Any, name: str) -> Any:
    for item in value if isinstance(value, list | tuple) else ():
        _word(item, f"an item of {name}")
    return _word(value, name)


CHECKS: Mapping[str, Callable[[Any, str], Any]] = MappingProxyType(
    {
        "_present": _present,
        "_word": _word,
        "_secret": _secret,
        "_items": _items,
        "_value": lambda value, name: YAML_NULL if value is None else value,
        "_effect": lambda value, name: "" if value is None else value,
    }
)
