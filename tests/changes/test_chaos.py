"""Random changes, each with one fault: what is reported is what happened to the device.

The device's own config and record are the judge. CHAOS_SEEDS=200 runs that many cases on each
platform, and adds the faults that take seconds.
"""

import collections
import contextlib
import json
import os
import random
import re
import time

import pytest

from sproxy import Client
from sproxy.core.errors import UsageError
from sproxy.lab import Lab
from sproxy.lab.eos.eapi import _Http
from sproxy.lab.ios.system import Interrupted
from sproxy.lab.junos.netconf import NetconfSession
from sproxy.lab.terminal import Terminal

BOTH = (
    *("vlan 3{n}\n name v{m}", "no vlan 3{n}", "vlan 30,3{n}-35", "no vlan 32-33"),
    *("vlan 3{n},34\n state suspend", "hostname r{n}", "snmp-server location room {n}"),
    *("ntp server 192.0.2.{n}", "ntp server 192.0.2.{n} prefer", "no ntp server 192.0.2.{n}"),
    *("interface Loopback{n}\n description d{m}", "no interface Loopback{n}"),
    *("interface {port}4\n shutdown", "interface {port}4\n no shutdown"),
    *("interface {range}{n}-4\n description d{m}\n mtu 900{m}", "interface {range}3-4\n shutdown"),
    "interface {port}4\n switchport trunk allowed vlan {n},1{m}",
    "interface {range}3-4\n switchport trunk allowed vlan 1{m}\n"
    " switchport trunk allowed vlan add 30",
    "no ip access-list standard A{n}\nip access-list standard A{n}\n permit host 192.0.2.{m}",
    *("ip prefix-list P{n} seq {m} permit 192.0.2.{n}/32", "no ip prefix-list P{n}"),
    "route-map M{n} permit {m}\n description x{n}",
    "router bgp 65001\n neighbor 192.0.2.{n} remote-as {m}\n neighbor 192.0.2.{n} description x{m}",
    "router bgp 65001\n no neighbor 192.0.2.{n}",
)
PIECES = {
    "ios": (*BOTH, "banner motd ^\nline {n}\n^", "access-list {n} permit 192.0.2.{m}"),
    "eos": (*BOTH, "ip route 203.0.113.{n}/32 192.0.2.{m}"),
    "junos": (
        *("set system ntp server 192.0.2.{n}", "delete system ntp server 192.0.2.{n}"),
        *("set system host-name r{n}", "set vlans v{n} vlan-id {n}{m}", "delete vlans v{n}"),
        *("set interfaces ge-0/0/4 description d{m}", "set snmp location room{n}"),
        "set routing-options static route 203.0.113.{n}/32 next-hop 192.0.2.{m}",
        "set protocols bgp group PEERS neighbor 192.0.2.{n} peer-as {m}",
    ),
}
NAMES = {
    "ios": {"port": "Gi0/", "range": "range Gi0/"},
    "eos": {"port": "Ethernet", "range": "Ethernet"},
    "junos": {},
}
#: The device's options, and those of its roster entry. The last two have no timer or replace.
PLATFORMS = {
    **{driver: ({"driver": driver}, {}) for driver in PIECES},
    "bare": ({"no_scp": True, "no_archive": True}, {}),
    "eos-ssh": (
        {"driver": "eos"},
        {"proxytype": "netmiko", "device_type": "arista_eos", "optional_args": {}},
    ),
}
KINDS = ("merge", "states", "verify", "failing check", "rollback")
KINDS += ("replace", "timer", "confirm", "cancel")
#: `drop` and `hang` lose a request. With `after`, the device acts on it and the reply is lost.
FAULTS = ("none", "reject", "drop", "drop after", "ctrl-c")
FAULTS += ("hang", "hang after", "slow") * ("CHAOS_SEEDS" in os.environ)


