"""A function that users can call, and the checking of its arguments."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from sproxy.config.arguments import Word, value_of
from sproxy.core.errors import UsageError, suggest

F = TypeVar("F", bound=Callable[..., Any])

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_EXPECTED = {"bool": "true or false", "int": "a whole number", "float": "a number", "str": "text"}
#: What people type for `test=`, as `_letters` gives it.
_DRY_RUN = {"dryrun": "test", "checkmode": "test", "tset": "test", "tets": "test"}
_SAFEGUARDS = ("test", "commit", "commit_in", "commit_at", "revert_in", "revert_at", "verify")


class UnknownArgument(UsageError):
    """A function was given a keyword that it does not take."""

    key = ""


class SurplusArgument(UsageError):
    """A function was given more positional arguments than it has room for."""


def trait(name: str, value: object = True) -> Callable[[F], F]:
    """Make a decorator that records a fact about a function, for `Function.trait`."""

    def mark(func: F) -> F:
        func.__dict__.setdefault("sproxy_traits", {})[name] = value
        return func

    return mark


def read_only(func: F) -> F:
    """Declare that a function never changes a device, so that it is safe to run again."""
    return trait("read_only")(func)


def offline(func: F) -> F:
    """Declare that a function does not even log in, so that no driver is loaded for it."""
    return read_only(trait("offline")(func))


def masked(func: F) -> F:
    """Declare that the value may hold secrets. It is masked as a job's result, not in `call`."""
    return trait("masked")(func)


@dataclass(frozen=True)
class Function:
    """A named callable whose first parameter is the context."""

    name: str
    func: Callable[..., Any]

    def trait(self, name: str, default: Any = False) -> Any:
        return getattr(self.func, "sproxy_traits", {}).get(name, default)

    @cached_property
    def signature(self) -> inspect.Signature:
        """The signature as a caller sees it, without the context."""
        whole = inspect.signature(self.func)
        parameters = list(whole.parameters.values())
        if parameters and parameters[0].kind is inspect.Parameter.VAR_POSITIONAL:
            return whole
        if not parameters:
            raise UsageError(f"{self.name} takes no arguments; give it `ctx` as its first")
        return whole.replace(parameters=parameters[1:])

    @property
    def usage(self) -> str:
        bare = [p.replace(annotation=p.empty) for p in self.signature.parameters.values()]
        return f"{self.name}{inspect.Signature(bare)}"

    @property
    def doc(self) -> str:
        return f"{self.usage}\n\n{inspect.getdoc(self.func) or 'No documentation.'}"

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
        """Check and convert arguments. `test` is accepted by every function."""
        parameters = self.signature.parameters
        kwargs = dict(kwargs)
        test = False
        if "test" in kwargs:
            test = bool(self._convert("test", "bool | None", kwargs["test"]))
            kwargs["test"] = test
        if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            if "test" not in parameters:
                kwargs.pop("test", None)
            for key in kwargs.keys() - parameters.keys():
                meant = _DRY_RUN.get(_letters(key), key.lower())
                hint = suggest(meant, [*parameters, "test"]) or "."
                raise self._unknown(key, f"{hint} Usage: {self.usage}")
        elif self.trait("keywords_are_text"):
            kwargs.pop("test", None)
            self._check_texts({key: kwargs[key] for key in kwargs.keys() - parameters.keys()})
        elif "template_vars" in parameters:
            self._check_variables(kwargs.keys() - parameters.keys() - {"test"})
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as exc:
            error = UsageError if self._has_room(args, kwargs) else SurplusArgument
            raise error(f"{self.name}: {exc}. Usage: {self.usage}") from None
        for name, value in bound.arguments.items():
            kind, annotation = parameters[name].kind, parameters[name].annotation
            if kind is inspect.Parameter.VAR_POSITIONAL:
                value = tuple(self._convert(name, annotation, item) for item in value)
            elif kind is inspect.Parameter.VAR_KEYWORD:
                value = {key: self._convert(key, annotation, item) for key, item in value.items()}
            else:
                value = self._convert(name, annotation, value)
            bound.arguments[name] = value
        test = test or bool(bound.arguments.get("test"))
        return Call(self, bound.args, bound.kwargs, test)

    def _check_texts(self, keywords: Mapping[str, Any]) -> None:
        """Other keywords hold text, so a flag or a number among them is a mistyped argument."""
        for key, given in keywords.items():
            value = value_of(given)
            meant = _DRY_RUN.get(_letters(key), key.lower())
            hint = suggest(meant, [*self.signature.parameters, "test"])
            if hint or not isinstance(value, (str, list, dict)):
                raise self._unknown(key, f"{hint or '.'} Usage: {self.usage}")

    def _check_variables(self, keys: Iterable[str]) -> None:
        """Any other keyword is a template variable, which would hide a mistyped `test=true`."""
        meant = {_letters(name): name for name in _SAFEGUARDS} | _DRY_RUN
        for key in keys:
            name = meant.get(_letters(key))
            if name or key == "batch_size":  # in salt-sproxy, batch_size limits the job
                hint = f"; did you mean {name!r}?" if name else "."
                raise self._unknown(
                    key, f"{hint} A template variable of that name goes in context."
                )

    def _has_room(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
        try:
            self.signature.bind_partial(*args, **kwargs)
        except TypeError:
            return False
        return True

    def _unknown(self, key: str, rest: str) -> UnknownArgument:
        error = UnknownArgument(f"{self.name} has no argument {key!r}{rest}")
        error.key = key
        return error

    def _convert(self, name: str, annotation: object, given: Any) -> Any:
        kinds = _kinds(annotation)
        value, text = (given.value, given.text) if isinstance(given, Word) else (given, None)
        if not kinds <= {*_EXPECTED, "None"}:
            # A union such as `str | list[str]` keeps typed text unless it spells a container.
            keep_text = "str" in kinds and text is not None and not isinstance(value, (list, dict))
            return text if keep_text else value
        if value is None and "None" in kinds and (text in (None, "None") or "str" not in kinds):
            return None
        if text is None and isinstance(value, (str, int, float)):
            if type(value).__name__ in kinds:
                return value
            text = str(value)
        if text is not None:
            if "int" in kinds and re.fullmatch(r"[+-]?[0-9]{1,40}", text):
                return int(text)
            if "float" in kinds and re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)", text):
                return float(text)
            if "bool" in kinds and text.lower() in _TRUTH:
                return _TRUTH[text.lower()]
            if "str" in kinds:
                return text
        expected = " or ".join(phrase for kind, phrase in _EXPECTED.items() if kind in kinds)
        found = repr(text) if text is not None else f"a {type(value).__name__}"
        raise UsageError(f"{self.name}: {name} must be {expected}, not {found}")


def _letters(key: object) -> str:
    return re.sub("[-_]", "", str(key)).lower()


def _kinds(annotation: object) -> set[str]:
    """The members of a union, by name. Reading the text evaluates no deferred annotation."""
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = text.replace("typing.", "").replace("NoneType", "None")
    if wrapped := re.fullmatch(r"(Optional|Union)\[(.*)\]", text):
        text = wrapped[2].replace(",", "|") + ("|None" if wrapped[1] == "Optional" else "")
    return {part.strip() for part in text.split("|")}


@dataclass(frozen=True)
class Call:
    """A function with checked arguments."""

    function: Function
    args: tuple[Any, ...] = field(default=(), repr=False)
    kwargs: Mapping[str, Any] = field(default_factory=dict, repr=False)
    #: Whether the arguments ask for a dry run.
    test: bool = False
