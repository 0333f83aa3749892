import json

import pytest

SALT_STYLE = """
import salt.utils.state

def present(name, vlans=None):
    vlans = vlans or [name]
    with open(__opts__["file_roots"]["base"][0] + "/calls", "a") as log:
        print(*vlans, file=log)
    changes = {vlan: "added" for vlan in vlans if vlan != "old"}
    return {"name": name, "result": "bad" not in vlans, "changes": changes, "comment": ""}

def absent(name):
    return present("-" + name)

def mod_aggregate(low, chunks, running):
    vlans = []
    for chunk in chunks:
        if salt.utils.state.gen_tag(chunk) in running:
            continue
        if chunk["fun"] == low["fun"] == "present":
            vlans.append(chunk["name"])
            chunk["__agg__"] = True
    if vlans:
        low["vlans"] = vlans
    return low
"""
NATIVE = """
def present(ctx, name):
    raise AssertionError("the hook stands for the state")

def mod_candidate(ctx, low):
    return f"vlan {low['name']}"
"""
MERGING = {"state_aggregate": True}


def config(**states):
    """SLS text. Each state is config text, or that and more arguments."""
    written = {}
    for id_, state in states.items():
        text, more = (state, {}) if isinstance(state, str) else state
        items = [{key: value} for key, value in {"template_source": text, **more}.items()]
        written[id_] = {"netconfig.managed": items}
    return json.dumps(written, indent=1)


def carriers(states):
    return [state.get("carried_by") for state in states.values()]


@pytest.mark.parametrize(
    ("more", "setting", "commits"),
    [
        ({}, False, 3),
        ({"aggregate": True}, False, 1),
        ({}, True, 1),
        ({}, "true", 1),
        ({}, ["netconfig"], 1),
        ({}, ["netntp"], 3),
        ({"aggregate": False}, True, 3),
    ],
)
def test_the_flag_and_the_config_key_are_alike(site, more, setting, commits):
    device = site.on()
    lines = {f"s{n}": f"ntp server 192.0.2.{n}" for n in (1, 250, 2, 3)}
    text = config(**{id_: (line, more) for id_, line in lines.items()})
    states = site.apply(text, settings={"state_aggregate": setting})
    assert device.record.commits == commits
    diffs = [state["changes"].get("diff") for state in states.values()]
    assert diffs == [
        "+ntp server 192.0.2.1",
        None,
        "+ntp server 192.0.2.2",
        "+ntp server 192.0.2.3",
    ]
    assert carriers(states) == ["s1" if commits == 1 else None] * 4


def test_nothing_merges_across_a_requisite_or_another_state(site):
    device = site.on()
    text = config(
        a="vlan 101",
        b="ntp server 192.0.2.250",
        c=("vlan 102", {"onchanges": ["b"]}),
        d=("vlan 103", {"require": ["a"]}),
        e="hostname first",
        f=("hostname second", {"aggregate": False}),
        g="hostname third",
    )
    states = site.apply(text, settings=MERGING)
    assert carriers(states) == ["a", "a", None, "d", "d", None, None]
    assert device.hostname == "third" and "vlan 102" not in device.running_config


def test_options_that_differ_keep_states_apart(site):
    device = site.on()
    whole = device.running_config + "\nend\n"
    text = config(
        a="vlan 101",
        b=("vlan 102", {"revert_in": "5m"}),
        c=("vlan 103", {"revert_in": 5}),
        d=(whole, {"replace": True}),
        e=(whole, {"replace": True}),
    )
    assert carriers(site.apply(text, settings=MERGING, test=True)) == [None, "b", "b", None, None]


def test_a_state_in_test_mode_is_not_committed_with_others(site):
    device = site.on()
    states = site.apply(config(a="vlan 101", b=("vlan 102", {"test": True})), settings=MERGING)
    assert [state["result"] for state in states.values()] == [True, None]
    assert "vlan 102" not in device.running_config


def test_a_state_that_reads_the_device_sees_the_earlier_change(site):
    device = site.on()
    text = """
        stray: {netconfig.managed: [template_source: ntp server 192.0.2.9]}
        exact: {netntp.managed: [servers: [192.0.2.250]]}
    """
    states = site.apply(text, settings=MERGING)
    assert states["exact"]["changes"]["servers"] == {"removed": ["192.0.2.9"]}
    assert "192.0.2.9" not in device.running_config


