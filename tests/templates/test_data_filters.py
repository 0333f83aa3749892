"""`make compat` compares these filters with Salt's. Here is what differs from them on purpose."""

import pytest

from sproxy.core.errors import ConfigError


@pytest.fixture
def device(site):
    return site.write({"roster": "r1: {proxytype: dummy, pillar: {v: [{id: 7}]}}"}).device()


def test_the_pillar_itself_can_be_queried(device):
    assert device.render("{{ pillar | json_query('v[0].id') }}") == "7"


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("'roster' | file_hashsum", "file_hashsum is refused, as it reads this machine's files"),
        ("'localhost' | dns_check(22)", "dns_check is refused, as it reaches the network"),
        ("'x' | method_call('__reduce__')", "unsafe"),
        ("'{0.__class__.__mro__}' | method_call('format', 1)", "unsafe"),
        ("'x' | method_call('uper')", "no attribute 'uper'"),
        ("'ten' | human_to_bytes", "takes a size"),
    ],
)
def test_refusals(device, expression, message):
    with pytest.raises(ConfigError, match=message):
        device.render(f"{{{{ {expression} }}}}")
