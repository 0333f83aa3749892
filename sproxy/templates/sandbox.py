"""The sandboxed Jinja environment, with Salt's tags and errors that give the file and line."""

from __future__ import annotations

import functools
import os
import re
import traceback
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import SandboxedEnvironment

from sproxy.config.secrets import is_secret_key
from sproxy.config.yamlio import load_yaml
from sproxy.core.data import clone
from sproxy.core.errors import ConfigError, SproxyError, UsageError
from sproxy.templates import data_filters, filters, printing
from sproxy.templates.rendering import Templates, file_variables, inside, load_json, search

if TYPE_CHECKING:
    from sproxy.context import Context

#: Marks an include that is in no root, which `ignore missing` may still forgive.
_ABSENT = "\0"
#: Ends the name of a file that another includes or imports, which is compiled differently.
_NESTED = "\1"
#: Marks a file that is imported without `with context`. As in Salt, it has its own `tpldir`.
_APART = "\2"
_OPTIONS = ("trim_blocks", "lstrip_blocks", "keep_trailing_newline")
_INCLUDE_LINE = re.compile(r"\{%([-+]?)(\s*include\b(?:(?!without)[^%\n])*(?<![-+]))%\}(?=\n)")
_PAIR = re.compile(r"""([\w.-]+)["']?\s*[:= ]\s*(?=(\S.{0,3}))""")


class _Generator(CodeGenerator):
    """Imported files see the importer's variables, as in Salt, and run afresh for each device."""

    def visit_Import(self, node: nodes.Import, frame: Frame) -> None:
        _add_context(node)
        super().visit_Import(node, frame)

    def visit_FromImport(self, node: nodes.FromImport, frame: Frame) -> None:
        _add_context(node)
        super().visit_FromImport(node, frame)


def _add_context(node: nodes.Import | nodes.FromImport) -> None:
    if not node.with_context:
        node.template, node.with_context = _apart(node.template), True


def _apart(name: nodes.Expr) -> nodes.Expr:
    return nodes.Concat([name, nodes.Const(_APART)], lineno=name.lineno)


class _DataTags(Extension):
    """`{% import_yaml "file" as x %}` and `{% load_yaml as x %}...{% endload %}`, and their kin."""

    tags = {f"{verb}_{kind}" for verb in ("import", "load") for kind in ("yaml", "json", "text")}  # noqa: RUF012

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        """`trim_blocks` takes the newline after an include, which would join it to what follows."""
        if not self.environment.trim_blocks:
            return source
        return _INCLUDE_LINE.sub(r"{%\1 filter _whole_lines %}{%\2%}{% endfilter %}", source)

    def parse(self, parser: Parser) -> nodes.Node:
        tag = next(parser.stream)
        verb, kind = tag.value.split("_")
        name = parser.parse_expression() if verb == "import" else None
        parser.stream.expect("name:as")
        target = parser.parse_assign_target(name_only=True)
        if name is None:
            body = parser.parse_statements(("name:endload",), drop_needle=True)
            load = nodes.Filter(None, tag.value, [], [], None, None, lineno=tag.lineno)
            return nodes.AssignBlock(target, load, body, lineno=tag.lineno)
        together = parser.stream.skip_if("name:with")
        if together or parser.stream.skip_if("name:without"):
            parser.stream.expect("name:context")
        name = name if together else _apart(name)
        place = [nodes.Const(kind), nodes.Const(parser.name), nodes.DerivedContextReference()]
        call = self.call_method("_import", [name, *place], lineno=tag.lineno)
        return nodes.Assign(target, call, lineno=tag.lineno)

    def _import(self, name: str, kind: str, parent: str, context: Any) -> Any:
        assert isinstance(self.environment, Sandbox)
        return self.environment.import_data(name, kind, parent, context.get_all())


class _Salt:
    """A template's `salt`, as `salt["pillar.get"]` or `salt.pillar.get`."""

    def __init__(self, functions: Mapping[str, Any], module: str = "") -> None:
        self._functions, self._module = functions, module

    def __contains__(self, name: object) -> bool:
        return name in self._functions

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """`salt.cmd(...)` is short for `salt["salt.cmd"](...)`."""
        return _Salt(self._functions)[f"salt.{self._module.rstrip('.')}"](*args, **kwargs)

    def __getitem__(self, name: str) -> Any:
        name = self._module + name
        if "." not in name:
            return _Salt(self._functions, f"{name}.")
        try:
            return self._functions[name]
        except KeyError as exc:
            why = str(exc) if isinstance(exc, SproxyError) else self._offer()
            return jinja2.StrictUndefined(f"salt[{name!r}]: {why}")

    def _offer(self) -> str:
        names = ", ".join(sorted(self._functions))
        return f"this template has only {names}" if names else "this template has no functions"


