"""A template brings up BGP between two real FRRouting routers."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from sproxy import Client, DeviceError
from sproxy.cli import ctl

TEMPLATE = """
{% set me, peer = (1, 2) if grains.id == "r1" else (2, 1) %}
interface eth0
 description to r{{ peer }}
 ip address 192.0.2.{{ me }}/30
exit
interface lo
 ip address 198.51.100.{{ me }}/32
exit
ip prefix-list OWN permit 198.51.100.{{ me }}/32
route-map OUT permit 10
 match ip address prefix-list OWN
exit
router bgp 6500{{ me }}
 bgp router-id 198.51.100.{{ me }}
 no bgp ebgp-requires-policy
 neighbor 192.0.2.{{ peer }} remote-as 6500{{ peer }}
 neighbor 192.0.2.{{ peer }} timers connect 1
 address-family ipv4 unicast
  network 198.51.100.{{ me }}/32
  neighbor 192.0.2.{{ peer }} route-map OUT out
 exit-address-family
exit
end
"""
BAD = """
ip route 203.0.113.0/24 192.0.2.2
interface eth0
 description changed
router bgp 65001
 neighbor 192.0.2.9 remote-as 65009
 address-family ipv4 unicast
  network 203.0.113.0/24
 neighbour 192.0.2.9 description misspelt
 neighbor 192.0.2.10 remote-as 65010
"""


def test_bgp_comes_up_stays_put_and_survives_a_bad_line(frr):
    with Client(devices=frr) as client:

        def run(function, *args, **kwargs):
            job = client.run("*", function, args, kwargs)
            job.raise_on_error()
            return [result.value for result in job.values()]

        def show(command):
            return [value["out"][command] for value in run("net.cli", command)]

        def prefixes():
            tables = [json.loads(text) for text in show("show bgp ipv4 unicast summary json")]
            return [peer.get("pfxRcd") for table in tables for peer in table["peers"].values()]

        empty = show("show running-config")
        for preview in run("net.load_template", template_source=TEMPLATE, test=True):
            assert "+router bgp 6500" in preview["diff"]
        assert show("show running-config") == empty

        for value in run("net.load_template", template_source=TEMPLATE):
            assert "+router bgp 6500" in value["diff"] and value["diff_kind"] == "observed"
        limit = time.monotonic() + 60
        while prefixes() != [1, 1]:
            assert time.monotonic() < limit, "BGP did not come up"
            time.sleep(0.3)

        configured = show("show running-config")
        again = run("net.load_template", template_source=TEMPLATE)
        assert [value["comment"] for value in again] == ["Already configured."] * 2

        bad = client.run("r1", "net.load_config", kwargs={"text": BAD})["r1"]
        assert "line 9" in bad.error and "Unknown command" in bad.error
        assert bad.value["outcome"] == "undone", bad.error
        assert show("show running-config") == configured and prefixes() == [1, 1]

        run("net.rollback")
        assert show("show running-config") == empty


VARIED = (
    "ip prefix-list A seq 5 permit 192.0.2.0/24 le 32\nip prefix-list A deny any",
    "route-map M permit 10\n match ip address prefix-list A\n set metric 5\nroute-map M deny 20",
    "route-map M permit 10\n no set metric\n set local-preference 200\nno route-map M deny 20",
    "router bgp 1\n neighbor G peer-group\n neighbor G remote-as 2\n"
    " address-family ipv6 unicast\n  neighbor G activate\n  neighbor G route-map M in",
    "router bgp 1\n neighbor 192.0.2.7 peer-group G\n neighbor G remote-as 3",
    "route-map M deny 10\nip route 203.0.113.0/24 blackhole 200\nline vty\n exec-timeout 5 0",
    "ip route 203.0.113.0/24 blackhole 100",
    "no ip prefix-list A seq 5 permit 192.0.2.0/24 le 32\nno router bgp 1",
)


def test_varied_changes_are_undone_and_rolled_back(frr):
    def module(ctx):
        def config():
            return sorted(ctx.netmiko.send_command("show running-config").splitlines())

        for text in VARIED:
            before = config()
            with pytest.raises(DeviceError, match="has been undone"):
                ctx.call("net.load_config", text=f"{text}\nnonsense\nhostname x", save=False)
            assert config() == before, text
            assert ctx.call("net.load_config", text=text, save=False)["diff"], text
            ctx.call("net.rollback")
            assert config() == before, text
            ctx.call("net.load_config", text=text, save=False)

    with Client(devices=frr, timeout=180) as client:
        client.run("r1", module).raise_on_error()


def test_a_push_that_is_killed_is_taken_back_by_its_job(frr, tmp_path):
    (tmp_path / "roster").write_text(json.dumps(frr))
    (tmp_path / "sproxy.yaml").write_text("timeout: 120\n")
    count = 1500
    prefixes = (
        f"ipv6 prefix-list BIG seq {n} permit 2001:db8:{n}::/48" for n in range(1, count + 1)
    )
    push = tmp_path / "push.cfg"
    push.write_text("interface lo\n description half\nexit\n" + "\n".join(prefixes))

    def show(ctx, command="show running-config"):
        return ctx.netmiko.send_command(command)

    def kill_in_mid_push(ctx):
        ctx.link.netmiko()
        words = ["-c", tmp_path, "r2", "net.load_config", f"filename={push}", "save=false"]
        with subprocess.Popen(
            [sys.executable, "-m", "sproxy", *words], start_new_session=True
        ) as run:
            while "2001:db8:3::" not in show(ctx) and run.poll() is None:
                ctx.link.sleep(0.01)
            os.killpg(run.pid, signal.SIGKILL)
        return run.returncode

    with Client(tmp_path) as client:
        good = {"text": "ip route 198.51.100.128/25 blackhole", "save": False}
        client.run("r2", "net.load_config", kwargs=good).raise_on_error()
        before = client.run("r2", show)["r2"].value
        assert client.run("r2", kill_in_mid_push)["r2"].value == -signal.SIGKILL
        assert 0 < client.run("r2", show)["r2"].value.count("prefix-list BIG") < count
        assert ctl.run(["-c", str(tmp_path), "jobs", "rollback", "last"]) == 0
        assert client.run("r2", show)["r2"].value == before


def test_frr_by_its_own_name(frr, tmp_path):
    def module(ctx):
        def running():
            return ctx.call("net.config", source="running")["out"]["running"]

        first = running()
        assert [ctx.call("net.backup", str(tmp_path))["changed"] for _ in "12"] == [True, False]
        assert "+ip route" in ctx.call("net.load_config", text=text, test=True)["diff"]
        with pytest.raises(DeviceError, match=r"Unknown command(?s:.*)has been undone"):
            ctx.call("net.load_config", text=f"{text}\nbogus", save=True)
        assert running() == first
        ctx.call("net.load_config", text=text, save=True)
        assert "(_64501)?$" in running()
        assert ctx.call("net.load_config", text=text)["already_configured"]
        ctx.call("check.config", "ip route 203.0.113.0/24 blackhole")
        ctx.call("net.rollback")
        assert running() == first

    text = (
        "ip route 203.0.113.0/24 blackhole\naccess-list 5 seq 5 permit 192.0.2.0/24\n"
        "bgp as-path access-list A seq 5 permit ^64500(_64501)?$"
    )
    entry = {key: value for key, value in frr["r1"].items() if key not in ("driver", "proxytype")}
    with Client(devices={"r1": entry | {"device_type": "frr"}}) as client:
        result = client.run("r1", module)["r1"]
    assert result.ok, result.error
