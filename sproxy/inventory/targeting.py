"""Compile a target to a test. One compiler serves the command line, nodegroups and top files."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sproxy.core.errors import UsageError, suggest
from sproxy.inventory import matchers
from sproxy.inventory.grains import UnknownGrain
from sproxy.inventory.matchers import Malformed, Subject, Test

MAX_DEPTH = 50
ENGINES = {
    "E": "pcre",
    "L": "list",
    "G": "grain",
    "P": "grain_pcre",
    "I": "pillar",
    "J": "pillar_pcre",
    "S": "ipcidr",
    "N": "nodegroup",
}
TYPES = ("glob", "compound", *ENGINES.values())
_OPERATORS = ("and", "or", "not", "(", ")")
_PREFIXED = re.compile(r"([A-Za-z])([^\w@]?)@(.*)")
_REGEX_CHARS = frozenset("\\^$+(){|")


@dataclass(frozen=True)
class Mention:
    """A device's name in a target, or a test of a grain or pillar key. Either may be mistyped."""

    text: str
    #: For a key: whether a device has it.
    has: Test | None = None
    negated: bool = False


@dataclass(frozen=True)
class Target:
    """A compiled target."""

    test: Test
    #: The only names that can match, where the target just lists names.
    names: frozenset[str] | None = None
    mentions: tuple[Mention, ...] = ()


def _combine(tests: list[Test], decisive: bool) -> Test:
    """`and` (False decides) or `or` (True decides). An unknown grain matters only if none does."""
    if len(tests) == 1:
        return tests[0]

    def test(subject: Subject) -> bool:
        unknown = None
        for part in tests:
            try:
                if part(subject) is decisive:
                    return decisive
            except UnknownGrain as exc:
                unknown = unknown or exc.args
        if unknown:
            raise UnknownGrain(*unknown)
        return not decisive

    return test


def _named(names: Collection[str]) -> Target:
    wanted = frozenset(names)
    return Target(lambda subject: subject.device.name in wanted, wanted, tuple(map(Mention, names)))


def _any_of(targets: list[Target]) -> Target:
    mentions = tuple(dict.fromkeys(each for target in targets for each in target.mentions))
    return Target(_combine([target.test for target in targets], True), mentions=mentions)


class Compiler:
    """Compiles targets against one set of nodegroups."""

    def __init__(
        self, nodegroups: Mapping[str, Any], roster_groups: Callable[[], Collection[str]]
    ) -> None:
        self._nodegroups = {str(name): value for name, value in nodegroups.items()}
        self._roster_groups = roster_groups
        self._groups: dict[str, Target] = {}

    def compile(self, target: Any, tgt_type: str = "glob", delimiter: str = ":") -> Target:
        """Compile a target, or raise a UsageError that points at its fault."""
        if tgt_type not in TYPES:
            raise UsageError(f"unknown target type {tgt_type!r}{suggest(str(tgt_type), TYPES)}")
        if not delimiter:
            raise UsageError("the delimiter cannot be empty")
        if isinstance(target, list | tuple | set | frozenset):
            if tgt_type in ("list", "glob"):
                return _named([str(name) for name in target])
            if tgt_type != "compound":
                raise UsageError(f"a {tgt_type} target must be text, not a list")
            target = " ".join(map(str, target))
        elif isinstance(target, Iterable) and not isinstance(target, str):
            # Turned into text, it could match just some of the devices that it names.
            raise UsageError(f"a target is text or a list of names, not a {type(target).__name__}")
        text = str(target).strip()
        try:
            if tgt_type != "compound" or not text:
                return self.single(text, tgt_type, delimiter, ())
            return _Parser(self, text, delimiter, ()).parse()
        except Malformed as fault:
            raise UsageError(f"bad target {text!r}: {fault}") from None

    def single(self, text: str, kind: str, delimiter: str, trail: tuple[str, ...]) -> Target:
        """Compile one word. `trail` is the chain of nodegroups that led to it."""
        if not (matchers.split_list(text) if kind == "list" else text):
            raise Malformed("there is nothing to match")
        if kind == "list":
            return _named(matchers.split_list(text))
        if kind == "glob":
            return _named([text]) if matchers.is_literal(text) else Target(matchers.by_glob(text))
        if kind == "pcre":
            return Target(matchers.by_regex(text))
        if kind == "ipcidr":
            return Target(matchers.by_address(text))
        if kind == "nodegroup":
            if text not in self._groups:
                self._groups[text] = self._nodegroup(text, trail)
            return self._groups[text]
        pillar, regex = kind.startswith("pillar"), kind.endswith("pcre")
        test = matchers.by_data(text, delimiter, pillar=pillar, regex=regex)
        key = Mention(text, matchers.has_key(text, delimiter, pillar=pillar))
        return Target(test, mentions=(key,))

    def _nodegroup(self, name: str, trail: tuple[str, ...]) -> Target:
        if name in trail:
            raise Malformed(f"nodegroups refer to each other: {' > '.join((*trail, name))}")
        if len(trail) >= MAX_DEPTH:
            raise Malformed(f"nodegroups are nested more than {MAX_DEPTH} deep")
        parts: list[Target] = []
        if name in self._roster_groups():
            parts.append(Target(lambda subject: name in subject.device.groups))
        if name in self._nodegroups:
            try:
                parts.append(self._definition(self._nodegroups[name], (*trail, name)))
            except Malformed as fault:
                raise Malformed(f"in nodegroup {name!r}: {fault}") from None
        if not parts:
            known = [*self._nodegroups, *self._roster_groups()]
            raise Malformed(f"there is no nodegroup {name!r}{suggest(name, known)}")
        return _any_of(parts)

    def _definition(self, written: Any, trail: tuple[str, ...]) -> Target:
        items = written if isinstance(written, list | tuple) else [written]
        if any(isinstance(item, bool) or not isinstance(item, str | int | float) for item in items):
            raise Malformed("must be a target or a list of names; quote a name such as 'no'")
        words = [str(item) for item in items]
        if items is not written or any(
            word in _OPERATORS or _PREFIXED.match(word) or " " in word for word in words
        ):
            return _Parser(self, " ".join(words), ":", trail).parse()
        names, tests = [], []
        for word in words:
            if _REGEX_CHARS.intersection(word):
                tests.append(matchers.by_regex(word))
            elif matchers.is_literal(word):
                names.append(word)
            else:
                tests.append(matchers.by_glob(word))
        return _any_of([_named(names), *map(Target, tests)])


