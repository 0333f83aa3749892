import pytest


@pytest.fixture
def one(network, tmp_path):
    """One lab device, and a way to run a function on it: `device, run = one("eos")`."""

    def start(driver="ios", proxy=None, **settings):
        devices = {"r1": {"driver": driver}}
        lab, client = network(devices=devices, proxy=proxy, cachedir=tmp_path / "cache", **settings)

        def run(function, *args, options=None, **kwargs):
            return client.run("r1", function, args, kwargs, **options or {})["r1"]

        run.client = client
        return lab["r1"], run

    return start
