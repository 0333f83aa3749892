"""Secrets that only the device knows reach the caller who asked to read them, and nobody else."""

import base64
import itertools
import json
import random
import re
import socket
import string
import subprocess

import pytest

from sproxy import Client
from sproxy.jobs.events import Events
from sproxy.jobs.request import Request
from sproxy.jobs.run import start
from sproxy.lab import Lab
from sproxy.output import OUTPUTTERS
from tests.runners.celery.conftest import BIN, BROKER_PASSWORD, cluster  # noqa: F401

FORMS = (
    "username user{n} privilege 15 secret 5 $1$salt${secret}",
    "username guest{n} password 0 {secret}",
    "snmp-server community {secret} RO",
    "snmp-server host 192.0.2.{n} version 2c {secret}",
    "tacacs-server host 192.0.2.{n} key {secret}",
    "ntp authentication-key {n} md5 {secret}",
    "router bgp {asn}\n neighbor 192.0.2.{n} remote-as 1\n neighbor 192.0.2.{n} password {secret}",
)
#: The other two draw only `net.lldp`.
FORMATS = sorted(OUTPUTTERS.keys() - {"dot", "mermaid"})
RETURNER = "def returner(ret):\n    open({!r}, 'a').write(repr(ret))\n"


def generated(rng, asn):
    """A config, and the secrets in it."""
    forms = [*FORMS, *rng.choices(FORMS, k=5)]
    rng.shuffle(forms)
    secrets = ["".join(rng.choices(string.ascii_letters + string.digits, k=12)) for _ in forms]
    numbers = rng.sample(range(1, 250), len(forms))
    lines = [
        f.format(n=n, secret=s, asn=asn) for f, n, s in zip(forms, numbers, secrets, strict=True)
    ]
    return "\n".join(lines), secrets


def leaks(secrets, *texts, folder=None):
    found = {f"text {n}": str(text) for n, text in enumerate(texts)}
    for path in filter(lambda path: path.is_file(), folder.rglob("*") if folder else ()):
        found[str(path)] = path.read_bytes().decode("latin-1")
    return [
        (where, text[max(at - 60, 0) : at + 20])
        for where, text in found.items()
        for secret in secrets
        if (at := text.find(secret)) >= 0
    ]


@pytest.mark.parametrize(
    ("seed", "device", "asn"), [(1, "router1", 65001), (2, "router3", 65003)], ids=["ios", "eos"]
)
def test_planted_secrets_reach_no_file(tmp_path, seed, device, asn):
    rng, numbers = random.Random(seed), itertools.count()
    (first, old), (second, new) = generated(rng, asn), generated(rng, asn)
    with Lab() as lab:
        folder = lab.write_config(tmp_path / "config")
        (folder / "_returners").mkdir()
        (folder / "_returners/keep.py").write_text(RETURNER.format(str(tmp_path / "returned")))

        def sproxy(*words):
            stem = tmp_path / str(next(numbers))
            flags = [f"--report={name}:{stem}.{name}" for name in FORMATS]
            flags += ["--return=keep", f"--log-file={stem}.log", "--log-file-level=debug"]
            command = [BIN / "sproxy", "-c", folder, device, *words, *flags, "--out=json"]
            done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
            assert done.returncode in (0, 1), done.stderr
            return done.stdout + done.stderr

        shown = [sproxy("net.load_config", f"text={first}")]
        assert "snmp-server community <removed>" in shown[0]
        shown.append(sproxy("net.load_config", f"text={second}\nbogus secret {new[0]}"))
        assert "bogus secret <removed>" in shown[1]
        config = sproxy("net.config")
        assert sum(secret in config for secret in old) >= len(FORMS)

        events, client = [], Client(folder)

        def run(function, **kwargs):
            observers = [Events(lambda *event: events.append(event))]
            with start(client.context(), Request(device, function, [], kwargs), observers) as job:
                [result] = job
            assert result.ok, result.error
            return result.value

        whole = client.run(
            device, "net.load_config", [], {"text": second}, test=True, show_secrets=True
        )
        assert leaks(new, whole[device].value)
        read = [run("snmp.config"), run("users.config")]
        assert leaks(old, *read)
        run("net.backup", directory=str(tmp_path / "backups"), sanitized=True)
        shown.append(run("net.config", sanitized=True))
        removal = "\n".join(f"no {line}" for line in first.split("\n") if "snmp" in line)
        shown += [run("net.load_config", text=removal, test=True)]
        shown += [
            run(
                "state.single",
                fun="netusers.managed",
                name="u",
                users={"a": {"level": 1}},
                test=True,
            )
        ]
        wanted = {"community": {"other": {"mode": "ro"}}}
        shown += [run("state.single", fun="netsnmp.managed", name="s", config=wanted, test=True)]
        shown += [run("net.rollback")]
        cachedir = client.config.cachedir
    assert not leaks(old + new, *shown, events, folder=tmp_path)
    assert any(cachedir.rglob("jobs.sqlite")) and not leaks(old + new, folder=cachedir)


def test_a_variable_that_is_printed_as_a_secret_is_one_whatever_its_name(tmp_path):
    source = "tacacs-server host {{ host }} key {{ key }}"
    with Lab(1) as lab:
        folder = lab.write_config(tmp_path / "config")
        command = [BIN / "sproxy", "-c", folder, "*", "net.load_template", "key=hush-hush"]
        command += [f"template_source={source}", "host=192.0.2.5", "--out=json"]
        shown = [
            subprocess.run([*command, flag], capture_output=True, text=True, cwd=tmp_path)
            for flag in ("--save-plan=plan", "--report=html:report")
        ]
        config = Client(folder).run("*", "net.config")["router1"].value
        cachedir = Client(folder).config.cachedir
    assert "key hush-hush" in str(config) and "host 192.0.2.5" in shown[1].stdout
    assert not leaks(["hush-hush"], *(done.stdout + done.stderr for done in shown), folder=tmp_path)
    assert not leaks(["hush-hush"], folder=cachedir)


def test_planted_secrets_reach_no_broker_message(cluster):  # noqa: F811
    text, secrets = generated(random.Random(3), 65001)
    here = cluster(1)
    here.workers("default")
    client = here.client()
    with socket.create_connection(("127.0.0.1", here.port), 60) as monitor:
        monitor.sendall(f"AUTH {BROKER_PASSWORD}\r\nMONITOR\r\n".encode())
        lines = monitor.makefile()
        assert [lines.readline() for _ in range(2)] == ["+OK\n"] * 2
        change = client.run("*", "net.load_config", kwargs={"text": text})["r0"]
        config = client.run("*", "net.config")["r0"].value
        here.redis.echo("the-end")
        traffic = "".join(itertools.takewhile(lambda line: "the-end" not in line, lines))
    assert change.ok and sum(secret in json.dumps(config) for secret in secrets) >= len(FORMS)
    for _ in range(2):  # Celery wraps a task in Base64, and ours holds more of it
        words = re.findall(r"(?:[A-Za-z0-9+/]{4}){6,}", traffic)
        traffic += " ".join(base64.b64decode(word).decode("latin-1") for word in words)
    assert not leaks(secrets, traffic, change, folder=here.root)
    assert not leaks(secrets, folder=client.config.cachedir)
