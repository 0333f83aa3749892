import pytest

from sproxy.core.errors import ConfigError, Unreachable


@pytest.fixture
def dctx(site):
    (site.home / "outside").write_text("private")
    files = {
        "roster": "r1: {proxytype: dummy, pillar: {a: [1]}}",
        "t/main.j2": "{% include './part.j2' %}{% include 'no' ignore missing %}\n",
        "t/part.j2": "{% import_yaml 'data.yml' as d %}{{ d.name }}",
        "t/bad.j2": "ok\n{{ nope }}",
        "t/loop.j2": "{% include 't/loop.j2' %}",
        "data.yml": "name: {{ grains.id }}",
        "data.json": '{"v": 10.10}',
    }
    return site.write(files).device()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("salt://t/main.j2", "r1\n"),
        (
            "{% import_json 'data.json' as d %}{% import_text 'data.yml' as t %}{{ d.v }} {{ t }}",
            "10.10 name: r1",
        ),
        ("{% load_yaml as d %}a: [1, 007]{% endload %}{{ d.a }}", "[1, '007']"),
        ("{% for i in [1, 2] %}{{ i }}{% break %}{% endfor %}", "1"),
        (
            "{{ {'a': ['007', 1]} | yaml }} {{ 'x' | yaml }} {{ 'é\"' | yaml_dquote }}",
            '{a: [\'007\', 1]} x "é\\""',
        ),
        ("{{ (pillar | json | load_json).a }} {{ (pillar | tojson | load_json).a }}", "[1] [1]"),
        ("{{ ['192.0.2.1/24', 'x', '2001:DB8::1'] | ipaddr }}", "['192.0.2.1/24', '2001:db8::1']"),
        (
            "{{ '192.0.2.1' | is_ipv6 | string }} {{ '192.0.2.1' | ipv4('public') | json }} "
            "{{ '192.0.2.1' | ip_host }}",
            "False null 192.0.2.1/32",
        ),
        (
            "{{ '192.0.2.0/30' | network_hosts }} {{ '192.0.2.0/30' | network_size }}",
            "['192.0.2.1', '192.0.2.2'] 4",
        ),
        (
            r"{{ 'Gi1' | regex_search('(\\d)') }} {{ 'Gi1' | regex_replace('gi', 'Te', true) }}",
            "('1',) Te1",
        ),
        (
            "{{ 'yes' | to_bool | string }} {{ 'ab' is match('a') | string }} "
            "{{ pillar | traverse('a:0') }}",
            "True True 1",
        ),
        (
            "{{ [1, 2] | union([2, 3]) | difference([1]) }} {{ ['a', 'A', 'a'] | unique }}",
            "[2, 3] ['a', 'A']",
        ),
        ("{{ salt.environ.get('SPROXY_ABSENT', 'd') }}", "d"),
    ],
)
def test_rendering(dctx, text, expected):
    assert dctx.render(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{% include 't/bad.j2' %}", r"t/bad\.j2:2: 'nope' is undefined"),
        ("\n{% if %}", "<template>:2: Expected an expression"),
        ("{{ nope | json }}", "'nope' is undefined"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        ("{{ grains._sources }}", "unsafe"),
        ("{% include '../outside' %}", "not a file inside the roots"),
        ("{% import_text 'HOME/outside' as t %}", "not a file inside the roots"),
        ("salt://../outside", "no such file"),
        ("salt://t/loop.j2", "includes itself"),
        ("{{ raise('no site') }}", ":1: no site"),
    ],
)
def test_errors(dctx, site, text, message):
    with pytest.raises(ConfigError, match=message):
        dctx.render(text.replace("HOME", str(site.home)))


@pytest.mark.parametrize("value", ["a{%hunter2", "a{{hunter2}}", "{{a hunter2", "'{{hunter2}}'"])
def test_errors_never_quote_a_secret(dctx, value):
    with pytest.raises(ConfigError, match=r":2: .*withheld") as caught:
        dctx.render(f"r1:\n  password: {value}")
    assert "hunter2" not in str(caught.value)


def test_an_import_has_its_own_tpldir_unless_it_is_with_context(dctx, site):
    """Salt 3008 gives the same."""
    root = dctx.config.file_roots[0].relative_to(site.folder)
    site.write({root / "lib/map.jinja": "{% set d = tpldir %}", root / "lib/d": "{{ tpldir }}"})
    text = (
        "{% from 'lib/map.jinja' import d as a %}{% import 'lib/map.jinja' as b %}"
        "{% import_yaml 'lib/d' as c %}{% from 'lib/map.jinja' import d with context %}"
        "{{ a }} {{ b.d }} {{ c }} {{ d }} {% include 'lib/d' %} {{ tpldir }}"
    )
    assert dctx.render(text, tpldir="f/sub") == "lib lib lib f/sub f/sub f/sub"


def test_our_own_errors_keep_their_class(dctx):
    def fail():
        raise Unreachable("no route")

    with pytest.raises(Unreachable, match="no route"):
        dctx.render("{{ fail() }}", fail=fail)


def test_a_value_is_never_rendered_again(dctx):
    assert dctx.render("{{ text }}", text="{{ 1 + 1 }}") == "{{ 1 + 1 }}"


@pytest.mark.parametrize("call", ["salt['cmd.run']('x')", "salt.cmd('x')"])
def test_an_unknown_function_is_told_which_few_there_are(dctx, call):
    with pytest.raises(ConfigError, match=r"this template has only sdb\.get"):
        dctx.templates.render("{{ " + call + " }}", {"salt": {"sdb.get": str}})
