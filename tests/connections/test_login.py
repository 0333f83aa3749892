"""Logins, old devices, identity and lock-outs."""

import asyncio
import logging
import re
import socket
import threading
from collections import Counter

import pytest

from sproxy import Client
from sproxy.lab import Lab
from sproxy.lab.ssh import _ALGORITHMS, asyncssh

BOTH = pytest.mark.parametrize("fast", [True, False], ids=["fast", "stock"])


def statuses(job):
    return {name: result.status for name, result in job.items()}


def test_old_and_new_devices_in_one_run(network, recwarn):
    devices = {"old": {"sha1_only": True}, "new": {}, "kbd": {"keyboard_interactive": True}}
    _, client = network(devices=devices)
    for _ in range(2):  # the second time against the recorded keys
        client.run("*", "net.arp").raise_on_error()


def test_the_weakest_algorithms_need_a_setting(network):
    lab, client = network(devices={"d": {"weakest_only": True}})
    error = client.run("d", "net.arp")["d"].error
    assert "diffie-hellman-group1-sha1" in error and "legacy_ssh: true" in error
    assert lab.record.passwords == []
    assert client.run("d", "net.arp", proxy={"legacy_ssh": True}).ok


def test_one_rsa_key_logs_in_to_old_and_new_devices(network, tmp_path):
    key = asyncssh.generate_private_key("ssh-rsa")
    key.write_private_key(tmp_path / "key")
    devices = {f"d{n}": {"sha1_only": n % 2 == 1, "public_key": True} for n in range(12)}
    lab, client = network(devices=devices, proxy={"key_file": str(tmp_path / "key")})
    for device in lab:
        device.authorized_keys = [key.export_public_key().decode()]
    client.run("*", "net.arp").raise_on_error()
    assert lab.record.passwords == []


def test_a_small_exchanged_group_works_with_the_setting(network, monkeypatch):
    group = (1024, asyncssh.kex_dh._group1_g, asyncssh.kex_dh._group1_p)
    monkeypatch.setattr(asyncssh.kex_dh, "_dh_gex_groups", (group,))  # only a server reads it
    monkeypatch.setitem(_ALGORITHMS["sha1"], "kex_algs", ["diffie-hellman-group-exchange-sha1"])
    _, client = network(devices={"d": {"sha1_only": True}})
    client.run("d", "net.arp", proxy={"legacy_ssh": True}).raise_on_error()
    if hasattr(asyncssh.kex_dh, "register_algorithms"):  # releases before 2.25 take any group
        assert "legacy_ssh: true" in client.run("d", "net.arp")["d"].error


def test_ipv6(network):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    assert network(1, lab={"ipv6": True})[1].run("*", "net.arp").ok


@BOTH
def test_a_refused_password_is_tried_once(network, fast):
    def insist(ctx):
        for _ in range(3):
            try:
                return ctx.napalm
            except Exception:
                continue
        return ctx.netmiko

    devices = {
        "a": {"wrong_password": True},
        "b": {"wrong_password": True, "keyboard_interactive": True},
    }
    lab, client = network(devices=devices, proxy={"fast": fast}, connect_retries=2)
    assert statuses(client.run("*", insist)) == {"a": "auth_failed", "b": "auth_failed"}
    assert [len(device.record.passwords) for device in lab] == [1, int(fast)]


@pytest.mark.parametrize(("secret", "says"), [("nope-nope", "refused"), (None, "needs a secret")])
def test_enable_secrets(network, secret, says):
    _, client = network(devices={"d": {"enable": True}}, proxy={"secret": secret})
    result = client.run("d", "net.arp")["d"]
    assert result.status == "auth_failed" and says in result.error


@BOTH
def test_a_wrong_shared_password_stops_early(network, fast):
    lab, client = network(40, proxy={"password": "wrong-one", "fast": fast})
    job = client.run("*", "net.arp")
    assert Counter(statuses(job).values()) == {"auth_failed": 3, "skipped": 37}
    assert len(lab.record.passwords) == 3


