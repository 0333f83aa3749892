"""Give a host's variables their final values: open vaults and render `{{ }}`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sproxy.config.schema import convert
from sproxy.config.secrets import is_secret_key
from sproxy.core.errors import ConfigError
from sproxy_roster._grains import split_secrets
from sproxy_roster.ansible.program import VAULT_HEADER, Program
from sproxy_roster.ansible.yamlfile import UNSAFE

_EXPRESSION = re.compile(r"\{\{([^{}+-][^{}]*[^{}+-]|\w)\}\}")
_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_MAX_CHAIN = 40


@dataclass(frozen=True)
class Hidden:
    """A value that is secret whatever its name: it comes from a vault or from another secret."""

    value: Any


def reveal(value: Any) -> Any:
    if isinstance(value, Hidden):
        return reveal(value.value)
    if isinstance(value, dict):
        return {key: reveal(item) for key, item in value.items()}
    return [reveal(item) for item in value] if isinstance(value, list) else value


def is_hidden(value: Any) -> bool:
    return isinstance(value, Hidden)


def ciphertexts(value: Any) -> Iterator[str]:
    """Find every vaulted value in nested data."""
    if isinstance(value, str):
        if value.startswith(VAULT_HEADER):
            yield value
    elif isinstance(value, Hidden):
        yield from ciphertexts(value.value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from ciphertexts(item)


class Templates:
    """Ansible's Jinja, as far as inventories use it. Each text is compiled once."""

    def __init__(self) -> None:
        self._compiled: dict[str, tuple[set[str], Callable[..., Any]]] = {}
        self._environment: Any = None

    def compile(self, text: str) -> tuple[set[str], Callable[..., Any]]:
        """Give the names that a template reads, and a function that renders it."""
        if text not in self._compiled:
            from jinja2 import StrictUndefined, meta, sandbox

            from sproxy.templates.filters import FILTERS

            if self._environment is None:
                self._environment = sandbox.ImmutableSandboxedEnvironment(undefined=StrictUndefined)
                self._environment.filters["bool"] = lambda value: convert(value, bool)
                self._environment.filters["regex_replace"] = FILTERS["regex_replace"]
            environment = self._environment
            names = meta.find_undeclared_variables(environment.parse(text))
            if whole := _EXPRESSION.fullmatch(text):  # keeps its type: a number, a list
                render = environment.compile_expression(whole[1], undefined_to_none=False)
            else:
                render = environment.from_string(text).render
            self._compiled[text] = names, render
        return self._compiled[text]


class Variables:
    """One host's variables. Only those of a `connection` may use `lookup('env', ...)`."""

    def __init__(
        self, raw: Mapping[str, Any], templates: Templates, program: Program, *, connection: bool
    ) -> None:
        self._raw, self._templates, self._program = raw, templates, program
        self._connection = connection
        self._done: dict[str, Any] = {}
        self._chain: list[str] = []
        #: For each variable, all those that its templates have read.
        self.sources: dict[str, set[str]] = {}

    def get(self, name: str) -> Any:
        """Give a value, with its secret parts Hidden, or raise ConfigError with the cause."""
        if name not in self._done:
            if name in self._chain or len(self._chain) > _MAX_CHAIN:
                raise ConfigError(f"{name} is defined in terms of itself")
            self._chain.append(name)
            try:
                self._done[name] = self._resolve(self._raw[name])
            finally:
                self._chain.pop()
        if self._chain:
            self.sources.setdefault(self._chain[-1], set()).update(
                self.sources.get(name, ()), [name]
            )
        return self._done[name]

    def _resolve(self, value: Any) -> Any:
        if isinstance(value, str):
            if value.startswith(VAULT_HEADER):
                return Hidden(self._program.plaintext(value))
            return self._render(value) if "{{" in value or "{%" in value else value
        if isinstance(value, Hidden):
            return Hidden(self._resolve(value.value))
        if isinstance(value, dict):
            if UNSAFE in value:
                return value[UNSAFE]
            return {key: self._resolve(item) for key, item in value.items()}
        return [self._resolve(item) for item in value] if isinstance(value, list) else value

    def _render(self, text: str) -> Any:
        if (alias := _NAME.fullmatch(text)) and alias[1] in self._raw:  # the usual case
            value = self.get(alias[1])
            return Hidden(value) if is_secret_key(alias[1]) else value
        from jinja2 import TemplateAssertionError, TemplateSyntaxError, UndefinedError

        try:
            names, render = self._templates.compile(text)
        except TemplateAssertionError as exc:
            raise ConfigError(f"it needs a filter that only Ansible has: {exc.message}") from None
        except (TemplateSyntaxError, RecursionError):
            raise ConfigError("it is no valid template; if it is text, mark it !unsafe") from None
        values = {name: self.get(name) for name in names if name in self._raw}
        scope = {"lookup": _lookup} if self._connection else {}
        try:
            result = _plain(render({**scope, **reveal(values)}))
        except ConfigError:
            raise
        except UndefinedError as exc:
            # A password may hold "{{" by chance. Jinja's error would then quote a part of it.
            is_template = text.startswith("{{") or "{{ " in text
            if not is_template and is_secret_key(self._chain[-1]):
                raise ConfigError(
                    "a name in it is undefined; if it is text, mark it !unsafe"
                ) from None
            raise ConfigError(str(exc)) from None
        except Exception as exc:  # an expression may raise anything, and may quote a secret
            raise ConfigError(f"its template raised {type(exc).__name__}") from None
        return Hidden(result) if _leaks(values, result) else result


def _leaks(values: dict[str, Any], result: Any) -> bool:
    """Tell whether a result may hold something secret from the variables that it was made of."""
    if any(is_hidden(value) or is_secret_key(name) for name, value in values.items()):
        return True
    public, secret = split_secrets(values, is_hidden)
    # Picking one public value out of a map that also holds secrets gives nothing away.
    return bool(secret) and result not in _leaves(public)


def _leaves(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, dict):
        for item in value.values():
            yield from _leaves(item)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value]  # an undefined value raises its error here


def _lookup(plugin: str, name: str, default: Any = "") -> Any:
    if plugin.removeprefix("ansible.builtin.") != "env":
        raise ConfigError(f"only lookup('env', ...) is supported, not {plugin!r}; use sdb://")
    return os.environ.get(name, default)