class _Parser:
    """Recursive descent over words: `not` binds tighter than `and`, and `and` than `or`."""

    def __init__(
        self, compiler: Compiler, text: str, delimiter: str, trail: tuple[str, ...]
    ) -> None:
        self._compiler, self._delimiter, self._trail = compiler, delimiter, trail
        self._words = text.split()
        self._at = 0
        self._negated = False
        self._mentions: list[Mention] = []

    def parse(self) -> Target:
        if len(self._words) == 1 and self._words[0] not in _OPERATORS:
            return self._word()
        test = self._either(0)
        if self._peek() is not None:
            raise self._unexpected()
        return Target(test, mentions=tuple(dict.fromkeys(self._mentions)))

    def _peek(self) -> str | None:
        return self._words[self._at] if self._at < len(self._words) else None

    def _take(self, word: str) -> bool:
        found = self._peek() == word
        self._at += found
        return found

    def _fault(self, problem: object) -> Malformed:
        word = self._peek()
        place = "at the end" if word is None else f"word {self._at + 1}, {word!r}"
        return Malformed(f"{place}: {problem}")

    def _unexpected(self) -> Malformed:
        word = self._peek()
        if word is None:
            return self._fault("a '(' is never closed")
        if word == ")":
            return self._fault("there is no '(' to close")
        if word.lower() in _OPERATORS:
            return self._fault("'and', 'or' and 'not' are lower case, and stand between targets")
        return self._fault("put 'and' or 'or' before it; for a space inside a value, write '?'")

    def _either(self, depth: int) -> Test:
        tests = [self._both(depth)]
        while self._take("or"):
            tests.append(self._both(depth))
        return _combine(tests, True)

    def _both(self, depth: int) -> Test:
        tests = [self._operand(depth)]
        while self._take("and") or self._peek() == "not":
            tests.append(self._operand(depth))
        return _combine(tests, False)

    def _operand(self, depth: int) -> Test:
        if depth + len(self._trail) > MAX_DEPTH:
            raise self._fault(f"is nested more than {MAX_DEPTH} deep")
        if self._take("not"):
            self._negated = not self._negated
            negated = self._operand(depth + 1)
            self._negated = not self._negated
            return lambda subject: not negated(subject)
        if self._take("("):
            test = self._either(depth + 1)
            if not self._take(")"):
                raise self._unexpected()
            return test
        return self._word().test

    def _word(self) -> Target:
        word = self._peek()
        if word is None or word in _OPERATORS:
            raise self._fault("a name, a pattern or '(' must come here")
        if word.lower() in _OPERATORS and len(self._words) > 1:
            raise self._unexpected()
        kind, delimiter, text = "glob", self._delimiter, word
        if prefixed := _PREFIXED.match(word):
            if prefixed[1] not in ENGINES or (prefixed[2] and prefixed[1] not in "GPIJ"):
                raise self._fault(f"unknown matcher; use one of {'@, '.join(ENGINES)}@")
            kind, delimiter, text = ENGINES[prefixed[1]], prefixed[2] or delimiter, prefixed[3]
        elif word.startswith(("!", "-")) or "@" in word:
            raise self._fault("is not a name or a pattern; negate with 'not', and space out '('")
        if word.startswith("(") or ("pcre" not in kind and word.count("(") != word.count(")")):
            raise self._fault("put spaces around each '(' and ')'")
        if kind == "glob" and "," in re.sub(r"\[.*?\]", "", word):
            raise self._fault("write L@ before a list of names")
        try:
            target = self._compiler.single(text, kind, delimiter, self._trail)
        except Malformed as fault:
            raise self._fault(fault) from None
        self._at += 1
        for mention in target.mentions:
            self._mentions.append(replace(mention, negated=mention.negated != self._negated))
        return target
