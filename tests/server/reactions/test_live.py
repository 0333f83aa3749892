"""Beacons and reactions in a real server process."""

import json
import shutil
from pathlib import Path

import yaml

from tests.server.conftest import until

EXAMPLE = Path(__file__).parents[3] / "examples" / "reactor"
PORT = "GigabitEthernet0/1"
QUIET = 1.5


def with_example(here, beacon):
    for name in ("reactor", "templates"):
        shutil.copytree(EXAMPLE / name, here.folder / name)
    config = yaml.safe_load((EXAMPLE / "sproxy.yaml").read_text().replace("l: 30", "l: 0.2"))
    here.configure(beacons={beacon: config["beacons"][beacon]}, reactor=config["reactor"])
    here.serve()
    return here.lab["router1"]


def test_an_edited_template_is_applied_exactly_once(site):
    here = site(1)
    router = with_example(here, "inotify")
    fired, ended = here.events("salt/beacon/*"), here.events("proxy/runner/*/summary")
    path = here.folder / "templates/ntp.j2"

    def as_vim(text):
        path.rename(f"{path}~")
        path.write_text(text)
        Path(f"{path}~").unlink()

    for n, save in enumerate([path.write_text, as_vim, lambda text: here.write(path, text)], 1):
        save(f"ntp server 192.0.2.{n}\n")
        event = fired.next()
        assert event["tag"] == f"salt/beacon/sproxy/inotify/{path}"
        assert event["data"] == {"path": str(path), "change": "IN_MODIFY"}
        assert ended.next()["data"]["retcode"] == 0
        assert f"ntp server 192.0.2.{n}\n" in router.running_config
    assert ended.next(QUIET) is None and fired.next(0.1) is None
    assert sum("ntp server" in line for line in router.record.writes) == 3


def test_a_shut_interface_fires_on_edges_only(site):
    here = site(2, timeout=20)
    router = with_example(here, "napalm")
    fired, errors = here.events("salt/beacon/*"), here.events("sproxy/beacon/*")

    def about_port(timeout=60):
        while (event := fired.next(timeout)) and (event["id"], event["data"]["key"]) != (
            "router1",
            PORT,
        ):
            pass
        return event

    router.configure(f"interface {PORT}\n shutdown")
    event = about_port()
    assert event["tag"] == "salt/beacon/router1/napalm/ios/net.interfaces"
    assert event["id"] == "router1" and event["data"]["value"]["is_up"] is False
    until(lambda: f"interface {PORT}\n description seen down" in router.running_config)
    until(lambda: not here.ask("status")["jobs"])

    router.inject(refuse=True)
    router.disconnect()
    assert errors.next()["id"] == "router1"
    router.heal()
    reloaded = here.events("sproxy/config/reloaded")
    here.configure(timeout=21)
    assert reloaded.next() and about_port(QUIET) is None

    router.configure(f"interface {PORT}\n no shutdown")
    assert about_port()["tag"].endswith("/net.interfaces/cleared")


def test_folders_and_state_runs(site):
    watch = {"w": {"recurse": True, "exclude": ["*.bak", {r"\.tmp$": {"regex": True}}]}}
    here = site(1, beacons={"inotify": {"files": watch, "disable_during_state_run": True}})
    saved = here.write("w/old", "").with_name("config")
    here.write("keep.sls", f"{saved}: netconfig.saved")
    here.write("r.sls", "a: {local.state.apply: {tgt: router1, arg: [keep]}}")
    here.configure(reactor={"go": "r.sls"})
    here.serve()
    fired, ended = here.events("salt/beacon/*"), here.events("*/summary")
    here.ask("publish", tag="go")
    assert ended.next()["data"]["retcode"] == 0 and saved.exists()
    for name in ("w/a.bak", "w/a.tmp", "w/.a.swp", "w/sub/a"):
        path = here.write(name, "x")
    assert fired.next()["data"] == {"path": str(path), "change": "IN_CREATE"}
    shutil.rmtree(path.parent)
    assert fired.next()["data"] == {"path": str(path), "change": "IN_DELETE"}
    assert fired.next(QUIET) is None


