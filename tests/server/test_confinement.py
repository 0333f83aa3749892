"""What a remote caller may pass, judged with no server."""

import random
import re

import pytest

from sproxy import Client, ConfigError, UsageError
from sproxy.jobs.selection import select
from sproxy.server.api import functions
from sproxy.server.api.confinement import Confinement
from sproxy.server.api.targets import backtracking, restrict
from sproxy.server.api.tokens import Forbidden, Token, read_tokens

ANYBODY = Token("anybody", "x")
PATH_LIKE = re.compile(
    r"path|file|dir|folder|template_(name|source)|_template$|^(task|fun|method)$"
)


@pytest.fixture
def ctx(tmp_path):
    for name, text in {
        "sproxy.yaml": "nodegroups: {odd: 'E@(r\\d)+'}\n",
        "roster": "r1: {proxytype: dummy}\n",
        "pillar/top.sls": "base: {'*': [secrets]}\n",
        "pillar/secrets.sls": "site: lon\nbgp: {password: hunter22}\n",
        "pillar/part.j2": "",
        "ntp.j2": "",
        "ntp.sls": "",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "link.j2").symlink_to("roster")
    return Client(tmp_path).context()


def test_every_built_in_function_and_parameter_has_been_judged(ctx):
    """If this fails, decide in sproxy/server/api/functions.py what a remote caller may pass."""
    found = ctx.loader.functions()
    assert found.keys() == functions.ALLOWED.keys() | functions.REFUSED.keys()
    assert not functions.ALLOWED.keys() & functions.REFUSED.keys()
    unjudged, careless = [], []
    for name in functions.ALLOWED:
        rules, parameters = functions.rules(name), found[name].signature.parameters
        unjudged += [f"{name}: {key}" for key in parameters if key not in rules]
        careless += [f"{name}: {key}" for key in rules if PATH_LIKE.search(key) and not rules[key]]
    assert (unjudged, careless) == ([], [])


def test_what_is_not_listed_is_refused(ctx, monkeypatch):
    monkeypatch.setattr("sproxy.server.api.confinement.ALLOWED", {"net.arp": ""})
    monkeypatch.setattr(functions, "ALLOWED", {"net.arp": "interface"})
    check = Confinement(ctx, ANYBODY).check
    assert check("net.arp", ["Gi0/1"], {}, False).args == ("Gi0/1",)
    with pytest.raises(Forbidden, match="vrf cannot be given"):
        check("net.arp", [], {"vrf": "blue"}, False)
    with pytest.raises(Forbidden, match="known to be safe"):
        check("net.facts", [], {}, False)


def test_the_files_of_secret_stores_cannot_be_read(ctx, tmp_path):
    (tmp_path / "sproxy.yaml").write_text(
        "a: {driver: yaml, files: [store.sls]}\nb: {driver: file, path: keys}\n"
        "c: {driver: file, path: .}\n"
    )
    confinement = Confinement(Client(tmp_path).context(), ANYBODY)
    confinement(tmp_path / "ntp.j2")
    for name in ("store.sls", "keys/enable"):
        with pytest.raises(Forbidden):
            confinement(tmp_path / name)


FILES = (
    *("/etc/hostname", "ntp.j2", "file:///x.j2", "~/x.j2", "salt://../x.j2", "salt:///x.j2"),
    *("salt://sproxy.yaml", "salt://roster", "salt://templates/../roster", "salt://.git/x.j2"),
    *("salt://pillar/part.j2", "salt://link.j2", "salt://roster?x.j2", ["salt://ntp.j2", "/x"]),
)


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        *(("net.load_template", [file], {}) for file in FILES),
        ("net.load_template", [], {"template_source": "x"}),
        ("net.load_template", ["salt://ntp.j2"], {"template_hash": "/etc/hostname"}),
        ("net.load_template", ["salt://ntp.j2"], {"context": {"pillar": {}}}),
        ("net.load_template", ["salt://ntp.j2"], {"opts": {}}),
        ("net.load_config", ["/etc/hostname"], {}),
        ("net.load_config", [], {"text": "x", "verify": "net.save_config path=x"}),
        ("net.load_config", [], {"text": "x", "verify": "test.arg '\"\\x7b{ opts }}\"'"}),
        ("net.cli", ["show version"], {"textfsm_template": "/x.textfsm"}),
        ("net.replace_pattern", ["(a+)+$", "b"], {}),
        ("net.cli", ["reload"], {"answers": {"Proceed": "y", "(a+)+$": "y"}}),
        ("net.cli", ["reload"], {"answers": ["Proceed"]}),
        ("net.load_config", [], {"text": "vlan 5", "answers": {".*.*.*x": "y"}}),
        ("users.delete_users", [{"a": {}}], {"answers": dict.fromkeys(range(101))}),
        ("net.replace_pattern", ["a", "b"], {"path": "x"}),
        ("netmiko.send_config", [], {"config_commands": ["{{ salt['environ.get']('HOME') }}"]}),
        ("netmiko.send_command", ["show version"], {"ttp_template": "salt://ntp.j2"}),
        ("netmiko.send_command_timing", ["show version"], {"textfsm_template": "/x"}),
        ("netmiko.call", ["send_config_from_file", "/x"], {}),
        ("napalm.netmiko_config", [], {"config_file": "/x"}),
        ("napalm.call", ["load_merge_candidate"], {"filename": "/x"}),
        ("napalm.call", ["compliance_report", "/x"], {}),
        ("nornir.task", ["os.getcwd"], {}),
        ("config.get", ["api"], {}),
        ("net.backup", ["anywhere"], {}),
        ("napalm.compliance_report", ["salt://ntp.sls"], {}),
        ("napalm.compliance_report", [], {"string": "- get_facts: {vendor: (a+)+$}"}),
        ("napalm.compliance_report", ["salt://ntp.j2"], {"salt": {}}),
        ("snapshot.save", ["../x"], {}),
        ("snapshot.list", ["/"], {}),
        ("state.show_sls", ["ntp,pillar.secrets"], {}),
        ("state.show_sls", ["*"], {}),
        ("state.apply", ["ntp"], {"pillar": {"x": 1}}),
        ("test.arg", [], {"deep": [{"sdb://env/HOME": 1}]}),
    ],
    ids=lambda value: repr(value)[:80],
)
def test_arguments_that_reach_for_the_server_are_refused(ctx, name, args, kwargs):
    with pytest.raises(Forbidden):
        Confinement(ctx, ANYBODY).check(name, args, kwargs, False)


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        ("net.load_template", ["salt://ntp.j2"], {"server": "x", "verify": "check.bgp wait=5"}),
        ("net.load_config", [], {"text": "system { ntp { server 192.0.2.1; } }", "test": True}),
        ("netmiko.send_command_timing", ["show version"], {"last_read": 1, "test": True}),
        (
            "net.cli",
            ["reload"],
            {"answers": {r"Proceed with reload\?": "y", "Save|modified": False}},
        ),
        ("napalm.call", ["get_vlans"], {}),
        ("snapshot.save", ["before-1.2"], {}),
        ("state.apply", ["ntp"], {}),
    ],
    ids=repr,
)
def test_ordinary_arguments_pass(ctx, name, args, kwargs):
    assert Confinement(ctx, ANYBODY).check(name, args, kwargs, False).function.name == name