class Sandbox(SandboxedEnvironment):
    """Renders the templates of one job. Includes cannot leave the roots."""

    code_generator_class = _Generator

    def __init__(
        self, ctx: Context, files: Templates, options_key: str = "jinja_env", config: bool = False
    ) -> None:
        """With `config`, the templates give text for a device. Otherwise they give YAML."""
        self._options_key, self._gives_config = options_key, config
        raw = ctx.config.raw
        options = {name: raw[f"jinja_{name}"] for name in _OPTIONS if f"jinja_{name}" in raw}
        written = raw.get(options_key)
        options = (written if isinstance(written, dict) else {}) | options
        super().__init__(
            loader=jinja2.FunctionLoader(self._source),
            undefined=jinja2.StrictUndefined,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", _DataTags],
            cache_size=-1,
            auto_reload=False,
            keep_trailing_newline=True,
        )
        for name, value in options.items():
            if name in ("trim_blocks", "lstrip_blocks"):
                setattr(self, name, bool(value))
            elif name not in _OPTIONS:
                why = f"the Jinja option {name!r} is not supported, and has no effect"
                ctx.inventory.missing.note(name, why)
        self.filters.update(filters.FILTERS, **data_filters.FILTERS)
        self.filters.update(printing.CHECKS, _whole_lines=_whole_lines)
        self.tests.update(filters.TESTS)
        self.globals.update(filters.GLOBALS)
        self._keep_newline = bool(options.get("keep_trailing_newline"))
        self.policies["json.dumps_kwargs"] = {"sort_keys": True, "default": filters.plain}
        self._ctx, self._files = ctx, files
        self._texts = files.sources
        self._located: dict[tuple[str, str], str] = {}
        self._from_text = functools.lru_cache(maxsize=256)(self._compile_text)
        self._parsed = functools.lru_cache(maxsize=256)(_parse)

    def render(self, text: str, variables: Mapping[str, Any], source: str) -> str:
        return self._run(lambda: self._from_text(text, source), variables, source)

    def render_file(self, path: Path, variables: Mapping[str, Any]) -> str:
        name = os.path.abspath(path)
        return self._run(lambda: self.get_template(name), variables, name)

    def import_data(self, name: str, kind: str, parent: str, variables: dict[str, Any]) -> Any:
        sandbox = self
        if self._gives_config and kind != "text":
            sandbox = self._files.sandbox(self._options_key, config=False)
        template = sandbox.get_template(name, parent)
        text = template.render(variables)
        return text if kind == "text" else clone(self._parsed(kind, text, str(template.filename)))

    def _parse(self, source: str, name: str | None, filename: str | None) -> nodes.Template:
        template = super()._parse(source, name, filename)
        self._guard(template)
        template.set_environment(self)
        return template

    def _guard(self, template: nodes.Template) -> None:
        printing.guard(template, config=self._gives_config)

    def join_path(self, template: str, parent: str) -> str:
        if (template, parent) not in self._located:
            self._located[template, parent] = self._locate(str(template), parent)
        return self._located[template, parent]

    def _locate(self, name: str, parent: str) -> str:
        mark = _APART if name.endswith(_APART) else _NESTED
        name, parent = name.removesuffix(_APART), parent.rstrip(_NESTED + _APART)
        config, folder = self._ctx.config, Path(parent).parent
        roots = list(config.file_roots)
        if os.path.isabs(parent):
            if inside(parent, config.pillar_roots):
                own = [each.folder for each in config.git.pillar if inside(parent, [each.folder])]
                roots = [*own, *config.pillar_roots, *roots]
            elif not inside(parent, roots):  # a roster, or a template given by its path
                beside_roster = inside(parent, [config.roster_file.parent])
                roots = [config.roster_file.parent if beside_roster else folder, *roots]
            if name.startswith(("./", "../")):
                name = os.path.normpath(folder / name)
        found = search(name.removeprefix("salt://"), roots)
        if found and self._ctx.confine:
            self._ctx.confine(found, Path(parent) if os.path.isabs(parent) else None)
        return f"{found}{mark}" if found else _ABSENT + name

    def _source(self, name: str) -> tuple[str, str, None]:
        if name.startswith(_ABSENT):
            raise jinja2.TemplateNotFound(name[1:])
        path = name.rstrip(_NESTED + _APART)
        text = self._texts[path] = self._files.text(Path(path))
        if path != name:
            text = text if self._keep_newline else text.removesuffix("\n")
            text = self._whereabouts(Path(path), text, name.endswith(_APART)) + text
        return text, path, None

    def _whereabouts(self, path: Path, text: str, apart: bool) -> str:
        """Tags that give a file `tpldir` and its kin: if it is apart, or its importer has none."""
        config = self._ctx.config
        roots = (
            root for root in (*config.pillar_roots, *config.file_roots) if inside(path, [root])
        )
        file = Path(os.path.relpath(path, next(roots, path.parent)))
        return "".join(
            f"{{% set {name} = {value!r} %}}"
            if apart
            else f"{{% set {name} = {name} | default({value!r}) %}}"
            for name, value in file_variables(file).items()
            if apart or name in text
        )

    def _compile_text(self, text: str, source: str) -> jinja2.Template:
        self._texts[source] = text
        code = self.compile(text, source, source)
        return self.template_class.from_code(self, code, self.make_globals(None))

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """A plain dict: each rendering copies it, which is slow from Jinja's ChainMap."""
        return {**self.globals, **(d or {})}

    def _run(
        self, load: Callable[[], jinja2.Template], variables: Mapping[str, Any], source: str
    ) -> str:
        try:
            salt = _Salt(variables.get("salt", {}))
            return load().render(variables, salt=salt, __salt__=salt)
        except SproxyError as exc:
            # Other classes have constructors of their own, and pass through untouched.
            if isinstance(exc, ConfigError | UsageError) and not isinstance(exc, KeyError):
                place = "{}:{}".format(*self._place(exc, source))
                exc.args = (self._ctx.secrets.mask(f"{place}: {exc}"), *exc.args[1:])
            raise
        except Exception as exc:  # a template may raise anything
            name, line = self._place(exc, source)
            written = _with_its_key(self._texts.get(name, "").split("\n")[:line])
            message = f"{name}:{line}: {_describe(exc, written)}"
            raise ConfigError(self._ctx.secrets.mask(message)) from None

    def _place(self, exc: Exception, source: str) -> tuple[str, int]:
        if isinstance(exc, jinja2.TemplateSyntaxError):
            return exc.filename or source, exc.lineno
        frames = [(f.f_code.co_filename, n) for f, n in traceback.walk_tb(exc.__traceback__)]
        return next((place for place in reversed(frames) if place[0] in self._texts), (source, 1))


