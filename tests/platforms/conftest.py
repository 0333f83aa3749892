import pytest

from tests.changes.conftest import router  # noqa: F401
from tests.platforms.kit import Box


@pytest.fixture
def scripted(router):  # noqa: F811
    """Start a case's device, with its own config or another. Gives the router and its `Box`."""

    def start(case, config=None, **settings):
        proxy = {"proxytype": "netmiko", "device_type": case.name, **case.settings, **settings}
        r, box = router(proxy=proxy), Box(case.script, case.config if config is None else config)
        box.serve(r.device)
        return r, box

    return start