class Saboteur:
    """Counts a device's exchanges, over any protocol, and spoils one."""

    def __init__(self, patch):
        self.arm("none", 0)
        for protocol in (Terminal, NetconfSession, _Http):
            patch.setattr(protocol, "_answer", self.spoiling(protocol._answer))

    def arm(self, fault, at):
        self.fault, self.at, self.count, self.run = fault, at, 0, None

    def spoiling(self, answer):
        def spoilt(session, *args, **kwargs):
            self.count += 1
            fault = self.fault if self.count == self.at else ""
            if fault in ("ctrl-c", "slow"):
                session._device._set_faults(session._device.faults.changed(slow=self.delay))
            if fault == "ctrl-c":
                self.run.cancel()
            if not fault.startswith(("drop", "hang")):
                return answer(session, *args, **kwargs)
            if fault.endswith("after"):
                sender = getattr(session, "_wire", session)
                sender.send = sender._send = lambda *_, **__: None
                answer(session, *args, **kwargs)
            if not isinstance(session, Terminal):
                raise Interrupted(fault.startswith("drop"))
            return session._wire.drop() if fault.startswith("drop") else session._wire.stop()

        return spoilt

    @property
    def delay(self):
        return 0.4 if self.fault == "slow" else 0.05


def lines(config):
    return collections.Counter(row.strip() for row in config.splitlines() if row.strip(" !}"))


def moved(old, new):
    """What is gained and lost, by line, wherever it stands."""
    old, new = lines(old), lines(new)
    return new - old, old - new


def told(diff):
    rows = diff.splitlines()
    return moved(*("\n".join(r[1:] for r in rows if r.startswith(sign)) for sign in "-+"))


def same(one, other):
    return moved(one, other) == moved("", "")


