"""Find templates and data files, and run them through their renderers."""

from __future__ import annotations

import json
import marshal
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.config.yamlio import CREDENTIAL_KEYS, load_entries, load_yaml, read_text, scalar
from sproxy.core.errors import ConfigError

if TYPE_CHECKING:
    from sproxy.context import Context
    from sproxy.templates.sandbox import Sandbox

_SHEBANG = re.compile(r"#!(?!/)(.*)")
_PIPELINE = re.compile(r"(jinja\|)?(gpg\|)?(?P<language>yaml|json)(\|gpg)?|py(\|gpg)?")
_WITH_GPG = "jinja|yaml|gpg"
#: How many parsed results are kept. Many devices render a file to the same text.
_PARSED = 256


def has_jinja(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


def inside(path: str | Path, roots: Iterable[Path]) -> bool:
    """Tell whether a path lies under a root. Links that the roots' owner put there count."""
    normal = Path(os.path.abspath(path))
    return any(normal.is_relative_to(os.path.abspath(root)) for root in roots)


def search(name: str, roots: Iterable[Path]) -> Path | None:
    """Give the file `name` in the first root that has it, never leaving that root."""
    for root in roots:
        path = os.path.abspath(root / name)
        if os.path.isfile(path) and inside(path, [root]):
            return Path(path)
    return None


def load_json(text: str, source: str) -> Any:
    """Parse JSON by the same rules as YAML: no duplicate keys, and text stays text."""

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for key, value in pairs:
            if key in data:
                raise ConfigError(f"{source}: {key!r} appears twice; remove or rename one")
            data[key] = str(value) if key in CREDENTIAL_KEYS and type(value) is int else value
        return data

    try:
        return json.loads(text, object_pairs_hook=build, parse_float=scalar, parse_int=scalar)
    except json.JSONDecodeError as exc:
        raise ConfigError(f"{source}:{exc.lineno}: is not valid JSON: {exc.msg}") from None
    except RecursionError:
        raise ConfigError(f"{source}: is nested too deeply") from None


class Templates:
    """The files of one job. Each is read and compiled once, and Jinja is imported on demand."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._texts: dict[Path, str] = {}
        self._parsed: dict[tuple[str, str], Any] = {}
        self._sandboxes: dict[tuple[str, bool], Sandbox] = {}
        #: The text of each template that was compiled, by the name that errors give it.
        self.sources: dict[str, str] = {}

    def _sandbox(self, variables: Mapping[str, Any], config: bool = False) -> Sandbox:
        """Salt has one set of Jinja options for pillar and state files, and one for the rest."""
        key = "jinja_env" if variables.get("sls", "top") == "top" else "jinja_sls_env"
        return self.sandbox(key, config=config)

    def sandbox(self, options_key: str, *, config: bool) -> Sandbox:
        key = options_key, config
        if key not in self._sandboxes:
            from sproxy.templates.sandbox import Sandbox

            self._sandboxes.setdefault(key, Sandbox(self._ctx, self, *key))
        return self._sandboxes[key]

    def find(self, name: str | Path) -> Path:
        """Locate `salt://x` in the file roots, or a plain path here and then in the roots."""
        config, name = self._ctx.config, str(name)
        if name.startswith("salt://"):
            relative = name.removeprefix("salt://").removesuffix(f"?saltenv={config.saltenv}")
            found = search(relative.lstrip("/"), config.file_roots)
        elif "://" in name.removeprefix("file://"):
            raise ConfigError(
                f"{name.partition('://')[0]}:// is not supported; use salt:// or a path"
            )
        else:
            path = os.path.abspath(os.path.expanduser(name.removeprefix("file://")))
            found = Path(path) if os.path.isfile(path) else search(name, config.file_roots)
        if found is None:
            roots = ", ".join(map(str, config.file_roots)) or "none are set"
            raise ConfigError(f"{name}: no such file in the file roots ({roots})")
        if self._ctx.confine:
            self._ctx.confine(found, None)
        return found

    def text(self, path: Path) -> str:
        """Give a file as it is written."""
        if path not in self._texts:
            self._texts[path] = read_text(path)
        return self._texts[path]

    def render(
        self,
        text: str,
        variables: Mapping[str, Any],
        source: str = "<template>",
        *,
        config: bool = False,
    ) -> str:
        """Render Jinja text to YAML, or to a device's `config`. `source` names it in errors."""
        if not has_jinja(text):
            return text
        return self._sandbox(variables, config).render(text, variables, source)

    def render_file(self, path: Path, variables: Mapping[str, Any]) -> str:
        """Render a Jinja file to a device's config."""
        text = self.text(path)
        if not has_jinja(text):
            return text
        return self._sandbox(variables, config=True).render_file(path, variables)

    def load_file(self, path: Path, variables: Mapping[str, Any]) -> Any:
        """Give a file's data: Jinja then YAML, unless its `#!` line says otherwise."""
        return self._parse(*self._rendered(path, variables), path, variables)

    def decrypted(self, data: Any, where: str) -> Any:
        """Copy data, with each PGP message in it replaced by its plain text."""
        from sproxy.config.gpg import Keyring

        ctx = self._ctx
        return ctx.shared(Keyring, lambda: Keyring(ctx.config, ctx.secrets.add)).decrypted(
            data, where
        )

    def load_shared(self, path: Path, variables: Mapping[str, Any]) -> Any:
        """Like `load_file`, but the result may be shared, and so must not be changed."""
        language, text, source = self._rendered(path, variables)
        if language.startswith("py"):
            return self._parse(language, text, source, path, variables)
        if (data := self._parsed.get((language, text))) is None:
            data = self._parse(language, text, source, path, variables)
            if len(self._parsed) >= _PARSED:
                self._parsed.clear()
            self._parsed[language, text] = data
        return data

    def load_entries(
        self, path: Path, variables: Mapping[str, Any], *, roster: bool = False
    ) -> list[tuple[str, str, Any]]:
        """Give a file's top-level map as (name exactly as typed, place, value)."""
        language, text, source = self._rendered(path, variables)
        if language in ("yaml", "yaml|gpg"):
            entries = self._roster(text, source) if roster else load_entries(text, source)
            if language == "yaml|gpg":
                entries = [(n, at, self.decrypted(v, f"{source}: {n}")) for n, at, v in entries]
            return [(name, f"{source}:{line}", value) for name, line, value in entries]
        data = self._parse(language, text, source, path, variables)
        if not isinstance(data, dict):
            raise ConfigError(f"{source}: must give a map, with one key for each entry")
        return [(str(name), source, value) for name, value in data.items()]

    def _roster(self, text: str, source: str) -> Any:
        """A resident process parses the same text once. Each job gets a copy of its own."""
        if (pool := self._ctx.pool) is None:
            return load_entries(text, source)
        if (kept := pool.roster) is None or kept[0] != text:
            kept = pool.roster = text, marshal.dumps(load_entries(text, source))
        return marshal.loads(kept[1])

    def _rendered(self, path: Path, variables: Mapping[str, Any]) -> tuple[str, str, str]:
        """Give the renderers that are left after Jinja, the text, and its name in errors."""
        text = self.text(path)
        shebang = _SHEBANG.match(text)
        pipeline = "".join(shebang[1].split()) if shebang else self._default_pipeline()
        if not (steps := _PIPELINE.fullmatch(pipeline)):
            raise ConfigError(
                f"{path}:1: the renderer {pipeline!r} is not supported; use yaml or json, with "
                "jinja before it and gpg after it if you like, or py"
            )
        source, language = str(path), pipeline.removeprefix("jinja|")
        if pipeline.startswith("jinja") and has_jinja(text):
            text = self._sandbox(variables).render_file(path, variables)
            source += " (as rendered)"
        if steps["language"] == "json" or "gpg|" in language:
            text = _SHEBANG.sub("", text, count=1) if text.startswith("#!") else text
        return language, text, source

    def _default_pipeline(self) -> str:
        written = str(self._ctx.config.raw.get("renderer")).replace(" ", "")
        return _WITH_GPG if written == _WITH_GPG else "jinja|yaml"

    def _parse(
        self, language: str, text: str, source: str, path: Path, variables: Mapping[str, Any]
    ) -> Any:
        if language.endswith("|gpg"):
            data = self._parse(language.removesuffix("|gpg"), text, source, path, variables)
            return self.decrypted(data, str(path))
        if language.startswith("gpg|"):
            text = self.decrypted(text, str(path)) + "\n"
            data = self._parse(language.removeprefix("gpg|"), text, source, path, variables)
            self._ctx.secrets.add_from(data, secret=True)
            return data
        if language == "py":
            try:
                return self._ctx.loader.run_python(path, text, variables)
            except ConfigError as exc:
                exc.args = (self._ctx.secrets.mask(str(exc)), *exc.args[1:])
                raise
        return load_json(text, source) if language == "json" else load_yaml(text, source)


def file_variables(file: Path) -> dict[str, str]:
    """What tells a template where it is, given its path inside its root."""
    folder = file.parent.parts
    return {
        "tplfile": file.as_posix(),
        "tpldir": "/".join(folder) or ".",
        "tpldot": ".".join(folder),
    }
