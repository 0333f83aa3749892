"""Plant a made-up secret wherever users keep one, and search all that is shown or stored."""

import json
import re
from pathlib import Path

import pytest

from sproxy import Client
from sproxy.cli import ctl
from sproxy.jobs.redaction import masked
from sproxy.lab import Lab
from sproxy.lab.platforms import THREE_VENDORS
from sproxy.output.findings import finding

#: Both ends are marked, so that any encoding of the middle is found.
AWKWARD = "Zq9a\"'\\%\xe9<&/Zq9b"
DUMMY = "proxy: {proxytype: dummy}\n"
MODULE = """
import json, logging, os, urllib.parse, xml.sax.saxutils

def spill(ctx, token):
    word = ctx.settings.password
    forms = [word, json.dumps(word), json.dumps(word, ensure_ascii=False), urllib.parse.quote(word),
             urllib.parse.quote_plus(word), xml.sax.saxutils.escape(word)]
    logging.getLogger("mine").warning("%s %r", forms, [form.encode() for form in forms])
    grains = [ctx.grains[key] for key in ("bmc_password", "ipmi_secret", "own_token")]
    variable = ctx.render("{{ salt['environ.get']('NET_PASSWORD') }}")
    key = ctx.pillar["private_key"].replace("\\n", "\\n+")
    raise ValueError(" ".join([*forms, *grains, variable, token, key, str(ctx.config.raw)]))
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def canaries(*texts):
    return re.findall(r".{0,40}Zq9\w*", "\n".join(texts))


def test_no_canary_is_shown_or_stored(call, monkeypatch):
    monkeypatch.setenv("NET_PASSWORD", "Zq9variable")
    monkeypatch.setenv("LOGIN", AWKWARD)
    monkeypatch.setattr(Lab, "password", AWKWARD)
    with Lab(devices=THREE_VENDORS) as lab:
        roster = lab.roster()
        roster["router1"]["grains"]["bmc_password"] = "Zq9grain"
        roster["router2"]["password"] = "sdb://env/LOGIN"
        roster["router3"]["password"] = "sdb://file/login"
        roster["router4"] = roster["router1"] | {"password": "Zq9wrong"}
        write(
            {
                "roster": "#!yaml\n" + json.dumps(roster),
                "login": AWKWARD,
                "master": "cachedir: out\nroster: file\nprocesses: 1\n"
                "hook: {url: 'https://u:Zq9url@example.com/?a=1&token=Zq9query',"
                " header_dict: {Authorization: Bearer Zq9bearer, Cookie: s=Zq9cookie}}\n",
                "proxy.d/router1/grains": "ipmi_secret: Zq9file",
                "_grains/own.py": "def own(): return {'own_token': 'Zq9own'}",
                "_modules/site.py": MODULE,
                "pillar/top.sls": "base: {'*': [all]}",
                "pillar/all.sls": "tacacs: {key: Zq9tacacs}\nclientSecret: Zq9camel\n"
                "password_hash: Zq9hash\nbraced: {password: {Zq9braced}}\n"
                "private_key: |\n  Zq9firstlineofakey\n  Zq9secondlineofakey\n",
                "bad.j2": "bogus {{ pillar.tacacs.key }}",
            }
        )
        shown = [call("-c", ".", "--config-dump").stdout]
        for number, (code, *words) in enumerate(
            [
                (0, "router1", "pillar.items"),
                (1, "router1", "site.spill", "Zq9argument"),
                (1, "router*", "net.load_template", "salt://bad.j2"),
            ]
        ):
            reports = [f"--report={kind}:out/{number}.{kind}" for kind in ("html", "junit", "csv")]
            logs = ["-l", "debug", "--log-file", "log", "--session-log", "out/sessions"]
            done = call("-c", ".", *words, *reports, *logs)
            assert done.returncode == code and "********" in done.stdout
            shown += [done.stdout, done.stderr]
    stored = [path for path in (Path("log"), *Path("out").rglob("*")) if path.is_file()]
    assert Path("out/sproxy/jobs/jobs.sqlite") in stored
    assert not canaries(*shown, *(path.read_text("utf-8", "replace") for path in stored))


@pytest.mark.parametrize(
    ("config", "roster"),
    [
        ("", "r1: {user: a, password:Zq9a}"),
        ("", "r1: {user: a, password Zq9a}"),
        ("", "r1:\n  password: |\n    a{{Zq9a}}"),
        ("", "r1:\n  password:\n    a{%Zq9a%}"),
        ("netbox: {token:Zq9a}\nroster: netbox", ""),
        ("pillar: {snmp: {community: {Zq9a: {mode: ro}, Zq9a: {mode: rw}}}}", "r1:"),
        ("roster: ansible", "r1 ansible_password=a{{Zq9a}}"),
        ("ext_pillar: [http_json: 'http://:Zq9a@127.0.0.1:0/']", "r1:"),
    ],
)
def test_an_error_beside_a_secret_does_not_quote_it(call, config, roster):
    write({"master": DUMMY + "cachedir: out\n" + config, "roster": roster})
    done = call("-c", ".", "r1", "pillar.items", "--hard-crash", "-l", "debug")
    assert done.returncode and not canaries(done.stdout, done.stderr)


def test_a_runners_positional_secret_is_masked(capfd):
    write({"sproxy.yaml": "", "_runners/q.py": "def f(ctx, password): raise ValueError(password)"})
    assert ctl.run(["run", "q.f", "Zq9a"]) == 1
    assert "ValueError: ********" in capfd.readouterr().err


def test_masking_spoils_neither_a_change_nor_its_verdict(tmp_path):
    pillar = {"a_password": "changed", "snmp": {"community": {"Zq9a": {"mode": "RW"}}}}
    with Lab(1) as lab, Client(devices=lab.roster(), pillar=pillar, cachedir=tmp_path) as client:

        def run(function, **kwargs):
            return masked(client.run("router1", function, kwargs=kwargs)["router1"])

        change = run("net.load_config", text="snmp-server community Zq9a RW")
        assert change.value["diff"] == "+snmp-server community ******** RW"
        assert run("net.load_config", text="bogus").value["outcome"] == "unchanged"
        assert finding(run("net.backup", directory="saved"), "net.backup").verdict == "changed"
    assert "community Zq9a RW" in Path("saved/router1.cfg").read_text()


@pytest.mark.parametrize("more", [(), ("--warm",)])
def test_no_password_is_asked_for_a_mistyped_function(spawn, folder, more):
    assert "did you mean 'test.ping'" in spawn("r1", "test.pnig", "--ask-pass", *more).stderr


def test_a_saltenv_that_nothing_names_draws_a_warning(call, folder):
    write({"top.sls": "prod: {'*': []}"})
    assert "saltenv 'nope'" in call("r1", "test.ping", "--saltenv", "nope").stderr
    assert not call("r1", "test.ping", "--saltenv", "prod").stderr
