"""A Junos config as a tree: loading it, and showing it as text, set commands, XML or a diff.

A node's key is its statement's name, and for an entry of a list its name too.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, SubElement

from sproxy.lab.junos import schema
from sproxy.lab.junos.schema import Statement
from sproxy.lab.tree import Key, Node

MAX_DEPTH = 32
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|/\*.*?\*/|#[^\n]*|[][{};]|[^][{};\s]+', re.DOTALL)


class Rejected(Exception):
    """An error for the client: the message, and the word that caused it."""

    def __init__(self, message: str = "syntax error", word: str = "") -> None:
        super().__init__(message)
        self.message, self.word = message, word


def tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if not token.startswith(("#", "/*"))]


def _plain(token: str) -> str:
    quoted = len(token) > 1 and token[0] == token[-1] == '"'
    return token[1:-1].replace('\\"', '"') if quoted else token


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"[\w.:/-]+", value) else '"' + value.replace('"', '\\"') + '"'


def values(node: Node | None) -> list[str]:
    """What a leaf holds."""
    return [_plain(word) for word in tokens(node.line)[1:] if word not in "[]"] if node else []


def at(node: Node | None, *names: str) -> Node | None:
    for name in names:
        node = node.get(name) if node else None
    return node


def value(node: Node | None, *names: str) -> str:
    return "".join(values(at(node, *names)))


def entries(node: Node | None, *names: str) -> dict[str, Node]:
    """The entries of the list at the end of this path, by name."""
    parent = at(node, *names[:-1]) or Node()
    return {key[1]: child for key, child in parent.children.items() if key[0] == names[-1]}


def _steps(words: list[str], whole: bool) -> Iterator[tuple[Statement, list[str]]]:
    """Each statement along a path, with its values. Unless `whole`, the last may have none."""
    parent, rest = schema.root(), list(words)
    while rest:
        rule = next((each for each in parent.children.values() if each.unnamed), None)
        if rule is None:
            word = rest.pop(0)
            if (rule := parent.children.get(word)) is None:
                raise Rejected(word=word)
        given = []
        if rule.kind == "values" and rest[:1] == ["["] and "]" in rest:
            given, rest = rest[1 : rest.index("]")], rest[rest.index("]") + 1 :]
        elif rule.type and rest:
            given = [rest.pop(0)]
        given = [_plain(each) for each in given]
        if rule.type and whole and not given:
            raise Rejected("syntax error, expecting <data>", rule.name)
        for each in given:
            if not rule.accepts(each):
                raise Rejected("invalid value", each)
        yield rule, given
        if rule.kind == "list" or rule.children:
            parent = rule


def _key(rule: Statement, given: list[str]) -> Key:
    return (rule.name, *given) if rule.kind == "list" else (rule.name,)


def set_path(root: Node, words: list[str]) -> None:
    node = root
    for rule, given in list(_steps(words, whole=True)):
        name, key = rule.name, _key(rule, given)
        if name == "plain-text-password-value":  # only the shape of a hash
            name, key = "encrypted-password", ("encrypted-password",)
            given = [f"$6$lab0${hashlib.sha256(given[0].encode()).hexdigest()}"]
        if rule.kind == "values":
            given = list(dict.fromkeys(values(node.get(name)) + given))
        child = node.put(key, _line("" if rule.unnamed else name, given), (rule.rank,))
        if rule.kind == "list" or rule.children:
            node = child


def _line(name: str, given: list[str]) -> str:
    shown = " ".join(map(_quoted, given))
    return f"{name} {f'[ {shown} ]' if len(given) > 1 else shown}".strip()


def delete_path(root: Node, words: list[str]) -> bool:
    """Remove a statement, and say whether it was there."""
    if not words:
        root.children.clear()
        return True
    *path, (rule, given) = _steps(words, whole=False)
    node = root
    for step in path:
        node = node.children.get(_key(*step)) or Node()
    leaf, count = node.get(rule.name), len(node.children)
    if leaf and rule.kind == "values" and given:
        before = values(leaf)
        if kept := [each for each in before if each not in given]:
            leaf.line = _line(rule.name, kept)
            return kept != before
    node.remove(_key(rule, given))
    return len(node.children) < count


def insert_path(root: Node, words: list[str]) -> None:
    """Move a member of a list: `PATH before|after [KEYWORD] OTHER`."""
    side = next((at for at, word in enumerate(words) if word in ("before", "after")), 0)
    if not 0 < side < len(words) - 1:
        raise Rejected(word="insert")
    *path, (rule, given) = _steps(words[:side], whole=True)
    node = root
    for step in path:
        node = node.children.get(_key(*step)) or Node()
    leaf = node.get(rule.name) if rule.kind == "values" else None
    order = values(leaf) if leaf else list(entries(node, rule.name))
    member, other = "".join(given), _plain(words[-1])
    if member not in order or other not in order or member == other:
        raise Rejected("statement not found", other)
    order.remove(member)
    order.insert(order.index(other) + (words[side] == "after"), member)
    if leaf:
        leaf.line = _line(rule.name, order)
    else:
        for name in order:
            node.children[rule.name, name] = node.children.pop((rule.name, name))


def prune(node: Node, rule: Statement | None = None, above: Key = ()) -> None:
    """Drop the containers that have become empty, but for those that mean something alone."""
    rule = rule or schema.root()
    for key, child in list(node.children.items()):
        inner = rule.children[key[0]]
        prune(child, inner, (*above, key[0]))
        is_family = key[0] in ("inet", "inet6", "ethernet-switching") and "unit" in above
        alone = key[0] == "ssh" or is_family
        if inner.kind == "container" and inner.children and not child.children and not alone:
            del node.children[key]


def _set_commands(text: str) -> Iterator[tuple[str, list[str]]]:
    here: list[str] = []
    for verb, *words in filter(None, map(tokens, text.splitlines())):
        if verb in ("edit", "top"):
            here = here + words if verb == "edit" else []
        else:
            yield verb, here + words


def _statements(text: str, replace: bool) -> Iterator[tuple[str, list[str]]]:
    stack: list[list[str]] = [[]]
    words: list[str] = []
    for token in tokens(text):
        if token not in "{};":
            words.append(token)
        elif token == "}":
            if words or len(stack) == 1:
                raise Rejected(word="}")
            stack.pop()
        elif words:
            tag = words.pop(0) if words[0] in ("replace:", "delete:") else ""
            path, words = stack[-1] + words, []
            if tag == "delete:" or (tag and replace):
                yield "clear", path
            if tag != "delete:":
                yield "set", path
            if token == "{":
                stack.append(path)
            if len(stack) > MAX_DEPTH:
                raise Rejected(word="{")
    if words or len(stack) > 1:
        raise Rejected("syntax error, expecting ';' or '}'", " ".join(words[-1:]))


def load(
    root: Node, text: str, action: str, rejects: Callable[[str], bool] = lambda _: False
) -> list[tuple[str, Rejected]]:
    """Load text or, with the action `set`, commands. Like Junos, carry on past a bad one.

    Returns each complaint, after its severity.
    """
    complaints = []
    changes = _set_commands(text) if action == "set" else _statements(text, action == "replace")
    try:
        for verb, words in changes:
            try:
                if rejects(" ".join([verb, *words])):
                    raise Rejected(word=" ".join(words[-1:]))
                if verb == "set" and words:
                    set_path(root, words)
                elif verb == "insert":
                    insert_path(root, words)
                elif verb != "delete" and (verb != "clear" or action == "set"):
                    raise Rejected("unknown command", verb)
                elif not delete_path(root, words) and verb == "delete":
                    complaints.append(("warning", Rejected("statement not found", words[-1])))
            except Rejected as error:
                complaints.append(("error", error))
    except Rejected as error:
        complaints.append(("error", error))
    prune(root)
    return complaints


def _block(node: Node, prefix: str = "") -> Iterator[str]:
    if node.line == "family":  # one statement with what follows it
        for child in node:
            yield from _block(child, "family ")
    elif node.children:
        yield f"{prefix}{node.line} {{"
        yield from (f"    {row}" for child in node for row in _block(child))
        yield "}"
    else:
        yield f"{prefix}{node.line};"


def as_text(root: Node) -> str:
    return "".join(f"{row}\n" for child in root for row in _block(child))


def as_set(node: Node, path: str = "set") -> str:
    if node.children:
        return "".join(as_set(child, f"{path} {child.line}") for child in node)
    return f"{path}\n" if node.line else ""


def as_xml(node: Node, element: Element, rule: Statement, wanted: Element | None) -> Element:
    """Fill an element with a node's children, or with those that a filter names."""
    asked = [each for each in wanted if each.tag != "name"] if wanted is not None else []
    for key, child in sorted(node.children.items(), key=lambda item: item[1].rank):
        inner = rule.children[key[0]]
        tag = "system-name" if key == ("name",) else key[0]
        match = next((each for each in asked if each.tag == tag), None)
        if asked and (match is None or (match.findtext("name") or key[-1]) != key[-1]):
            continue
        if tag == "autonomous-system":
            SubElement(SubElement(element, tag), "as-number").text = values(child)[0]
        elif inner.kind in ("leaf", "values"):
            for each in values(child):
                SubElement(element, tag).text = each
        else:
            branch = SubElement(element, tag)
            if inner.kind == "list":
                SubElement(branch, "name").text = key[1]
            as_xml(child, branch, inner, match)
    return element


def difference(old: Node, new: Node, path: str = "edit") -> str:
    """What `show | compare` prints."""
    here, below = [], ""
    pad = " " * (2 if path == "edit" else 3)
    for key in {**old.children, **new.children}:
        before, after = old.children.get(key), new.children.get(key)
        if before and after and before.line == after.line:
            below += difference(before, after, f"{path} {after.line}")
            continue
        for mark, node in (("-", before), ("+", after)):
            here += [f"{mark}{pad}{row}\n" for row in _block(node)] if node else []
    was, now = (
        [key for key in one.children if key[0] == "term" and key in other.children]
        for one, other in ((old, new), (new, old))
    )
    here += [
        f"!{pad}term {key[1]} {{ ... }}\n" for key, at in zip(now, was, strict=True) if key != at
    ]
    return (f"[{path}]\n{''.join(here)}" if here else "") + below