def test_a_key_that_works_does_not_vouch_for_a_wrong_password(network, tmp_path):
    key = asyncssh.generate_private_key("ssh-ed25519")
    key.write_private_key(tmp_path / "key")
    (tmp_path / "config").write_text(f"IdentityFile {tmp_path / 'key'}")
    proxy = {"password": "wrong-one", "ssh_config_file": str(tmp_path / "config")}
    lab, client = network(8, proxy=proxy)
    for device in lab:
        device.authorized_keys = [key.export_public_key().decode()]
    client.run("*", "test.ping").raise_on_error()
    assert len(lab.record.passwords) == 3


def test_nor_does_a_key_that_the_stock_library_tries_first(network, tmp_path):
    key = asyncssh.generate_private_key("ssh-ed25519")
    key.write_private_key(tmp_path / "key")
    proxy = {"password": "wrong-one", "key_file": str(tmp_path / "key"), "fast": False}
    lab, client = network(4, proxy=proxy, batch_size=1, max_auth_failures=1)
    lab["router1"].authorized_keys = [key.export_public_key().decode()]
    assert Counter(statuses(client.run("*", "test.ping")).values())["skipped"] == 2


def test_the_stock_library_fails_cleanly_on_an_old_device(network):
    _, client = network(devices={"d": {"weakest_only": True}}, proxy={"fast": False})
    before = set(threading.enumerate())
    assert "remove `fast: false`" in client.run("d", "test.ping")["d"].error
    for thread in set(threading.enumerate()) - before:
        if isinstance(thread, threading.Timer):
            assert thread.finished.is_set()


def test_a_silent_jump_host_is_named(network):
    hop = network(devices={"hop": {"silent": True}})[0].roster()["hop"]
    proxy = {"jump_host": {"host": hop["host"], "port": hop["port"]}}
    _, client = network(8, proxy=proxy, timeout=0.5, batch_size=4)
    for result in client.run("*", "net.arp").values():
        assert result.status == "timeout" and str(hop["port"]) in result.error


def test_refusals_of_a_password_that_works_stop_nothing(network):
    devices = {f"d{n}": {"wrong_password": n > 0 and n % 2 == 0} for n in range(20)}
    _, client = network(devices=devices, batch_size=2)
    assert Counter(statuses(client.run("*", "test.ping")).values()) == {"ok": 11, "auth_failed": 9}


def test_logins_are_paced(network):
    lab, client = network(40, lab={"login_rate": 25}, login_rate=12, timeout=3)
    client.run("*", "test.ping").raise_on_error()
    assert lab.record.throttled == 0


def test_only_connection_attempts_are_retried(network):
    lab, client = network(devices={"late": {"refuse": True}, "cut": {"drop_mid_reply": True}})
    assert client.run("late", "net.arp")["late"].status == "unreachable"
    threading.Timer(0.5, lab["late"].heal).start()
    assert statuses(client.run("*", "net.arp", connect_retries=5)) == {
        "late": "ok",
        "cut": "failed",
    }
    assert lab["cut"].record.connections == 1


@BOTH
def test_a_changed_key_is_refused_before_the_password(network, fast):
    lab, client = network(1, proxy={"fast": fast})
    assert "strict" in client.run("*", "test.ping", host_key_policy="strict")["router1"].error
    assert client.run("*", "test.ping").ok
    assert client.run("*", "test.ping", host_key_policy="strict").ok
    lab["router1"].inject(host_key=1)
    lab.record.clear()
    error = client.run("*", "test.ping")["router1"].error
    assert error.count("SHA256:") == 2 and "ssh-keygen -R" in error
    assert lab.record.passwords == []
    assert client.run("*", "test.ping", host_key_policy="ignore").ok


def test_a_key_of_another_kind_is_a_change_too(network):
    lab, client = network(1)
    assert client.run("*", "test.ping").ok
    lab["router1"].inject(sha1_only=True)
    assert "has changed" in client.run("*", "test.ping")["router1"].error


def test_known_hosts_format_1_is_read(network, tmp_path):
    lab, client = network(1, cachedir=tmp_path)
    client.run("*", "test.ping")
    header, line = (tmp_path / "known_hosts").read_text().splitlines()
    assert header == "# sproxy known hosts, format 1"
    assert line.startswith(f"[127.0.0.1]:{lab['router1'].port} ssh-ed25519 ")


