import os
import subprocess
import sys
import textwrap

import pytest

from sproxy import Client

ROSTER = """
r1: {proxytype: dummy, grains: {os: eos, site: lon}, pillar: {asn: 65001}}
r2: {proxytype: dummy, grains: {os: junos, site: par}, pillar: {asn: 65002}}
"""


class Site:
    """A config folder with two dummy devices."""

    def __init__(self, folder):
        self.folder = folder
        self.write({"sproxy.yaml": "timeout: 60\n", "roster": ROSTER})

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return self

    def client(self, **settings):
        return Client(self.folder, **settings)

    def run(self, function, *args, **kwargs):
        return self.client().run("*", function, args, kwargs)

    def values(self, function, *args, **kwargs):
        job = self.run(function, *args, **kwargs)
        job.raise_on_error()
        return [result.value for result in job.values()]

    def command(self, program, *words, path=None):
        module = {"sproxy": "main", "sproxyctl": "ctl"}[program]
        start = f"from sproxy.cli.{module} import main; main()"
        return subprocess.run(
            [sys.executable, "-c", start, "-c", str(self.folder), *map(str, words)],
            env=os.environ | ({"PYTHONPATH": str(path)} if path else {}),
            capture_output=True,
            text=True,
            timeout=120,
        )


@pytest.fixture
def make_site(tmp_path):
    return lambda name: Site(tmp_path / name)


@pytest.fixture
def site(make_site):
    return make_site("site")