def _whole_lines(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def _parse(kind: str, text: str, source: str) -> Any:
    return load_json(text, source) if kind == "json" else load_yaml(text, source)


def _with_its_key(lines: list[str]) -> str:
    """The last line, led by its key if it is a YAML value that starts below the key."""
    line = "".join(lines[-1:])
    indent = len(line) - len(line.lstrip())
    above = next((text for text in reversed(lines) if text[:indent].strip()), "")
    key = re.fullmatch(r"(.*:)\s*([|>][-+]?)?\s*", above)
    return f"{key[1]} {line}" if key and not re.match(r"\s*(\{%|[\w.-]+: )", line) else line


def _secret_values(line: str) -> Iterator[str]:
    return (start.lstrip("\"'") for key, start in _PAIR.findall(line) if is_secret_key(key))


def _describe(exc: Exception, line: str) -> str:
    """Say what went wrong. Jinja's messages quote tokens, which may be pieces of a password."""
    if isinstance(exc, printing.NotText):
        return str(exc)
    syntax = isinstance(exc, jinja2.TemplateSyntaxError)
    if any(syntax or not value.startswith("{{ ") for value in _secret_values(line)):
        return (
            "Jinja failed on a line that holds a secret, so the details are withheld; "
            "put {% raw %} and {% endraw %} around a secret that contains {{, {% or {#"
        )
    if isinstance(exc, jinja2.TemplateNotFound):
        return f"{str(exc.name).lstrip(_ABSENT)!r} is not a file inside the roots"
    if isinstance(exc, RecursionError):
        return "is nested too deeply, or includes itself"
    if isinstance(exc, jinja2.TemplateError):
        return re.sub(r"'sproxy\.[\w.]*?_?(\w+) object'", lambda m: m[1].lower(), str(exc.message))
    return f"{type(exc).__name__}: {exc}"
