"""An argument of a change works, or is refused with a reason before the device is changed."""

import hashlib

import pytest

from sproxy import Client
from sproxy.lab import Lab

NTP = "ntp server 192.0.2.1"
ROUTE = "ip route 203.0.113.0 255.255.255.0 192.0.2.1"
REPLACE = {"replace": True}
REFUSED = {
    "ios": [
        ("net.load_config", [None, "! made by a template\nend"], REPLACE, "is empty"),
        ("net.load_template", ["salt://a.j2", NTP], {}, "takes the place of a file"),
        ("net.load_template", [None, NTP], {"template_hash": "00"}, "has no template_hash"),
        ("net.replace_pattern", ["noc", "ops"], {"count": -1}, "count must be"),
        ("net.replace_pattern", ["noc", "ops"], {"flags": None}, "not a flag"),
        ("net.replace_pattern", ["noc", "ops"], {"flags": "DEBUG"}, "not a flag"),
        ("net.blockreplace", ["", "", NTP], {}, "must not be empty"),
        ("netmiko.send_config", [], {"config_commands": {NTP: "x"}}, "list of texts"),
        ("napalm.netmiko_config", [NTP], {"config_commands": NTP}, "either"),
        ("snmp.update_config", [], {"location": "", "contact": "x"}, "location is empty"),
    ],
    "junos": [
        ("net.load_config", [None, "/* a\n b */\n# c"], REPLACE, "is empty"),
        ("users.set_users", [{"ops": {}}], {}, "'class'"),
        ("users.set_users", [{"ops": {"sshkeys": 5}}], {}, "list of public keys"),
        ("napalm.junos_rpc", ["get-config"], {"filter": "<bad"}, "must be XML"),
    ],
    "eos": [
        ("napalm.pyeapi_run_commands", ["show version"], {"format": "text"}, "no option"),
        ("napalm.pyeapi_run_commands", ["show version"], {"encoding": "xml"}, "json or text"),
    ],
}


@pytest.mark.parametrize("driver", REFUSED)
def test_what_cannot_work_is_refused(router, driver):
    device = router(driver)
    before = device.config
    for function, args, kwargs, reason in REFUSED[driver]:
        error = device.run(function, *args, **kwargs).error or ""
        assert reason in error and ".py, line" not in error, (function, args, kwargs)
    assert device.config == before


def test_a_file_of_digests_is_searched_by_whole_name(router, tmp_path):
    (tmp_path / "a.j2").write_text(NTP)
    digest = hashlib.sha256(NTP.encode()).hexdigest()
    (tmp_path / "sums").write_text(f"{'0' * 64}  old-a.j2\n{digest}  a.j2\n")
    where = {"template_name": str(tmp_path / "a.j2"), "template_hash": str(tmp_path / "sums")}
    assert router().run("net.load_template", **where, test=True).value["diff"] == f"+{NTP}"


def test_a_preview_shows_the_route_that_a_new_distance_replaces(router):
    device = router()
    device.device.configure(ROUTE, save=True)
    preview = device.done(f"{ROUTE} 200", test=True)["diff"]
    assert preview == device.done(f"{ROUTE} 200")["diff"] == f"-{ROUTE}\n+{ROUTE} 200"


def test_a_load_that_does_not_render_drops_those_before_it(router):
    def careless(ctx):
        ctx.call("net.load_config", text=NTP, commit=False)
        with pytest.raises(Exception, match="nope"):
            ctx.call("net.load_template", template_source="{{ nope }}", commit=False)
        return ctx.call("net.commit")

    device = router()
    assert "nothing is loaded" in device.run(careless).error and not device.record.writes


def test_a_community_is_not_recorded_when_its_call_is_refused(tmp_path):
    settings = {"community": ["hush-hush"], "location": "a\tb"}
    with Lab(1) as lab, Client(lab.write_config(tmp_path)) as client:
        assert not client.run("*", "snmp.update_config", kwargs=settings).ok
        state = {"config": settings | {"location": True}}
        assert not client.run("*", "state.single", ["netsnmp.managed", "x"], state).ok
    stored = b"".join(path.read_bytes() for path in (tmp_path / "cache" / "jobs").iterdir())
    assert b"netsnmp.managed" in stored and b"hush-hush" not in stored