def test_drift(site):
    beacons = {
        "drift": {"interval": 0.2},
        "intent": {"beacon_module": "drift", "state": "ntp", "interval": 0.2},
    }
    here = site(1, beacons=beacons)
    here.write("ntp.sls", "ntp: {netconfig.managed: [template_source: ntp server 192.0.2.9]}")
    router = here.lab["router1"]
    router.configure("ntp server 192.0.2.9")
    here.serve()
    changed, intent = here.events("*/drift/changed"), here.events("*/intent/*")
    until(lambda: sum("running-config" in line for line in router.record.commands) > 8)
    router.configure("no ntp server 192.0.2.9\nsnmp-server community hush-hush RO")
    diff = changed.next()["data"]["diff"]
    assert "-ntp server 192.0.2.9" in diff and "+snmp-server community <removed>" in diff
    assert intent.next()["data"]["states"] == ["ntp"]
    router.configure("ntp server 192.0.2.9")
    assert intent.next()["tag"] == "salt/beacon/router1/intent/cleared"
    assert not router.record.writes


def test_own_beacons_and_their_faults(site):
    here = site(1)
    sources = {
        "salty": "def validate(config): return isinstance(config, list), 'no list'\n"
        "def beacon(config):\n __context__['n'] = n = __context__.get('n', 0) + 1\n"
        " return [{'tag': 'tick', 'n': n, 'config': config, 'who': __opts__['id']}]",
        "native": "def beacon(ctx, config): yield config",
        "broken": "import asyncio\ndef beacon(config): raise asyncio.CancelledError('boom')",
        "stuck": "import time\ndef beacon(config): time.sleep(999)",
    }
    for name, text in sources.items():
        here.write(f"_beacons/{name}.py", text)
    here.serve()
    events = {name: here.events(f"*/{name}/*") for name in (*sources, "each")}
    beacons = {name: {"interval": 0.1, "a": 1} for name in sources}
    beacons["stuck"]["timeout"] = 0.2
    beacons["each"] = {"beacon_module": "salty", "tgt": "*", "interval": 0.1}
    here.configure(beacons=beacons)
    assert "no answer in 0.2 s" in events["stuck"].next()["data"]["error"]
    errors = [events["broken"].next()["data"] for _ in range(3)]
    assert [e["retry_in"] for e in errors] == [0.2, 0.4, 0.8] and "boom" in errors[0]["error"]
    assert events["native"].next()["data"] == {"a": 1}
    for name, who, config in (("salty", "master", [{"a": 1}]), ("each", "router1", [])):
        ticks = [events[name].next()["data"] for _ in range(2)]
        assert ticks == [{"n": n, "config": config, "who": who} for n in (1, 2)]

    problems = here.events("sproxy/config/error")
    here.configure(beacons={"inotify": 5})
    assert "beacons: inotify: must be a map" in problems.next()["data"]["error"]
    assert here.events("*/native/*").next()


def test_loops_end_and_simulation_runs_nothing(site):
    here = site(1, reactor={"proxy/runner/*/ret/*": {"sls": "r.sls", "debounce": 0}, "go": "r.sls"})
    here.write("r.sls", "a:\n local.test.echo:\n - tgt: {{ data.id }}\n - arg:\n   - {{ tag }}")
    here.serve()
    jobs, reports = here.events("*/new"), here.events("sproxy/reactor/*")
    shown = here.ctl("events", "--simulate", "go", "--id", "router1", "--data", "{a: 1}")
    assert json.loads(shown.stdout)["devices"] == ["router1"] and shown.returncode == 0
    assert here.ctl("events", "--simulate", "go").returncode == 1
    assert here.sproxy("router1", "event.send", "go").returncode == 0
    assert "loop" in reports.next()["data"]["reason"]
    assert jobs.next()["data"]["arg"] == ["go"] and jobs.next(QUIET) is None
    here.write("r.sls", "{{ nothing }}")
    here.ask("publish", tag="go")
    assert reports.next()["tag"] == "sproxy/reactor/error"


