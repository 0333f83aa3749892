import pytest

from sproxy.configtree.abbreviations import spelt
from sproxy.platforms.cisco_ios import PLATFORM


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("Loopback1", "loopback1"), ("Port-channel1", "Port-Channel1"), ("Po1", "port-channel1")],
)
def test_an_interface_is_spelt_as_the_config_has_it(typed, shown):
    config = {f"interface {shown}": {}}
    assert spelt(f"interface {typed}", config, PLATFORM) == f"interface {shown}"
