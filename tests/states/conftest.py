import contextlib
import textwrap

import pytest

from sproxy import Client
from sproxy.core.drift import state_results
from sproxy.lab import Lab


class Site:
    """A config folder of SLS files. Its device is a dummy, unless `on` starts a lab."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.write({"sproxy.yaml": "cachedir: cache\n", "roster": "router1: {proxytype: dummy}\n"})

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text), "utf-8")

    def on(self, driver="ios", lab=None, **faults):
        """Replace the dummy with a lab device, and give that."""
        for name in ("sproxy.yaml", "roster"):
            (self.folder / name).unlink()
        devices = {"router1": {"driver": driver, **faults}}
        lab = self._stack.enter_context(Lab(devices=devices, **(lab or {})))
        lab.write_config(self.folder)
        return lab["router1"]

    def run(self, function, *args, settings=None, **kwargs):
        with Client(self.folder, **{"timeout": 120, **(settings or {})}) as client:
            return client.run("router1", function, args, kwargs)["router1"]

    def apply(self, text=None, **kwargs):
        """Apply `text`, or the last one again. Give the states by ID, in the order they ran."""
        if text is not None:
            self.write({"main.sls": text})
        self.result = self.run("state.apply", "main", **kwargs)
        assert state_results(self.result.value), self.result.error
        return {state["__id__"]: state for state in state_results(self.result.value)}


@pytest.fixture
def site(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Site(tmp_path, stack)
