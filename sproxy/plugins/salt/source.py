"""What a file's text tells before it is run."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType

#: The globals whose values differ from one device to the next.
_INJECTED = re.compile(
    rb"\b(__(salt|opts|grains|pillar|utils|context|proxy|runner|states|env)__|napalm_device)\b"
)
_SALT = re.compile(rb"\b__(virtual|func_alias)__\b|^\s*(import|from)\s+salt(_sproxy)?\b", re.M)
_VIRTUALNAME = re.compile(rb"""^__virtualname__\s*(?::[^=\n]*)?=\s*["']([\w-]+)["']""", re.M)


@dataclass(frozen=True)
class Source:
    code: CodeType
    #: The functions that it defines, and whether each takes `ctx`. Decorators may hide both.
    functions: Mapping[str, bool]
    #: The first part of each name that it imports.
    imports: frozenset[str]


def uses_context(text: bytes) -> bool:
    return bool(_INJECTED.search(text))


def is_salt_style(text: bytes) -> bool:
    return uses_context(text) or bool(_SALT.search(text))


@functools.lru_cache(maxsize=512)
def parse(text: bytes, path: str) -> Source:
    """Compile a file in memory. The text is the key, so an edit is never missed."""
    tree = ast.parse(text, path)
    functions = {
        node.name: [arg.arg for arg in node.args.posonlyargs + node.args.args][:1] == ["ctx"]
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    imports: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module not in (None, "_utils"):
            imports.add(str(node.module))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imports.update(alias.name for alias in node.names)
    tops = frozenset(name.removeprefix("_utils.").partition(".")[0] for name in imports)
    return Source(compile(tree, path, "exec", dont_inherit=True), functions, tops)


@functools.lru_cache(maxsize=512)
def claimed_names(text: bytes, stem: str) -> tuple[str, ...] | None:
    """The names that a file may take, or None if only running it can tell."""
    if b"__virtual" not in text:
        return (stem,)
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        found = _VIRTUALNAME.search(text)
        return (found[1].decode() if found else stem,)
    values: dict[str, object] = {}
    virtual = None
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name == "__virtual__":
            virtual = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                values[ast.unparse(target)] = _constant(node.value, values)
    default = values.get("__virtualname__", stem)
    if not isinstance(default, str):
        return None
    if virtual is None:
        return tuple(dict.fromkeys([default, stem]))
    names = []
    for outcome in (node.value for node in ast.walk(virtual) if isinstance(node, ast.Return)):
        for value in (_constant(part, values) for part in _outcomes(outcome)):
            if value is not False:
                names.append(value if isinstance(value, str) else default)
    return tuple(dict.fromkeys(names or [default]))


def _constant(node: ast.expr | None, values: Mapping[str, object]) -> object:
    if isinstance(node, ast.Name):
        return values.get(node.id)
    return node.value if isinstance(node, ast.Constant) else None


def _outcomes(node: ast.expr | None) -> Iterator[ast.expr | None]:
    """The expressions that a `return` may give as its verdict."""
    if isinstance(node, ast.IfExp | ast.BoolOp):
        for part in [node.body, node.orelse] if isinstance(node, ast.IfExp) else node.values:
            yield from _outcomes(part)
    elif isinstance(node, ast.Tuple) and node.elts:
        yield from _outcomes(node.elts[0])
    else:
        yield node
