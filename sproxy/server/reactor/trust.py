"""Tells, from a template's syntax alone, which expressions cannot hold any of an event's text."""

from __future__ import annotations

from collections.abc import Iterator

from jinja2 import nodes

_GIVEN = frozenset(("opts", "salt", "range"))
_MUTATORS = frozenset(("append", "extend", "insert", "update", "setdefault", "add"))
_MUTATING_FILTERS = frozenset(
    ("map", "method_call", *(f"{verb}_dict_key_value" for verb in ("set", *_MUTATORS)))
)
_OTHER_FILES = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)


def _stored(target: nodes.Node) -> Iterator[nodes.Name]:
    return iter([target]) if isinstance(target, nodes.Name) else target.find_all(nodes.Name)


class Trust:
    """A name is trusted if this file sets it, and only ever from trusted expressions."""

    def __init__(self, tree: nodes.Template) -> None:
        sources: dict[int, nodes.Node] = {}
        for assignment in tree.find_all(nodes.Assign):
            sources |= {id(name): assignment.node for name in _stored(assignment.target)}
        for loop in tree.find_all(nodes.For):
            if not loop.recursive:
                sources |= {id(name): loop.iter for name in _stored(loop.target)}
        bindings = [
            (name.name, sources.get(id(name)))
            for name in tree.find_all(nodes.Name)
            if name.ctx != "load"
        ]
        self._names = set(_GIVEN | {name for name, _ in bindings}) - {"data", "tag"}
        if _may_mutate(tree):  # any list or map might have been given the event's text
            self._names -= {"opts"}
            self._names -= {n for n, source in bindings if not isinstance(source, nodes.Const)}
        for node in tree.find_all(nodes.FromImport):
            self._names -= {name if isinstance(name, str) else name[1] for name in node.names}
        self._names -= {node.target for node in tree.find_all(nodes.Import)}
        while lost := self._names & {n for n, source in bindings if not self.trusts(source)}:
            self._names -= lost

    def trusts(self, node: nodes.Node | None) -> bool:
        """An event may choose among the author's values, by a condition or a key."""
        if node is None or isinstance(node, nodes.DerivedContextReference):
            return False
        if isinstance(node, nodes.Name):
            return node.name in self._names
        if isinstance(node, nodes.CondExpr):
            return self.trusts(node.expr1) and (node.expr2 is None or self.trusts(node.expr2))
        if isinstance(node, nodes.Getitem) and not isinstance(node.arg, nodes.Slice):
            return self.trusts(node.node)
        return all(map(self.trusts, node.iter_child_nodes()))

    def distrust_names(self) -> None:
        """For an included file, where a name that it seems to set may still be its includer's."""
        self._names.clear()


def _may_mutate(tree: nodes.Template) -> bool:
    return (
        any(True for _ in tree.find_all((*_OTHER_FILES, nodes.ExprStmt, nodes.NSRef)))
        or any(True for _ in tree.find_all(nodes.DerivedContextReference))
        or any(node.attr in _MUTATORS for node in tree.find_all(nodes.Getattr))
        or any(map(_is_mutating, tree.find_all(nodes.Filter)))
    )


def _is_mutating(node: nodes.Filter) -> bool:
    if node.name == "map" and node.args:  # it runs the filter that it names
        named = node.args[0]
        return not isinstance(named, nodes.Const) or named.value in _MUTATING_FILTERS
    return node.name in _MUTATING_FILTERS and (node.name != "map" or node.dyn_args is not None)
