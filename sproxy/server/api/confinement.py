"""Keeps a remote caller's job away from the server's own files, secrets and interpreter."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.config.arguments import parse_words
from sproxy.plugins.function import Call, Function
from sproxy.plugins.provider import Choice
from sproxy.server.api.functions import ALLOWED, NEVER, REFUSED, rules
from sproxy.server.api.targets import backtracking
from sproxy.server.api.tokens import Forbidden, Token, api_options, listed_tokens
from sproxy.templates.rendering import has_jinja, inside

if TYPE_CHECKING:
    from sproxy.config.keys import Config
    from sproxy.context import Context

MAX_DEPTH = 32
MAX_ANSWERS = 100
_WORD = re.compile(r"\w[\w.=-]{0,127}")
_SLS = re.compile(r"[\w-]+(?:[./][\w-]+)*")
_FILE = re.compile(r"salt://(\w[\w .@+-]*(?:/\w[\w .@+-]*)*)")
_GETTER = re.compile(r"get_\w+|ping|traceroute|is_alive")
_TEMPLATES_OWN = ("salt", "opts", "pillar", "grains")
_CONFIG_NAMES = ("sproxy.yaml", "master", "master.d", "proxy", "proxy.d", "Saltfile")


def _built_in(function: Function) -> list[bool]:
    """For each function that may run: where an override declines a device, another stands in."""
    choices = [each for _, each in function.offers] if isinstance(function, Choice) else [function]
    homes = (str(getattr(each.func, "__module__", "")) for each in choices)
    return [home.startswith("sproxy.") and not home.startswith("sproxy.ext.") for home in homes]


def _secret_stores(config: Config) -> Iterator[str]:
    """The files and folders that sdb:// profiles name, but for one that holds a whole root."""
    for profile in config.raw.values():
        if isinstance(profile, Mapping) and profile.get("driver") in ("file", "yaml"):
            named = profile.get("files") or profile.get("path") or []
            for name in named if isinstance(named, list) else [named]:
                path = (config.folder or Path()) / os.path.expanduser(str(name))
                if not any(inside(root, [path]) for root in config.file_roots):
                    yield str(path)


def _both_paths(path: Path) -> list[Path]:
    return [path, Path(os.path.realpath(path))]