class Trial:
    def __init__(self, lab, client, saboteur, seed, kinds):
        self.device, self.client, self.saboteur = lab["router1"], client, saboteur
        self.rng, self.driver = random.Random(seed), lab["router1"].driver
        self.kind, self.fault = self.rng.choice(kinds), self.rng.choice(FAULTS)

    def pieces(self):
        rng, names = self.rng, NAMES[self.driver]
        chosen = rng.choices(PIECES[self.driver], k=rng.randint(1, 4))
        return [p.format(n=rng.randint(2, 4), m=rng.randint(1, 3), **names) for p in chosen]

    def merged(self, text):
        """What the device itself makes of a text."""
        device, system = self.device, self.device.system
        start = system.running
        for each in text.splitlines() if self.driver == "junos" else [text]:
            with contextlib.suppress(UsageError if each.startswith("delete") else ()):
                device.configure(each)
        config = self.config
        device.lab.call(lambda: system.adopt(start))
        return config

    @property
    def config(self):
        return self.device.running_config

    def call(self, function, kwargs, fault="none", at=0, **job):
        self.saboteur.arm(fault, at)
        self.device.record.clear()
        timeout = 2 if fault.startswith(("hang", "slow")) else 30
        with self.client.stream("*", function, kwargs=kwargs, timeout=timeout, **job) as run:
            self.saboteur.run = run
            (result,) = run
        self.exchanges = self.saboteur.count
        self.saboteur.arm("none", 0)
        self.device.inject(slow=0, reject_config=None)
        limit = time.monotonic() + 30
        while self.device.record.open_sessions:
            assert time.monotonic() < limit, "a session is left open"
            time.sleep(0.01)
        return result

    def request(self, pieces):
        """Give the call, and the config that it should lead to."""
        text = "\n".join(pieces)
        first, wanted = self.config, self.merged(text)
        if self.kind in ("rollback", "confirm", "cancel"):
            timer = {} if self.kind == "rollback" else {"revert_in": 5}
            assert self.call("net.load_config", {"text": text, **timer}).ok
            function = f"net.{self.kind}" + "_commit" * bool(timer)
            return function, {}, wanted if self.kind == "confirm" else first
        if self.kind == "states":
            states = [{"netconfig.managed": [{"template_source": each}]} for each in pieces]
            path = self.client.context().config.file_roots[0] / "chaos.sls"
            path.write_text("\n".join(f"s{n}: {json.dumps(s)}" for n, s in enumerate(states)))
            return "state.apply", {"mods": "chaos"}, wanted
        options = {
            "replace": {"text": wanted, "replace": True},
            "timer": {"revert_in": 5},
            "verify": {"verify": "test.ping"},
            "failing check": {"verify": "net.commit"},
        }
        return "net.load_config", {"text": text, **options.get(self.kind, {})}, wanted

    def run(self):
        device, rng = self.device, self.rng
        # With no VLAN in its config, a device may be hiding them.
        if self.driver == "ios":
            device.inject(**{rng.choice(("logs", "escapes", "pager", "fake_prompts")): True})
        device.configure("set vlans v vlan-id 9" if self.driver == "junos" else "vlan 9")
        for piece in self.pieces() + self.pieces():
            if not piece.startswith("delete"):
                device.configure(piece)
        device.configure("", save=True)
        pieces = self.pieces()
        while same(self.merged("\n".join(pieces)), self.config):
            pieces = self.pieces()
        function, kwargs, wanted = self.request(pieces)
        before, saved, pending = self.config, device.startup_config, device.pending

        preview = self.call(function, kwargs, test=True)
        assert preview.ok and not device.record.writes, preview.error
        assert (self.config, device.pending) == (before, pending)
        if self.fault == "reject":
            row = rng.choice(rng.choice(pieces).splitlines()).strip()
            device.inject(reject_config=re.escape(row))
        typed = (
            len("\n".join(pieces).splitlines()) * 2 * (report(preview).get("diff_kind") != "device")
        )
        at = rng.randint(max(self.exchanges - 3, 1), self.exchanges + 7 + typed)
        if rng.random() < 0.15:  # a dry run is cut short
            self.call(function, kwargs, self.fault, rng.randint(1, self.exchanges), test=True)
            assert not device.record.writes and (self.config, device.pending) == (before, pending)
        result = self.call(function, kwargs, self.fault, at)
        print(self.kind, self.fault, at, pieces, result, device.record.commands, sep="\n")
        self.judge(result, preview, before, wanted, saved)

        if "jobs rollback" in str(result.error):
            assert self.call("net.rollback", {}).ok
            assert same(self.config, wanted if self.kind in ("rollback", "cancel") else before)
        if "timer" in device.pending:
            assert self.call("net.cancel_commit", {}).ok
        elif result.ok and kwargs:
            again = self.call(function, kwargs)
            assert again.ok and same(self.config, wanted) and not report(again).get("diff")
        text = f"{'set system ' * (self.driver == 'junos')}ntp server 192.0.2.99"
        following = self.call("net.load_config", {"text": text})
        assert following.ok and not device.pending, following.error

    def judge(self, result, preview, before, wanted, saved):
        device, now, value = self.device, self.config, report(result)
        outcome = value.get("outcome") or ("unknown" if "unknown" in str(result.error) else "")
        assert not {"lock", "candidate", "session"} & {*device.pending}
        assert outcome == "unknown" or not getattr(device.system, "flash", None)
        if self.fault == "none":
            assert result.ok == (self.kind != "failing check")
        if result.ok:
            tries_again = (self.kind, self.fault) == ("rollback", "reject")
            assert same(now, wanted) and (device.record.commits <= 1 or tries_again)
            assert device.pending == ["timer"] * (self.kind == "timer")
            if self.kind not in ("timer", "cancel"):
                assert same(device.startup_config, now)
            if self.kind != "confirm":
                assert told(value["diff"]) == moved(before, now)
            if self.kind not in ("confirm", "cancel", "states"):
                assert told(report(preview)["diff"]) == told(value["diff"])
        elif outcome == "left":
            goal = wanted if self.kind == "rollback" else before
            assert not same(now, goal) and not device.pending
            assert self.kind == "rollback" or told(value["diff"]) == moved(before, now)
        elif outcome != "unknown":
            assert same(now, before) and same(device.startup_config, saved)
            assert not device.pending or self.kind in ("confirm", "cancel")
            assert outcome != "reverted" or device.record.reverts


def report(result):
    """A change's envelope, or the like of one for a state run."""
    value = result.value if isinstance(result.value, dict) else {}
    if not any("_|-" in key for key in value):
        return value
    diffs = [state["changes"].get("diff", "") for state in value.values()]
    return {**next(iter(value.values())), "diff": "\n".join(filter(None, diffs))}


@pytest.mark.parametrize("number", range(int(os.environ.get("CHAOS_SEEDS", "3"))))
@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_report_is_what_happened(platform, number, tmp_path, monkeypatch):
    options, proxy = PLATFORMS[platform]
    kinds = KINDS if platform in PIECES else KINDS[:5]
    settings = {"file_roots": [tmp_path], "state_aggregate": True}
    with (
        Lab(devices={"router1": options}) as lab,
        Client(devices={"router1": lab.roster()["router1"] | proxy}, **settings) as client,
    ):
        Trial(lab, client, Saboteur(monkeypatch), f"{platform} {number}", kinds).run()
