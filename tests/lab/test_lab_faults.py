"""Each fault does what its name says."""

import asyncio
import socket
import time

import paramiko
import pytest

from sproxy.core.errors import UsageError
from sproxy.lab.ssh import asyncssh
from tests.lab.helpers import Console, console, eventually, transport

QUIET = 0.3


def login(device, **options):
    """Log in with asyncssh, which still has the old algorithms, and return the host key."""

    async def connect():
        settings = {"password": device.lab.password, "client_keys": None} | options
        async with asyncssh.connect(
            device.lab.host, device.port, username="lab", known_hosts=None, config=None, **settings
        ) as connection:
            assert "15" in (await connection.run("show privilege")).stdout
            return connection.get_server_host_key()

    return asyncio.run(connect())


def test_refuse_and_heal_keep_the_port(router):
    router.inject(refuse=True)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((router.lab.host, router.port))
    port = router.port
    router.heal()
    login(router)
    assert (router.port, router.record.logins) == (port, 1)


def test_silent(router):
    router.inject(silent=True)
    sock = socket.create_connection((router.lab.host, router.port), QUIET)
    with sock, pytest.raises(TimeoutError):
        sock.recv(1)


def test_wrong_password(router):
    router.inject(wrong_password=True)
    with pytest.raises(paramiko.AuthenticationException), transport(router):
        pass
    assert (router.record.passwords, router.record.logins) == ([router.lab.password], 0)


def test_login_methods(router):
    router.inject(keyboard_interactive=True)
    with pytest.raises(asyncssh.PermissionDenied):
        login(router, preferred_auth="password")
    login(router, preferred_auth="keyboard-interactive")
    key, stranger = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    router.authorized_keys = [key.export_public_key().decode()]
    router.inject(public_key=True)
    with pytest.raises(asyncssh.PermissionDenied):
        login(router, client_keys=[stranger], agent_path=None)
    login(router, client_keys=[key], agent_path=None)
    assert len(router.record.passwords) == 1


def test_old_algorithms(router):
    router.inject(sha1_only=True)
    login(router, kex_algs=["diffie-hellman-group14-sha1"], server_host_key_algs=["ssh-rsa"])
    with pytest.raises(asyncssh.KeyExchangeFailed):
        login(router, kex_algs=["diffie-hellman-group14-sha256", "curve25519-sha256"])
    with pytest.raises(asyncssh.DisconnectError):
        login(router, server_host_key_algs=["rsa-sha2-256"])
    router.inject(weakest_only=True)
    with pytest.raises(asyncssh.KeyExchangeFailed, match="group1-sha1"):
        login(router)
    weak = {"kex_algs": ["diffie-hellman-group1-sha1"], "encryption_algs": ["aes128-cbc"]}
    login(router, server_host_key_algs=["ssh-rsa"], **weak)


def test_a_changed_host_key(router):
    first = login(router)
    router.inject(host_key=1)
    assert login(router) != first
    router.heal()
    assert login(router) == first


def test_login_rate(lab):
    lab.login_rate = 0.01
    login(lab["router1"])
    with pytest.raises(asyncssh.PermissionDenied):
        login(lab["router2"], preferred_auth="password")
    assert lab.record.throttled == 1


def test_single_channel(router):
    router.inject(single_channel=True)
    with transport(router) as ssh:
        Console(ssh).channel.close()
        eventually(lambda: not ssh.is_active())


def test_hang(router):
    router.inject(hang=True)
    with transport(router) as ssh:
        assert Console(ssh).send("\n", timeout=QUIET) == b""


@pytest.mark.parametrize("fault", ["hang_mid_reply", "drop_mid_reply"])
def test_half_a_reply(router, fault):
    with console(router) as session:
        whole = session.send("show arp\n")
        router.inject(**{fault: True})
        half = session.send("show arp\n", b"Internet") + session.read(timeout=QUIET)
        assert whole.startswith(half) and 100 < len(half) < len(whole) * 0.6
        assert session.channel.closed == (fault == "drop_mid_reply")


def test_drip_and_latency_delay_replies(router):
    with console(router) as session:
        router.lab.latency = 0.1
        started = time.monotonic()
        session.send("\n\n", b"#\r\nrouter1#")
        assert time.monotonic() - started >= 0.19
        router.inject(drip=30)
        assert session.send("show arp\n", b"s") + session.read(timeout=QUIET) == b"s"


def test_a_split_stream_has_the_same_bytes(router):
    with console(router) as session:
        whole = session.send("show arp\n")
        router.inject(split=7)
        assert session.send("show arp\n") == whole


def test_spoiled_output(router):
    with console(router) as session:
        router.inject(reject_show=True)
        assert "Invalid input" in session.run("show version")
        router.inject(reject_show=False, logs=True)
        reply = session.send("show arp\n", rb"#\r\n\*.*\n$")
        assert reply.count(b"%SYS-5-CONFIG_I") == 2
        router.inject(logs=False, escapes=True)
        assert session.send("show arp\n", rb"#\x1b\[0m$").count(b"\x1b[K") > 10


def test_lines_that_look_like_the_prompt(router):
    before = router.running_config
    router.inject(fake_prompts=True)
    with transport(router) as ssh:
        assert Console(ssh).read(rb"only\s+router1#").count(b"\nrouter1#") == 2
    assert "\nrouter1#\n" in router.running_config
    router.heal()
    assert router.running_config == before


def test_bytes_that_are_not_utf8(router):
    router.inject(latin1=True)
    with console(router) as session:
        assert b"Acc\xe8s" in session.greeting
        assert b"Acc\xe8s" in session.channel.get_transport().get_banner()
        assert b"Z\xfcrich" in session.send("show interfaces description\n")


def test_a_long_host_name_is_cut_in_config_mode(router):
    router.inject(long_hostname=True)
    assert len(router.hostname) == 34
    with console(router) as session:
        assert session.send("conf t\n").endswith(f"\n{router.hostname[:20]}(config)#".encode())


def test_a_big_reply(router):
    router.inject(big_reply=3)
    with console(router) as session:
        rows = session.run("show tech-support").split("\n")
    assert sum(map(len, rows)) + len(rows) >= 3_000_000
    assert [int(row.split()[0]) for row in rows] == list(range(len(rows)))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"hnag": True}, "did you mean 'hang'"),
        ({"hang": "no"}, "on or off"),
        ({"drip": "nan"}, "needs a number"),
        ({"reject_config": "("}, "regular expression"),
        ({"big_reply": 10**6}, "limited to"),
    ],
)
def test_bad_faults_are_refused(router, fault, message):
    with pytest.raises(UsageError, match=message):
        router.inject(**fault)