def test_a_built_in_behind_a_conditional_override_is_still_confined(ctx):
    (ctx.config.folder / "_modules").mkdir()
    (ctx.config.folder / "_modules/net.py").write_text(
        "def __virtual__():\n    return __grains__['id'] == 'other'\n"
        "def save_config(path=None): ...\ndef rollback(): ...\n"
    )
    with pytest.raises(Forbidden, match="writes files"):
        Confinement(ctx, ANYBODY).check("net.save_config", [], {"path": "x"}, False)
    with pytest.raises(Forbidden, match="read-only"):
        Confinement(ctx, Token("noc", "x", read_only=True)).check("net.rollback", [], {}, True)


def chosen(ctx, target, kind):
    restrict(ctx, ANYBODY, target, kind)
    return select(ctx, target, kind, ":").names


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        (r"^(r|sw)\d+$", "pcre"),
        ("odd", "nodegroup"),
        ("site:l*", "pillar"),
        ("not I@bgp:password:h* and not J@bgp:*:[a-m].*", "compound"),
    ],
)
def test_targets_match_but_see_no_secret(ctx, target, kind):
    assert chosen(ctx, target, kind) == ["r1"]


@pytest.mark.parametrize("pattern", ["(a+)+$", "(a|a){30}b", ".*.*.*.*x", "(a|a)" * 30, "a?" * 30])
def test_a_pattern_that_could_stall_the_server_is_refused(ctx, pattern):
    with pytest.raises(UsageError, match="could take too long"):
        chosen(ctx, f"r1 or E@{pattern}", "compound")


def test_random_patterns_that_pass_are_not_exponential():
    generator, passed = random.Random(7), 0
    for _ in range(10_000):
        pieces = generator.choices(["a", ".", "(", ")", "(?:", "|", "*", "+", "?", "{2,}"], k=7)
        pattern = "".join(pieces).replace("++", "+")
        if backtracking(pattern) <= 4 * 16**3:
            try:
                compiled = re.compile(pattern + "!")
            except re.error:
                continue
            compiled.match("a" * 40)  # an exponential one would never return
            passed += 1
    assert passed > 30


@pytest.mark.parametrize(
    ("tokens", "reason"),
    [
        ("abc", "must be a list"),
        (["abc"], "token 1 must be a map"),
        ([{"name": "a"}], "needs a name and a token"),
        ([{"name": "a", "token": "t", "target": ["r1"]}], "did you mean 'targets'"),
        ([{"name": "a", "token": "t", "targets": None}], "targets has no value"),
        ([{"name": "a", "token": "t", "targets": {"r1": 1}}], "must be a list of targets"),
        ([{"name": "a", "token": "t", "read_only": "maybe"}], "true or false"),
        ([{"name": "a", "token": "sdb://env/SPROXY_ABSENT"}], "is not set"),
        ([{"name": "a", "token": "t"}, {"name": "b", "token": "t"}], "of an earlier one"),
    ],
)
def test_a_mistake_in_a_token_never_widens_it(tokens, reason):
    with pytest.raises(ConfigError, match=reason):
        read_tokens(Client(devices={}, api={"tokens": tokens}).config)


def test_an_empty_limit_allows_nothing(ctx):
    token = Token("none", "x", targets=[], functions=())
    assert not token.may_call("test.ping")
    with pytest.raises(Forbidden):
        restrict(ctx, token, "*", "glob")
