"""A folder of dummy devices for what needs no server, and the real server for the rest."""

import textwrap

import pytest

from sproxy import Client
from tests.server.conftest import site  # noqa: F401

ROSTER = """
r1: {proxytype: dummy, host: 192.0.2.1, grains: {site: lon}}
r10: {proxytype: dummy, host: 192.0.2.10, grains: {site: lon2}}
r2: {proxytype: dummy, host: 192.0.2.2, grains: {site: par}}
"""


@pytest.fixture
def folder(tmp_path):
    """`ctx = folder(config, {name: text})`."""

    def make(config, files=None):
        for name, text in {"sproxy.yaml": config, "roster": ROSTER, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        return Client(tmp_path).context()

    return make
