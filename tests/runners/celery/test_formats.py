import json
import math
import random
from pathlib import Path

import pytest
import yaml

from sproxy import Client
from sproxy.core.errors import ConfigError
from sproxy_runners.celery.cipher import Identity
from sproxy_runners.celery.fingerprints import differences, of_folder, without_secrets
from sproxy_runners.celery.options import broker_address, read_options
from sproxy_runners.celery.wire import decode, encode

SCALARS = [None, True, 0, -7, 2**70, 1.0, math.nan, -math.inf, "", "\0", "of", "é", "\udc80",
           "\ud83d" + "\ude00", "\U0001f600"]  # fmt: skip


def sample(rng, depth=0):
    kind = rng.randrange(4) if depth < 4 else 0
    items = [sample(rng, depth + 1) for _ in range(rng.randrange(4) if kind else 0)]
    return [rng.choice(SCALARS), items, tuple(items), {rng.choice(SCALARS): i for i in items}][kind]


def test_any_plain_data_survives_as_strict_json():
    rng = random.Random(8)
    for data in (sample(rng) for _ in range(2000)):
        json.loads(encode(data).encode("ascii"), parse_constant=pytest.fail)
        assert repr(decode(encode(data))) == repr(data)


@pytest.mark.parametrize("text", ["", "[" * 10**5, r'{"\u0000":1}', r'{"\u0000":"map","of":3}'])
def test_a_malformed_message_is_a_value_error(text):
    with pytest.raises(ValueError):
        decode(text)


def test_a_letter_opens_only_unaltered_and_for_its_reader():
    job, worker, other = Identity("1-"), Identity("a host:1/"), Identity("a host:2/")
    letter = worker.write(job.address, {"of": (1, "é")})
    assert job.read(letter.encode()) == (worker.address, {"of": (1, "é")})
    assert letter != worker.write(job.address, {"of": (1, "é")})
    altered = letter[:-9] + ("B" if letter[-9] == "A" else "A") + letter[-8:]
    renamed = letter.replace(worker.address, other.address)
    for reader, text in (other, letter), (worker, letter), (job, altered), (job, renamed):
        with pytest.raises(ValueError, match="altered, or is not for this reader"):
            reader.read(text.encode())
    for junk in (b"", b"\xff", b"a b", f"{worker.address} AAAA".encode()):
        with pytest.raises(ValueError):
            job.read(junk)


@pytest.mark.parametrize(
    "form",
    [
        "password: SECRET\nntp: PLAIN",
        "a: {secret: SECRET, ntp: PLAIN}",
        '{"token": "SECRET, more", "ntp": "PLAIN"}',
        "users:\n  - password: SECRET\n    name: PLAIN",
        "private_key: |\n  SECRET\n\n  SECRET\nntp: PLAIN",
        "{% set password = 'SECRET' %}\nntp: PLAIN",
        "snmp:\n  community: SECRET\n  contact: PLAIN",
    ],
)
def test_a_pillar_file_is_compared_without_its_secrets(form):
    kept = without_secrets(form, lambda _: None)
    assert "SECRET" not in kept and "PLAIN" in kept


def test_a_salt_masters_own_keys_are_compared(tmp_path):
    def prints(server, private):
        (tmp_path / "master").write_text(
            f"ntp: {server}\napi_token: {private}\nstore: {{driver: file, root: {private}}}\n"
            "file_roots: [.]\npillar_roots: [pillar]\n"
        )
        return of_folder(Client(tmp_path).context(), [])

    assert differences(prints("a", "one"), prints("b", "two")) == "the config key ntp differs"


def address(**section):
    ctx = Client(devices={}, celery=section).context()
    return broker_address(ctx, read_options(ctx))


def test_broker_urls():
    found = address(broker="rediss://me:a%40b@[2001:db8::1]:7000/3")
    assert (str(found), found.username, found.password) == ("[2001:db8::1]:7000/3", "me", "a@b")
    assert found.tls["ssl_cert_reqs"] == "required"
    odd = (":hush@", ":hu/sh@h", ":hush@h/x", "me:12#hush@h", "me:12?hush@h", "h:0")
    for url in ("amqp://u:hush@h", *(f"redis://{rest}" for rest in odd)):
        with pytest.raises(ConfigError, match="must be a URL") as error:
            address(broker=url)
        assert "hu" not in str(error.value)
    with pytest.raises(ConfigError, match="did you mean 'route_by'"):
        address(routeby="site")


def test_the_example_has_a_worker_for_each_site():
    folder = Path(__file__).parents[3] / "examples/distributed"
    services = yaml.safe_load((folder / "compose.yaml").read_text())["services"]
    ctx = Client(folder / "config").context()
    sites = {d.grains[read_options(ctx).route_by] for d in ctx.inventory.devices.values()}
    assert {s["command"][-1] for name, s in services.items() if "worker" in name} == sites
