"""Where config text comes from: a file, a template or an argument."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError, UsageError
from sproxy.platforms.sanitize import may_hold_secrets, sanitized

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

#: Variables are searched for secrets to this depth.
_MAX_DEPTH = 8
_ALGORITHMS = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}


def find(ctx: DeviceContext, name: str, saltenv: str | None) -> Path:
    if saltenv not in (None, "base", ctx.config.saltenv):
        raise UsageError(f"saltenv={saltenv} is chosen for a whole job; use --saltenv {saltenv}")
    path = ctx.templates.find(name)
    if not ctx.templates.text(path).strip():
        raise ConfigError(f"{path}: is empty; check whatever should have written it")
    return path


def listed(value: object, what: str) -> list[str]:
    """An argument that is one text or a list of them."""
    items = value if isinstance(value, (list, tuple)) else [] if value is None else [value]
    if any(type(item) is bool or not isinstance(item, str | int | float | Path) for item in items):
        raise UsageError(f"{what} must be text or a list of texts; put each in quotes")
    return [str(item) for item in items]


def render(
    ctx: DeviceContext,
    /,
    template_name: str | Sequence[str] | None = None,
    template_source: str | None = None,
    context: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
    template_engine: str | None = "jinja",
    saltenv: str | None = "base",
    template_hash: str | Sequence[str] | None = None,
    template_hash_name: str | None = None,
    skip_verify: bool = False,
    **template_vars: Any,
) -> str:
    """Render a template, or a list of them, for the device. Nothing is sent."""
    if template_engine not in ("jinja", None):
        raise UsageError(f"the template engine {template_engine!r} is not supported; use jinja")
    for name, value in (("context", context), ("defaults", defaults)):
        if value is not None and not isinstance(value, Mapping):
            raise UsageError(f"{name} must be a map of variables, such as {{vlan: 10}}")
    given = {**(defaults or {}), **(context or {}), **template_vars}
    ctx.secrets.add_from(given)
    variables = ctx.template_variables() | given
    names = listed(template_name or None, "template_name")
    hashes = listed(template_hash, "template_hash")
    if template_source is not None:
        # Salt once needed a name even for inline text, so a bare word may stand there.
        if hashes or re.search("[./]", "".join(names)):
            raise UsageError("template_source takes the place of a file, and has no template_hash")
        if template_engine is None:
            return template_source
        text = ctx.templates.render(template_source, variables, "template_source", config=True)
        _learn_secrets(ctx, given, text)
        return text
    if not names:
        raise UsageError("give template_name, such as salt://ntp.j2, or template_source")
    if hashes and len(hashes) != len(names):
        raise UsageError("give one template_hash for each template")
    texts = []
    for at, name in enumerate(names):
        path = find(ctx, name, saltenv)
        if hashes and not skip_verify:
            _check_hash(ctx, path, hashes[at], template_hash_name or path.name)
        rendered = template_engine and ctx.templates.render_file(path, variables)
        texts.append(ctx.templates.text(path) if rendered is None else rendered)
    text = "\n".join(texts)
    _learn_secrets(ctx, given, text)
    return text


def _learn_secrets(ctx: DeviceContext, given: Mapping[str, Any], text: str) -> None:
    """A variable that the template prints only where secrets stand is one, whatever its name."""
    values = {value for value in _texts(given) if len(value) > 3}
    if not values or not may_hold_secrets(text, ctx.platform):
        return
    rows = text.split("\n")
    clean = set(sanitized(text, ctx.platform).split("\n"))
    with_secrets = "\n".join(row for row in rows if row not in clean)
    shown = "\n".join(clean)
    for value in values:
        if value in with_secrets and value not in shown:
            ctx.secrets.add(value)


def _texts(data: object, depth: int = 0) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, (dict, list)) and depth < _MAX_DEPTH:
        for item in data.values() if isinstance(data, dict) else data:
            yield from _texts(item, depth + 1)


def _check_hash(ctx: DeviceContext, path: Path, given: str, name: str) -> None:
    """`given` is a digest, or a file of digests in which `name` picks the line."""
    if not re.fullmatch(r"(?:\w+=)?[0-9a-fA-F]+", given):
        rows = ctx.templates.text(ctx.templates.find(given)).strip().splitlines()
        whole = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])")
        given = next((row for row in rows if whole.search(row) or len(rows) == 1), "")
    found = re.search(r"\b[0-9a-f]{32,128}\b", given.lower())
    if found is None or len(found[0]) not in _ALGORITHMS:
        raise UsageError(f"template_hash gives no MD5 or SHA digest for {name}")
    actual = hashlib.new(_ALGORITHMS[len(found[0])], path.read_bytes()).hexdigest()
    if actual != found[0]:
        raise ConfigError(f"{path}: its digest is {actual}, which is not template_hash")
