import pytest

from sproxy.core.errors import ConfigError


def test_a_config_written_for_salt_sproxy(site):
    site.write("master", "roster: pillar\nroster_pillar: {minion_id: sproxy, pillar_key: minions}")
    site.write("pillar/top.sls", "base: {sproxy: [fleet]}")
    site.write(
        "pillar/fleet.sls",
        """
        minions:
        {% for n in (1, 2) %}
          - {name: r{{ n }}, driver: ios, ip: 192.0.2.{{ n }}, grains: {rack: {{ n }}}}
        {% endfor %}
          - {id: 007, name: ignored}
        """,
    )
    assert list(site.load()) == ["r1", "r2", "007"]
    assert site.select("rack:2", "grain") == ["r2"]
    assert site.settings("r2").host == "192.0.2.2"


def test_pillarenv(site):
    site.write("sproxy.yaml", "roster: pillar\npillar_roots: {base: [base], lab: [lab]}")
    for env in ("base", "lab"):
        site.write(f"{env}/top.sls", f"{env}: {{'*': [fleet]}}")
        site.write(f"{env}/fleet.sls", f"devices: {{{env}1: }}")
    assert list(site.load(roster_pillar={"pillarenv": "lab"})) == ["lab1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("device: []", "no key 'devices'; did you mean 'device'"),
        ("devices: r1", "must be a list"),
        ("devices: [{driver: ios}]", "item 1 of devices needs a 'name'"),
        ("devices: [gw, {name: gw}]", "item 2 of devices: 'gw' is already in .*item 1"),
    ],
)
def test_bad_lists(site, text, message):
    site.write("pillar/top.sls", "base: {'*': [fleet]}")
    site.write("pillar/fleet.sls", text)
    with pytest.raises(ConfigError, match=message):
        site.load(roster="pillar")


def test_pillar_targets_see_todays_pillar(site):
    site.write("pillar/top.sls", "base: {'*': [fleet], sw1: [one], sw2: [two]}")
    site.write("pillar/fleet.sls", "devices: [sw1, sw2]")
    for gold, tin, expected in (("one", "two", ["sw1"]), ("two", "one", ["sw2"])):
        site.write(f"pillar/{gold}.sls", "tier: gold")
        site.write(f"pillar/{tin}.sls", "tier: tin")
        site.load(roster="pillar")
        assert site.select("tier:gold", "pillar") == expected
