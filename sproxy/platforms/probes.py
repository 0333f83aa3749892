"""Config text for probes. Only Junos names its probes and their tests, as Salt's data does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import DeviceError
from sproxy.platforms import snippets

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

#: Each probe's tests, each with its settings.
Probes = dict[str, dict[str, dict[str, Any]]]
_STATEMENTS = {
    "probe_type": "probe-type",
    "target": "target",
    "probe_count": "probe-count",
    "test_interval": "test-interval",
    "source": "source-address",
}


def read(written: object) -> Probes:
    """Check the shape of what a user gave."""
    if not isinstance(written, Mapping):
        raise DeviceError("probes must be a map, such as {probe: {test: {target: 192.0.2.1}}}")
    return {
        probe: {test: dict(each) for test, each in snippets.named(tests, "a test").items()}
        for probe, tests in snippets.named(written, "a probe").items()
    }


def text(ctx: DeviceContext, wanted: Probes | None = None, unwanted: Probes | None = None) -> str:
    """A setting that is wanted as None is removed, as is an unwanted probe that lists no test."""
    if not any(driver.name == "junos" for driver in ctx.platform.drivers):
        raise DeviceError("probes can be set only on Junos; on this device, use net.load_template")
    lines = []
    for probe, tests in (unwanted or {}).items():
        start = f"delete services rpm probe {probe}"
        lines += [f"{start} test {test}" for test in tests] or [start]
    for probe, tests in (wanted or {}).items():
        for test, settings in tests.items():
            snippets.known(settings, f"the test {test}", *_STATEMENTS)
            if not settings.get("target"):
                raise DeviceError(f"the test {test} of the probe {probe} needs a target")
            for key, value in settings.items():
                path = f"services rpm probe {probe} test {test} {_STATEMENTS[key]}"
                if value is None:
                    lines.append(f"delete {path}")
                    continue
                word = snippets.word(value, key)
                if key == "target":
                    word = f'url "{word}"' if "://" in word else f"address {word}"
                lines.append(f"set {path} {word}")
    return "\n".join(lines)