class Confinement:
    """Making one confines the context's file lookups. `check` judges what the caller passed."""

    def __init__(self, ctx: Context, token: Token) -> None:
        self._ctx, self._token = ctx, token
        #: A commit that the job schedules records this.
        self.token_name = token.name
        config = ctx.config
        self._options = api_options(config)
        beside = [*_CONFIG_NAMES, *config.roster_files.values(), self._options.tls_key]
        beside += _secret_stores(config)
        beside.append(config.gpg_keydir)
        self._private = [config.roster_file, *config.pillar_roots, *config.git.private]
        self._private += [(config.folder or Path()) / str(name) for name in beside if name]
        self._private += [Path(os.path.realpath(path)) for path in self._private]
        self._cache = _both_paths(config.cachedir)
        self._checkouts = [p for each in config.git.files for p in _both_paths(each.folder)]
        ctx.confine = self

    def _is_private(self, path: str | Path) -> bool:
        """Of the cache, only the checkouts of `gitfs_remotes` are open."""
        cached = inside(path, self._cache) and not inside(path, self._checkouts)
        return cached or inside(path, self._private)

    def __call__(self, path: Path, parent: Path | None = None) -> None:
        """What a private file, such as the roster or a pillar file, includes is its own affair."""
        if parent is not None and self._is_private(parent):
            return
        roots = [os.path.abspath(root) for root in self._ctx.config.file_roots]
        within = [Path(os.path.relpath(path, root)) for root in roots if inside(path, [Path(root)])]
        plain = any(
            not (part.parts[0].startswith("_") or any(p.startswith(".") for p in part.parts))
            for part in within
            if part.parts
        )
        if not plain or any(map(self._is_private, _both_paths(path))):
            raise Forbidden(
                f"{path.name} cannot be read through the API: only the file roots can, and not "
                "the config, roster, pillar, secrets, cache, extensions or hidden files in them"
            )

    def check(
        self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any], dry_run: bool
    ) -> Call:
        """Raise unless the token may make this call. `dry_run` is whether it asked for one."""
        token = self._token
        if not token.may_call(name):
            raise Forbidden(f"the token {token.name!r} may not run {name}")
        function = self._ctx.loader.function(name)
        call, built_in = function.bind(args, kwargs), _built_in(function)
        reads = function.trait("read_only") or (all(built_in) and (dry_run or call.test))
        if token.read_only and not reads:
            hint = "; it can only make a dry run of it, with test=true" * all(built_in)
            raise Forbidden(f"the token {token.name!r} is read-only, and {name} is not{hint}")
        if name == "event.send" and token.is_limited:
            raise Forbidden("only a token without limits may send events, as reactors have none")
        for text in _texts([call.args, call.kwargs]):
            if has_jinja(text) or "sdb://" in text:
                raise Forbidden("an argument sent through the API cannot hold Jinja or sdb://")
        if any(built_in):
            self._check_built_in(call, dry_run)
        return call

    def _check_built_in(self, call: Call, dry_run: bool) -> None:
        name, signature = call.function.name, call.function.signature
        if name not in ALLOWED:
            why = REFUSED.get(name, "it is not among the functions that are known to be safe")
            raise Forbidden(f"{name} cannot be run through the API: {why}")
        listed = rules(name)
        for key, value in signature.bind(*call.args, **call.kwargs).arguments.items():
            parameter = signature.parameters[key]
            if parameter.kind is parameter.VAR_KEYWORD and listed.get(key, NEVER) == NEVER:
                given = {inner: item for inner, item in value.items() if inner != "test"}
            else:
                given = {} if value is None or value == parameter.default else {key: value}
            for argument, item in given.items():
                problem = self._problem(listed.get(argument, NEVER), item, dry_run or call.test)
                if problem:
                    raise Forbidden(f"{name}: through the API, {argument} {problem}")

    def _problem(self, rule: str, value: Any, dry_run: bool) -> str:
        if not rule:
            return ""
        if rule == NEVER:
            return "cannot be given"
        if rule == "vars":
            sound = isinstance(value, Mapping) and not value.keys() & _TEMPLATES_OWN
            return "" if sound else f"must be a map with none of {', '.join(_TEMPLATES_OWN)}"
        if rule == "answers":
            if not isinstance(value, Mapping) or len(value) > MAX_ANSWERS:
                return f"must be a map of at most {MAX_ANSWERS} patterns, each with its reply"
            return self._problem("regex", [str(pattern) for pattern in value], dry_run)
        texts = value if isinstance(value, list) else [value]
        if not all(isinstance(text, str) for text in texts):
            return "must be text"
        problems = (self._text_problem(rule, text, dry_run) for text in texts)
        return next(filter(None, problems), "")

    def _text_problem(self, rule: str, text: str, dry_run: bool) -> str:
        match rule:
            case "word":
                return "" if _WORD.fullmatch(text) else "must be letters, digits, dots and dashes"
            case "getter":
                return "" if _GETTER.fullmatch(text) else "must be a getter, ping or traceroute"
            case "regex":
                return "cannot repeat (*, + or {}) or look around" * (backtracking(text) >= 16)
            case "file":
                found, globs = _FILE.fullmatch(text), self._options.files
                if not (found and any(fnmatch.fnmatchcase(found[1], glob) for glob in globs)):
                    return f"must be a salt:// file that `api: files` lists: {', '.join(globs)}"
                self._check_candidates(found[1])
            case "sls":
                for name in map(str.strip, text.split(",")):
                    if not _SLS.fullmatch(name):
                        return "must be the names of SLS files, such as ntp or bgp.peers"
                    stem = name.replace(".", "/")
                    self._check_candidates(f"{stem}.sls", f"{stem}/init.sls")
            case "call":
                try:
                    name, *words = shlex.split(text)
                except ValueError:
                    return "must be a function and its arguments"
                self.check(name, *parse_words(words), dry_run)
            case _:
                raise AssertionError(f"unknown rule {rule!r}")
        return ""

    def _check_candidates(self, *names: str) -> None:
        for root in self._ctx.config.file_roots:
            for path in (root / name for name in names):
                if os.path.lexists(path):
                    self(path)


def confine(ctx: Context, token_name: str = "", device: str = "") -> None:
    """For a call that was checked earlier, and runs later or elsewhere: confine its files.

    A token that is named must still be one that may change the device.
    """
    token = Token()
    if token_name:
        token = next((t for _, t in listed_tokens(ctx.config) if t.name == token_name), token)
        devices = token.devices(ctx)
        if not token.name or token.read_only or (devices is not None and device not in devices):
            raise Forbidden(
                f"the token {token_name!r} is withdrawn, or may no longer change {device}; "
                "nothing was sent"
            )
    Confinement(ctx, token)


def _texts(value: Any, depth: int = 0) -> Iterator[str]:
    if depth > MAX_DEPTH:
        raise Forbidden(f"the arguments are nested more than {MAX_DEPTH} deep")
    if isinstance(value, str):
        yield value
    elif isinstance(value, (Mapping, list, tuple)):
        for item in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _texts(item, depth + 1)