@pytest.mark.parametrize("driver", ["ios", "eos", "junos"])
def test_a_failed_commit_fails_all_and_leaves_nothing(site, driver):
    device = site.on(driver)
    before, ntp = device.running_config, "set system " * (driver == "junos") + "ntp server"
    text = config(a=f"{ntp} 192.0.2.1", b="set nonsense here", c=f"{ntp} 192.0.2.2")
    states = site.apply(text, settings=MERGING)
    assert site.result.status == "failed" and device.running_config == before
    assert [(s["result"], s["changes"]) for s in states.values()] == [(False, {})] * 3
    assert "nonsense" in states["c"]["comment"]


def test_a_native_hook_joins_the_commit(site):
    device = site.on()
    site.write({"_states/vlan.py": NATIVE})
    text = "101: vlan.present\nntp: {netntp.managed: [peers: [192.0.2.1]]}\n102: vlan.present"
    states = site.apply(text, settings=MERGING)
    assert device.record.commits == 1 and carriers(states) == ["101"] * 3
    assert states["102"]["changes"] == {"diff": "+vlan 102"}


def calls(site):
    return (site.folder / "calls").read_text().splitlines()


def test_salts_hook_runs_each_state_once(site):
    site.write({"_states/vlan.py": SALT_STYLE})
    states = site.apply("a: vlan.present\nold: vlan.present\nb: vlan.present", settings=MERGING)
    assert calls(site) == ["a old b"] and carriers(states) == ["a"] * 3
    assert [state["changes"] for state in states.values()] == [{"a": "added"}, {}, {"b": "added"}]


def test_a_hook_never_drops_what_a_state_says_of_its_commit(site):
    device = site.on()
    native = NATIVE.replace("(ctx, name)", "(ctx, name, **more)")
    salts = SALT_STYLE.replace("vlans=None", "vlans=None, **more")
    site.write({"_states/native.py": native, "_states/vlan.py": salts})
    text = """
        101: {native.present: [replace: 'false']}
        102: {native.present: [commit: false]}
        a: vlan.present
        b: {vlan.present: [commit: false]}
    """
    states = site.apply(text, settings=MERGING)
    assert states["101"]["changes"] == {"diff": "+vlan 101"} and device.record.commits == 1
    assert "the hook stands for" in states["102"]["comment"] and calls(site) == ["a", "b"]


def test_salts_hook_cannot_reorder_or_cross_a_requisite(site):
    site.write({"_states/vlan.py": SALT_STYLE})
    text = """
        a: vlan.present
        b: vlan.present
        c: vlan.absent
        d: vlan.present
        e: {vlan.present: [require: [d]]}
        bad: vlan.present
    """
    states = site.apply(text, settings=MERGING)
    assert calls(site) == ["a b", "-c", "d", "e bad"]
    assert [id_ for id_, state in states.items() if not state["result"]] == ["e", "bad"]


@pytest.mark.parametrize(
    ("driver", "line", "ports"),
    [
        ("ios", "interface {}\n description same", ["GigabitEthernet0/4", "GigabitEthernet0/3"]),
        ("eos", "interface {}\n description same", ["Ethernet4", "Ethernet3"]),
        ("junos", "set interfaces {} description same", ["ge-0/0/4", "ge-0/0/3"]),
    ],
)
def test_each_share_says_where_its_lines_are(site, driver, line, ports):
    site.on(driver)
    states = site.apply(config(a=line.format(ports[0]), b=line.format(ports[1])), settings=MERGING)
    for state, own, other in zip(states.values(), ports, ports[::-1], strict=True):
        diff = state["changes"]["diff"]
        assert own in diff and other not in diff and "description same" in diff


def test_a_merged_change_that_cuts_off_access_is_reverted_for_all(site):
    device = site.on(lab={"minute": 2})
    before, safe = device.running_config, {"verify": "test.ping", "revert_in": "2m"}
    text = config(a=("vlan 101", safe), b=("interface GigabitEthernet0/0\n shutdown", safe))
    states = site.apply(text, settings={**MERGING, "timeout": 24})
    assert [(s["result"], s["outcome"]) for s in states.values()] == [(False, "reverted")] * 2
    assert device.running_config == before
