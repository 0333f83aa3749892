"""The user's SSH config means what it means to `ssh`."""

import random
import subprocess

import pytest

from sproxy import Client
from sproxy.config.settings import Settings
from sproxy.connections.transport.endpoint import endpoint_of
from sproxy.core.errors import DeviceError
from tests.conftest import program

CONFIGS = {
    "unused options": "ServerAliveInterval 2m\nIdentityFile ~/%k\nRemoteCommand a %C\nUser u",
    "comments": "# caf\udce9\nHost a r? # Bob's\n  User=u # me\n\tPort = 7\n",
    "quotes": 'User "first last"\nHostName "%h.example.com"',
    "a domain": "User CORP\\name",
    "first wins": "Host R1\n Port 1\nHost r* !r1\n Port 2\nHost *\n Port 3\n Port 4",
    "final": "Host r1\n HostName r1.lon\nHost *.lon\n User u\nMatch final host *.LON\n Port 23",
    "exec": 'Match !exec "test %h = r1"\n Port 1\nMatch exec "test %n:%p = r1:22" host r1\n Port 2',
    "user": "Host r1\n User u\nMatch originalhost a,r1 user u\n Port 2",
    "include": "Host a\n Include {more}\nHost r1\n Include {more}\n Port 5",
    "timeout": "ConnectTimeout 1m30",
    "command first": "Host r1\n ProxyCommand nc a 22 2>&1 # x\nHost * !gate\n ProxyJump gate",
    "jump first": "Host r1\n ProxyJump gate\nHost * !gate\n ProxyCommand nc a 22",
    "no command": "Host r1\n ProxyCommand none\nHost *\n ProxyJump gate",
}


@pytest.fixture
def lookup(tmp_path):
    class SessionLoop:
        def once(self, key, make):
            return make()

    def endpoint(text, host="r1"):
        (tmp_path / "more").write_text("Host r1\n User included\nHost other\n Port 9\n")
        text = text.replace("{more}", str(tmp_path / "mor?"))
        (tmp_path / "config").write_text(text, errors="surrogateescape")
        settings = Settings("ssh", host=host, ssh_config_file=str(tmp_path / "config"))
        return endpoint_of(SessionLoop(), settings)

    return endpoint


@pytest.mark.parametrize("name", CONFIGS)
def test_we_read_what_openssh_reads(lookup, tmp_path, name):
    compare(lookup, tmp_path, CONFIGS[name])


LINES = [
    "Host r1",
    "Host r?",
    "Host R1",
    "Host * !r1",
    "Host a r*",
    "Host *.lon",
    "Match all",
    "Match final",
    "Match user u",
    "Match host *.lon",
    "Match !host r1",
    "Match originalhost r1 user !u,*",
    "Match final host r1.lon",
    "User u",
    'User "v w"',
    "Port 7",
    "Port 8 # no",
    "HostName %h.lon",
    "HostName other",
    "ConnectTimeout 2m",
    "Include {more}",
    "Compression yes",
    "# Port 1",
    "",
]


def test_random_files_mean_what_they_mean_to_openssh(lookup, tmp_path):
    chance = random.Random(1)
    for _ in range(150):
        lines = [
            chance.choice(("", "  ", "\t")) + line.replace(" ", chance.choice((" ", "=", " = ")), 1)
            for line in chance.choices(LINES, k=8)
        ]
        compare(lookup, tmp_path, chance.choice(("\n", "\r\n")).join(lines))


def test_damaged_files_are_read_or_refused_in_one_line(lookup):
    chance = random.Random(2)
    for _ in range(500):
        text = list("\n".join(chance.choices(LINES, k=6)))
        for _ in range(4):
            text.insert(chance.randint(0, len(text)), chance.choice("\"'\\%#=![ \n\0\udce9²"))
        try:
            assert 0 < lookup("".join(text)).port < 65536
        except DeviceError as error:
            assert "\n" not in str(error)


def compare(lookup, tmp_path, text):
    ours = lookup(text + "\nHost *\n User anybody\n ConnectTimeout 9\n")
    said = subprocess.check_output([program("ssh"), "-TGF", tmp_path / "config", "r1"], text=True)
    theirs = dict(line.split(" ", 1) for line in said.splitlines())
    keys = ("user", "hostname", "port", "connecttimeout", "proxycommand", "proxyjump")
    assert [theirs.get(key) for key in keys] == [
        *map(str, (ours.username, ours.host, ours.port, ours.connect_timeout)),
        ours.proxy_command,
        ours.via and ours.via.host,
    ], text


def test_only_the_first_hop_takes_its_route_from_the_config(lookup):
    far = lookup("Host * !a\n ProxyJump a,%r@b:2\nHost r1\n User u").via
    assert (far.username, str(far), str(far.via), far.via.via) == ("u", "b:2", "a:22", None)


@pytest.mark.parametrize(
    ("text", "host", "says"),
    [
        ("ProxyCommand nc %h %p", "a;b", "not safe"),
        ('Match exec "true %n"\n User u', "$(b)", "not safe"),
        ("ProxyJump gate", "r1", "loop"),
        ("\nPort ssh", "r1", "config:2: Port"),
        ('User "u', "r1", "config:1: .*quotes"),
        ("Match localnetwork 10.0.0.0/8\n Compression yes\n Port 2", "r1", "config:3: .*cannot"),
    ],
)
def test_what_cannot_be_followed_is_refused(lookup, text, host, says):
    with pytest.raises(DeviceError, match=says):
        lookup(text, host)


def test_a_proxy_command_that_fails_is_blamed(tmp_path):
    (tmp_path / "config").write_text("ProxyCommand false")
    entry = {"proxytype": "ssh", "ssh_config_file": str(tmp_path / "config")}
    result = Client(devices={"h": entry}, connect_retries=0).run("h", "test.ping")["h"]
    assert result.status == "unreachable" and "ProxyCommand" in result.error
