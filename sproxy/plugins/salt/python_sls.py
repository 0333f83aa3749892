"""Run a `#!py` file, whose `run()` returns the data, with the globals that Salt gives it."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import ConfigError, SproxyError
from sproxy.plugins.salt.dunders import Scope

if TYPE_CHECKING:
    from sproxy.context import Context


@functools.lru_cache(maxsize=256)
def _compiled(source_text: str, path: str) -> CodeType:
    return compile(source_text, path, "exec", dont_inherit=True)


def run_python(ctx: Context, path: Path, source_text: str, variables: Mapping[str, Any]) -> Any:
    """Give what the file's `run()` returns. Each call has fresh globals, and so do its helpers."""
    given = {
        f"__{name}__": variables.get(name, {}) for name in ("salt", "opts", "grains", "pillar")
    }
    given["__env__"] = variables.get("saltenv", "base")
    scope = {
        **variables,
        **Scope(ctx, ctx.loader.files.code, instead=given).importer.globals,
        "__sls__": variables.get("sls", ""),
        "__name__": path.stem,
        "__file__": str(path),
        "context": variables,
    }
    try:
        exec(_compiled(source_text, str(path)), scope)
        if not callable(scope.get("run")):
            raise ConfigError(f"{path}: a #!py file must define run(), which returns its data")
        return scope["run"]()
    except SproxyError:
        raise
    except SyntaxError as exc:
        raise ConfigError(f"{exc.filename}:{exc.lineno}: {exc.msg}") from None
    except (Exception, SystemExit) as exc:  # the user's code may raise anything
        frames = traceback.walk_tb(exc.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == str(path)]
        place = f"{path}:{lines[-1]}" if lines else path
        raise ConfigError(f"{place}: {type(exc).__name__}: {exc}") from None
