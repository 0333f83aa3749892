import os
import textwrap

import pytest

from sproxy.config.keys import load_config
from sproxy.context import DeviceContext, build_context

FACTS = {"os": "ios", "vendor": "Cisco", "model": "C9300", "version": "17.9", "serial": "X1"}


class Online(DeviceContext):
    """A device that answers with FACTS. As a real login does, that takes its settings."""

    can_connect = True

    def __init__(self, ctx, name):
        super().__init__(ctx, ctx.inventory.devices[name], None)
        self.logins = []

    def fetch_grains(self):
        self.logins.append(self.settings)
        return dict(FACTS)


class Site:
    """A config folder."""

    def __init__(self, home):
        self.home, self.folder = home, home / "site"
        self.folder.mkdir()

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))
        return self

    def config(self, environ=(), **settings):
        return load_config(self.folder, settings, environ={"HOME": str(self.home), **dict(environ)})

    def context(self, **settings):
        return build_context(self.config(**settings))

    def device(self, name="r1", **settings):
        ctx = self.context(**settings)
        return ctx.for_device(ctx.inventory.devices[name])

    def online(self, name="r1", **settings):
        return Online(self.context(**settings), name)

    def select(self, *target, **settings):
        return [device.name for device in self.context(**settings).inventory.select(*target)]


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("VAULT_")]:
        monkeypatch.delenv(name)
    return Site(tmp_path)
