import os
import shutil
import textwrap

import pytest

from sproxy.config.keys import load_config
from sproxy.context import build_context


class Site:
    """A config folder."""

    def __init__(self, folder):
        self.folder = folder
        self.ctx = None

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def load(self, **settings):
        config = load_config(self.folder, settings, environ={"HOME": str(self.folder / "home")})
        self.ctx = build_context(config)
        return self.ctx.inventory.devices

    def device(self, name):
        return self.ctx.for_device(self.ctx.inventory.devices[name])

    def settings(self, name):
        return self.device(name).settings

    def select(self, target, kind="glob"):
        return [device.name for device in self.ctx.inventory.select(target, kind)]


@pytest.fixture
def site(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANSIBLE_", "NORNIR_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Site(tmp_path)


@pytest.fixture
def ansible(site):
    """The folder of the real Ansible programs."""
    program = shutil.which("ansible-inventory")
    if not program:
        if os.environ.get("SPROXY_TEST_PEERS"):
            pytest.fail("SPROXY_TEST_PEERS is set, and ansible-inventory is not on PATH")
        pytest.skip("ansible-inventory is not on PATH")
    return os.path.dirname(program)
