import pytest

from sproxy.core.errors import ConfigError

VALUES = {"gone": None, "flag": False, "blank": "", "names": ["a", None]}


@pytest.fixture
def device(site):
    return site.write({"roster": "r1: {driver: ios}"}).device()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a {{ gone | upper }}", "gone is null"),
        ("{{ 'a ' ~ gone }}", "gone is null"),
        ("{{ 'a %s' % gone }}", "gone is null"),
        ("{{ 'a {}'.format(flag) }}", "flag is a boolean"),
        ("{{ names | join(' ') }}", "an item of names is null"),
        ("a {{ names }}", "an item of names is null"),
        ("{% set line = 'a ' ~ flag %}{{ line }}", "flag is a boolean"),
        ("{% macro m(x) %}a {{ x }}{% endmacro %}\n{{ m(gone) | trim }}", ":1: x is null"),
        ("username a secret 0 {{ blank }}", "blank is empty"),
    ],
)
def test_a_value_that_is_not_text_fails_by_name(device, text, reason):
    with pytest.raises(ConfigError, match=reason):
        device.render(text, **VALUES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a {{ flag | lower }} {{ gone or 'b' }} {{ 0 }}", "a false b 0"),
        ("{% if gone | lower == 'x' %}{{ gone }}{% endif %}a{{ ' b' if gone }}", "a"),
        ("{% set x = [] %}{{ x.append(1) }}{{ x[0] }}", "1"),
        ("! {{ gone }}", "! None"),
        ("snmp-server community c RO {{ blank }}", "snmp-server community c RO "),
        ("{% load_yaml as d %}a: {{ flag }}{% endload %}{{ d | json }}", '{"a": false}'),
    ],
)
def test_what_was_meant_is_printed(device, text, expected):
    assert device.render(text, **VALUES) == expected


def test_a_null_in_a_data_file_stays_null(site, device):
    site.write({"a.sls": "password: {{ gone }}\nb: [{{ gone }}, {{ flag }}]"})
    loaded = device.templates.load_file(site.folder / "a.sls", VALUES)
    assert loaded == {"password": None, "b": [None, False]}
    for name in ("gone", "flag"):
        site.write({f"{name}.sls": f"template_source: snmp-server location {{{{ {name} }}}}"})
        with pytest.raises(ConfigError, match=f"{name} is"):
            device.templates.load_file(site.folder / f"{name}.sls", VALUES)


@pytest.mark.parametrize("keep", ["true", "false"])
def test_trim_blocks_does_not_join_includes(site, keep):
    site.write(
        {
            "master": f"jinja_env: {{trim_blocks: true, keep_trailing_newline: {keep}}}",
            "roster": "r1:",
            "a.j2": "ntp server a\n",
            "b.j2": "ntp server b",
            "all.j2": "{% include 'a.j2' %}\n{% include 'b.j2' %}\nend\n",
        }
    )
    assert site.device().render("salt://all.j2") == "ntp server a\nntp server b\nend\n"
