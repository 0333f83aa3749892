"""Checks that a library still has the places where sproxy hooks into it.

Python lets us set or override a name that a library no longer uses. The library would then log in
by itself, without our host-key check, dry-run guard, deadline or login limit. So each such hook is
checked here first, and the device fails if one is missing.
"""

from __future__ import annotations

import inspect
import re
from typing import Any

from sproxy.core.errors import DeviceError


def require(package: str, owner: Any, *names: str, used_by: str = "") -> None:
    """Fail unless `owner` has these attributes or, with `used_by`, its method uses these names."""
    for name in names:
        found = classes_using(owner, used_by, name) if used_by else hasattr(owner, name)
        if found:
            continue
        place = getattr(owner, "__name__", type(owner).__name__)
        lack = f"{place}.{used_by} does not use {name}" if used_by else f"{place} has no {name}"
        raise DeviceError(
            f"sproxy cannot put its safety checks into this release of {package} ({lack}); "
            f"try `pip install '{_requirement(package)}'`"
        )


def classes_using(kind: type, method: str, name: str) -> list[type]:
    """Of a class and its bases, those whose own version of a method uses a name."""
    found = []
    for base in kind.__mro__:
        if method in vars(base):
            code = getattr(inspect.unwrap(vars(base)[method]), "__code__", None)
            if code is not None and name in code.co_names:
                found.append(base)
    return found


def _requirement(package: str) -> str:
    """The releases that sproxy declares it works with, such as `napalm<5.3,>=4.1`."""
    from importlib import metadata

    try:
        declared = metadata.requires("sproxy-net") or []
    except metadata.PackageNotFoundError:
        return package
    return next((line for line in declared if re.match(rf"{package}[<>]", line)), package)