@BOTH
def test_secrets_reach_no_log_or_transcript(network, tmp_path, caplog, fast):
    caplog.set_level(logging.DEBUG)
    lab, _ = network(
        devices={"d": {"enable": True, "split": 3, "replies": {"show x": Lab.password}}}
    )
    entry = lab.roster()["d"] | {"fast": fast}
    client = Client(devices={"../d": entry}, session_log=tmp_path / "logs")
    assert client.run("*", "net.cli", ["show x"]).ok
    (transcript,) = tmp_path.rglob("*.log")
    assert transcript.parent.name == "logs" and "show x\n********\n" in transcript.read_text()
    ours = [r.getMessage() for r in caplog.records if not r.name.startswith("asyncssh")]
    for secret in (lab.password, lab.secret):
        assert secret not in transcript.read_text() and secret not in "\n".join(ours)


@pytest.mark.parametrize("line_end", [rb"\r\n?|\n", rb"[\r\n]"], ids=["plain", "console server"])
def test_telnet(line_end):
    async def device(reader, writer):
        async def ask(text):
            writer.write(text.encode())
            return (await reader.readline()).decode().strip()

        if (await ask("Username: "), await ask("\r\nPassword: ")) == ("me", "telnet-pw"):
            writer.write(b"\r\nold#")
            while data := await reader.read(999):
                for line in re.split(line_end, data)[:-1]:
                    writer.write(line + b"\r\n")
                    if line == b"show banner":
                        writer.write(b"\x1b[1mcaf\xe9\x1b[0m\r\nold#")
                        await asyncio.sleep(0.3)
                        writer.write(b"\r\nend\r\n")
                    writer.write(b"old#")
        writer.close()

    async def main():
        async with await asyncio.start_server(device, "127.0.0.1", 0) as server:
            entry = {"device_type": "cisco_ios_telnet", "username": "me", "password": "telnet-pw"}
            entry |= {"host": "127.0.0.1", "port": server.sockets[0].getsockname()[1]}
            return await Client(devices={"old": entry}).arun("*", "net.cli", ["show banner"])

    assert asyncio.run(main())["old"].value["out"] == {"show banner": "café\nold#\nend"}


def test_an_expected_string_that_never_comes_is_one_line(network):
    options = {"expect_string": "never", "read_timeout": 0.2}
    error = network(1)[1].run("*", "netmiko.send_command", ["show clock"], options)["router1"].error
    assert "'never'" in error and "\n" not in error and ".py" not in error


def test_every_netmiko_platform_fits_on_our_transport():
    from netmiko import BaseConnection
    from netmiko.ssh_dispatcher import CLASS_MAPPER

    from sproxy.connections.drivers.netmiko import Carried, carried

    for name, platform in CLASS_MAPPER.items():
        if "serial" not in name:
            kind = carried(platform)
            assert kind.__mro__.index(Carried) + 1 == kind.__mro__.index(BaseConnection), name
            assert kind.write_channel is Carried.write_channel, name


@pytest.mark.parametrize("device_type", ["cisco_xr", "cisco_nxos", "ruckus_fastiron"])
def test_other_platforms_log_in_their_own_way(network, device_type):
    _, client = network(1, proxy={"proxytype": "netmiko", "device_type": device_type})
    result = client.run("*", "netmiko.send_command", ["show run | include ^hostname"])["router1"]
    assert result.value == "hostname router1", result.error


def test_names_that_are_slow_to_resolve_hold_up_no_other(network, monkeypatch):
    lab, _ = network(1)
    (entry,) = lab.roster().values()
    answered, resolve = threading.Event(), socket.getaddrinfo

    def resolver(host, *args, **keywords):
        if host.startswith("slow"):
            answered.wait(60)
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure")
        return resolve("127.0.0.1", *args, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    names = [*(f"slow{n}" for n in range(40)), "quick"]
    client = Client(devices={name: entry | {"host": f"{name}.example.com"} for name in names})
    with client.stream("*", "net.arp", connect_retries=0) as run:
        first = next(run)
        answered.set()
        assert (first.device, first.status) == ("quick", "ok")
        assert Counter(result.status for result in run) == {"unreachable": 40}