def test_what_a_dry_run_sets_off_is_a_dry_run(site):
    here = site(1, reactor={"proxy/runner/*/ret/*": {"sls": "r.sls", "debounce": 0}})
    here.write("r.sls", "a: {local.net.load_config: [tgt: router1, kwarg: {text: vlan 5}]}")
    here.serve()
    ended = here.events("*/summary")
    for flags in (["--test"], []):
        here.sproxy("--warm", "router1", "test.echo", "x", *flags)
        for _ in range(2):
            assert ended.next()["data"].get("test", False) == bool(flags)
        assert bool(here.lab["router1"].record.writes) != bool(flags)


def test_a_rollout_limit_hides_no_device_from_a_beacon(site):
    beacon = {"interval": 0.2, "net.facts": {"hostname": "other"}}
    here = site(2, one_at_a_time_by="pair", grains={"pair": "a"}, beacons={"napalm": beacon})
    here.lab["router1"].inject(refuse=True)
    here.serve()
    errors = here.events("sproxy/beacon/*")
    assert [errors.next()["id"] for _ in range(2)] == ["router1", "router1"]


def test_secrets_stay_out_of_events(site, monkeypatch):
    monkeypatch.setenv("WORD", "hush-hush")
    here = site(1, reactor={"go": {"sls": "r.sls", "debounce": 0}})
    line = "snmp-server community {{ salt['sdb.get']('sdb://env/WORD') }} RW"
    here.write("r.sls", f"a: {{local.net.load_config: [tgt: router1, args: [text: {line}]]}}")
    here.serve()
    job = here.events("proxy/*")
    here.ask("publish", tag="go")
    assert "hush" not in json.dumps([job.next() for _ in range(3)])
    assert "hush" not in here.ctl("jobs", "list").stdout

    fired = here.events("salt/beacon/*")
    patterns = [{"snmp.config": {"community": {key: {"mode": "rw"}}}} for key in ("*", "hush-hush")]
    here.configure(beacons={"napalm": [{"interval": 0.2}, *patterns]})
    events = [fired.next() for _ in patterns]
    here.lab["router1"].configure("no snmp-server community hush-hush RW")
    events += [fired.next() for _ in patterns]
    assert [event["data"]["holds"] for event in events] == [True, True, False, False]
    assert "hush" not in json.dumps(events)


def test_reactions_take_turns_at_a_device_and_an_edit_loses_nothing(site):
    rules = {"go": {"sls": "r.sls", "debounce": 0}, "n/*": "slow.sls"}
    here = site(1, reactor=rules, beacons={"inotify": {"files": ["a"]}})
    here.write("a", "")
    here.write("_modules/nap.py", "import time\ndef nap(ctx): time.sleep(0.2)")
    here.write("r.sls", "a: {local.nap.nap: [tgt: router1]}\nb: {local.nap.nap: [tgt: 'r*']}")
    here.write("slow.sls", "{{ range(50000) | map('string') | join }}{{ nothing }}")
    here.serve()
    jobs, errors = here.events("proxy/runner/*/[nr]e[wt]*"), here.events("sproxy/reactor/error")
    here.ask("publish", tag="go")
    assert ["id" in jobs.next()["data"] for _ in range(4)] == [False, True, False, True]

    fired, reloaded = here.events("salt/beacon/*"), here.events("sproxy/config/reloaded")
    here.configure(beacons={"inotify": {"files": ["roster", "a"]}})
    tags = []
    while not (tags and reloaded.next(0.002)):
        tags.append(f"n/{len(tags)}")
        here.write("a", tags[-1])
        here.ask("publish", tag=tags[-1])
    here.write("slow.sls", "{{ nothing }}")
    assert sorted(errors.next()["data"]["event"] for _ in tags) == sorted(tags)
    assert fired.next()["data"] == {"path": str(here.folder / "a"), "change": "IN_MODIFY"}
