"""Encrypted pillar, git repositories and NetBox, through the real programs and protocols."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sproxy import Client
from sproxy.core.errors import ConfigError, Refused, UsageError
from sproxy.lab import Lab
from sproxy.server.api.confinement import confine
from sproxy.server.api.tokens import Forbidden
from sproxy_runners.celery import computed_files, fingerprints
from tests.sources import Repository, new_key, small_netbox

ROSTER = "r1: {proxytype: dummy}\ncontrol: {proxytype: dummy}\ntwin: {proxytype: dummy}\n"
TOP = "base: {'*': [a]}\n"


@pytest.fixture(scope="module")
def key():
    with new_key() as made:
        yield made


@pytest.fixture
def repository(tmp_path):
    files = {"pillar/top.sls": TOP, "pillar/a.sls": "ntp: one\n", "t.j2": "first"}
    return Repository(tmp_path / "repository").commit(files)


def master(site, **keys):
    text = "".join(f"{name}: {json.dumps(value, default=str)}\n" for name, value in keys.items())
    return site.write({"master": text, "roster": ROSTER})


def from_git(url, branch="master", **options):
    listed = [{name: value} for name, value in {"root": "pillar", **options}.items()]
    return {"ext_pillar": [{"git": [{f"{branch} {url}": listed}]}]}


def gitfs(*remotes):
    return {"gitfs_remotes": remotes, "fileserver_backend": ["roots", "gitfs"]}


def sproxy(site, *words, **environ):
    command = [sys.executable, "-m", "sproxy", "-c", site.folder, *words]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environ)


def holding(text, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


def test_encrypted_pillar_in_git_reaches_the_lab_and_no_file(site, key, repository, private_home):
    block = textwrap.indent(key.encrypt("Tr0ub4dor\n"), "  ")
    state = "{netconfig.managed: [template_name: 'salt://t.j2', debug: true]}"
    repository.commit(
        {
            "pillar/a.sls": f"#!yaml|gpg\nplace: |\n{block}",
            "place.sls": f"place: {state}",
            "t.j2": "snmp-server location {{ pillar.place }}\n",
        }
    )
    master(site, gpg_keydir=key.folder, **from_git(repository.url), **gitfs(repository.url))
    with Lab(1) as lab:
        site.write({"roster": json.dumps(lab.roster())})
        for words in (["--test"], [], []):
            done = sproxy(site, "router1", "state.apply", "place", "--log-file=log", *words)
            assert done.returncode == 0 and "Tr0ub4dor" not in done.stdout + done.stderr, done
        assert "Already configured" in done.stdout
        assert "snmp-server location Tr0ub4dor" in lab["router1"].running_config
        assert sproxy(site, "router1", "net.config").returncode == 0
        assert sproxy(site, "router1", "net.rollback").returncode == 0
        assert "Tr0ub4dor" not in lab["router1"].running_config
    assert holding("state.apply", private_home)  # the history is among what is searched
    assert not holding("Tr0ub4dor", site.home, private_home, key.folder)


def test_a_message_is_decrypted_once_for_all_devices_and_processes(site, key):
    message = key.yaml("hush-hush")
    master(site, gpg_keydir=key.folder, decrypt_pillar=["late"]).write(
        {
            "pillar/top.sls": "base: {'*': [a, b]}",
            "pillar/a.sls": f"#!jinja|yaml|gpg\nid: {{{{ grains.id }}}}\nearly: {message}",
            "pillar/b.sls": f"late: [{message}]",
            "bin/gpg": f'#!/bin/sh\necho >> {site.home}/calls\nexec {shutil.which("gpg")} "$@"',
        }
    )
    (site.folder / "bin/gpg").chmod(0o755)
    words = ("*", "pillar.item", "early", "late", "--processes=3", "--out=json", "--show-secrets")
    done = sproxy(site, *words, PATH=f"{site.folder}/bin:{os.environ['PATH']}")
    assert (
        list(json.loads(done.stdout).values())
        == [{"early": "hush-hush", "late": ["hush-hush"]}] * 3
    )
    assert (site.home / "calls").read_text() == "\n"


def test_other_ways_to_ask_for_gpg(site, key):
    site.write({"pillar/top.sls": TOP, "pillar/a.sls": f"a: {key.yaml('by default')}"})
    device = master(site, gpg_keydir=key.folder, renderer="jinja | yaml | gpg").device()
    assert device.pillar["a"] == "by default" and not device.notices
    site.write({"pillar/a.sls": "#!gpg|yaml\n" + key.encrypt("a: {b: whole}")})
    site.write({"store.yaml": f"x: {key.yaml('stored')}"})
    store = {"driver": "yaml", "files": ["store.yaml"], "gpg": True}
    device = master(site, gpg_keydir=key.folder, store=store).device()
    assert device.pillar["a"] == {"b": "whole"} and device.secrets.mask("whole") == "********"
    assert device.secrets.resolve("sdb://store/x") == "stored"


@pytest.mark.parametrize("fault", ["cut", "other key", "no folder"])
def test_what_cannot_be_decrypted_is_an_error(site, key, fault):
    message, folder = key.encrypt("x" * 50), key.folder
    if fault == "cut":
        message = message[:150]
    else:
        folder = site.home / "keys"
        if fault == "other key":
            folder.mkdir(0o700)
            (folder / "gpg.conf").write_text("no-autostart\n")
    site.write({"pillar/top.sls": TOP, "pillar/a.sls": f"#!yaml|gpg\nk: {json.dumps(message)}"})
    with pytest.raises(ConfigError, match=r"a\.sls: k: cannot be decrypted.*gpg_keydir"):
        dict(master(site, gpg_keydir=folder).device().pillar)


def test_each_job_reads_the_latest_commit_and_never_an_old_one(site, repository):
    master(site, **from_git(repository.url), **gitfs(repository.url))
    first = site.device()
    repository.commit({"pillar/a.sls": "ntp: two\n", "t.j2": "second"})
    second = site.device()
    assert [first.pillar["ntp"], first.render("salt://t.j2")] == ["one", "first"]
    assert [second.pillar["ntp"], second.render("salt://t.j2")] == ["two", "second"]
    second.inventory.missing.refuse_change("r1")
    differences = fingerprints.differences(
        *(fingerprints.of_folder(c, []) for c in (first, second))
    )
    assert "the commit of git files 1" in differences and "git pillar 1" in differences

    old = first.config.git.files[0].folder
    assert old.is_relative_to(first.config.cachedir / "git/1")
    os.utime(old, (0, time.time() - 8 * 86400))
    site.context()
    assert not old.exists()

    shutil.rmtree(repository.folder)
    with pytest.raises(ConfigError, match=r"gitfs_remotes: file://.*git failed"):
        site.context()
    assert not site.device(unused_sources=["git", "gitfs_remotes"]).pillar.get("ntp")


def test_runs_at_once_share_a_cache_that_a_killed_run_left(site, repository, monkeypatch):
    master(site, **from_git(repository.url))
    cache = site.context().config.git.pillar[0].folder.parents[1]
    (cache / "draft").mkdir()
    (cache / "draft/half.sls").touch()
    (cache / "objects.git/index.lock").touch()
    (cache / "objects.git/refs/last.lock").touch()
    repository.commit({"pillar/a.sls": "ntp: two\n"})
    monkeypatch.setenv("GIT_INDEX_FILE", str(site.home / "a-hooks-index"))
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: site.device().pillar["ntp"], range(6))) == {"two"}
    assert not list(cache.rglob("half.sls")) and not (site.home / "a-hooks-index").exists()


def test_environments_are_branches_or_tags(site, repository):
    repository.commit({"pillar/top.sls": "dev: {'*': [a]}", "t.j2": "dev"}, "dev")
    repository.git("tag", "--annotate", "--message", "v1", "v1")
    master(
        site,
        file_roots={"base": []},
        **from_git(repository.url, "__env__"),
        **gitfs(repository.url),
    )
    assert site.device().render("salt://t.j2") == "first"
    device = site.device(saltenv="dev")
    assert (device.render("salt://t.j2"), device.pillar["ntp"]) == ("dev", "one")
    assert site.device(saltenv="v1", pillarenv="base").render("salt://t.j2") == "dev"
    with pytest.raises(ConfigError, match="no repository has a branch for the saltenv 'dve'"):
        site.context(saltenv="dve")


def test_mistakes_that_would_give_an_empty_pillar(site, repository):
    for keys, message in (
        (from_git(repository.url, "mastr"), "no branch or tag 'mastr'; did you mean 'master'"),
        (from_git(repository.url, root="pilar"), "has no folder 'pilar'"),
        (from_git(repository.url, root=""), r"has a top\.sls"),
        (from_git(repository.url, rot="x"), "unknown key 'rot'"),
        (from_git(repository.url) | {"pillarenv": "dev"}, "listed for the pillarenv 'dev'"),
    ):
        with pytest.raises(ConfigError, match=message):
            master(site, **keys).context()
    repository.git("branch", "main")
    device = master(site, **from_git(repository.url, "main")).device()
    assert "ntp" not in device.pillar
    with pytest.raises(Refused, match="give the repository '- env: base'"):
        device.inventory.missing.refuse_change("r1")


def test_a_password_reaches_the_server_and_no_file_or_error(site, repository, monkeypatch):
    class Guarded(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == "Basic Ym9iOmh1bnRlcjIy":  # bob:hunter22
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            return self.end_headers()

    repository.git("update-server-info")
    monkeypatch.setenv("PW", "hunter22")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(Guarded, directory=repository.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/.git"
        login = {"user": "bob", "password": "sdb://env/PW"}
        with pytest.raises(ConfigError, match="not sent over http"):
            master(site, **from_git(url, **login)).context()
        with pytest.raises(ConfigError, match="git failed") as raised:
            master(site, **from_git(url.replace("//", "//bob:wrong-one@"))).context()
        assert "wrong-one" not in str(raised.value)
        master(site, **from_git(url, insecure_auth=True, **login))
        assert site.device().pillar["ntp"] == "one"
        server.shutdown()
    assert not holding("hunter22", site.home)


def test_remote_callers_and_workers_get_the_files_but_no_pillar_or_key(site, repository):
    master(site, cachedir="cache", **from_git(repository.url), **gitfs(repository.url))
    ctx = site.write({"gpgkeys/private.key": "x", "cache/sproxy/known_hosts": "x"}).context()
    compared = computed_files.of_roots(ctx, ctx.loader.function("state.apply").bind((), {}))
    assert compared == {}
    assert computed_files.ComparedTemplates(ctx, compared).find("salt://t.j2")
    confine(ctx)
    assert ctx.templates.find("salt://t.j2").read_text() == "first"
    assert ctx.for_device(ctx.inventory.devices["r1"]).pillar["ntp"] == "one"
    for name in ("pillar/a.sls", "gpgkeys/private.key", "cache/sproxy/known_hosts"):
        with pytest.raises(Forbidden):
            ctx.templates.find(f"salt://{name}")


def test_netbox_pillar(site):
    with small_netbox() as netbox:
        options = {"api_url": f"{netbox.url}/api", "api_token": "abc123", "proxy_username": "ops"}
        ctx = master(site, ext_pillar=[{"netbox": options}]).context()
        control, absent, twin = (
            ctx.for_device(ctx.inventory.devices[name]) for name in ("control", "r1", "twin")
        )
        assert control.pillar["netbox"]["site"]["asn"] == 64500
        assert (control.settings.host, control.settings.username) == ("192.0.2.1", "ops")
        assert len(netbox.requests) == len(set(netbox.requests))
        assert "netbox" not in absent.pillar
        ctx.inventory.missing.refuse_change("control")
        with pytest.raises(Refused, match="NetBox has no record named r1"):
            ctx.inventory.missing.refuse_change("r1")
        with pytest.raises(ConfigError, match="2 records named twin"):
            dict(twin.pillar)
        master(site, ext_pillar=[{"netbox": options | {"api_token": "expired"}}])
        with pytest.raises(ConfigError, match="authentication failed"):
            dict(site.device("control").pillar)


def test_netbox_functions_refuse_what_would_give_the_wrong_records(site):
    with small_netbox() as netbox:
        device = master(site, netbox={"url": netbox.url, "token": "abc123"}).device()
        assert len(device.call("netbox.filter", "ipam", "ip_addresses")) == 1
        assert device.call("netbox.get", "dcim", "sites", slug="ams1")["asn"] == 64500
        with pytest.raises(ConfigError, match="NetBox ignores 'slgu'"):
            device.call("netbox.filter", "dcim", "sites", slgu="ams1")
        with pytest.raises(UsageError, match="2 records match"):
            device.call("netbox.get", "dcim", "devices", name="twin")


def test_a_top_file_that_names_whichever_device_asks(site):
    site.write(
        {
            "master": "timeout: 5\n",
            "pillar/top.sls": "base:\n  {{ opts.id }}:\n    - {{ opts.id }}_pillar\n",
            "pillar/edge1_pillar.sls": "proxy: {proxytype: dummy}\n",
        }
    )
    with Client(site.folder) as client:
        assert client.run("edge1", "test.ping")["edge1"].value is True
        with pytest.raises(UsageError, match="0 of 0 devices"):
            client.run("egde1", "test.ping")
    ctx = site.context()
    confine(ctx)
    assert not ctx.inventory.select("edge1")
    site.write({"pillar/edge1_pillar.sls": "proxy: {driver: eos, host: 192.0.2.1}\n"})
    assert "Arista" in sproxy(site, "--lab", "edge1", "net.facts").stdout


def test_start_up_imports_none_of_it(site):
    master(site).write({"pillar/top.sls": TOP, "pillar/a.sls": "a: {{ [1] | zip([2]) | list }}"})
    code = (
        "import sys, sproxy\n"
        "assert sproxy.Client(sys.argv[1]).run('r1', 'pillar.get', ['a'])['r1'].ok\n"
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, site.folder], capture_output=True, text=True)
    parts = {part for name in done.stdout.split() for part in name.split(".")}
    assert "jinja2" in parts, done.stderr
    heavy = "gpg git encrypted netbox pynetbox jmespath minidom iosconfig textfsm probes absent"
    assert not parts & set(heavy.split())
