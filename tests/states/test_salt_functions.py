"""What Salt's formulas call: config searches, probes and files, on the lab."""

import pytest

from sproxy.core.errors import UsageError


def test_searching_and_comparing_a_devices_config(site, private_home):
    site.on("ios")
    text = "interface Loopback7\n description seven\ninterface Loopback8\n shutdown\n"
    text += "snmp-server community Tr0ub4dor RO\n"
    assert site.run("net.load_config", text=text, save=False).ok

    def value(name, *args, **kwargs):
        return site.run(f"napalm.config_{name}", *args, **kwargs).value

    assert value("find_lines", "seven") == [" description seven"]
    assert value("lines_w_child", "Loopback[78]", "desc") == ["interface Loopback7"]
    assert value("lines_wo_child", "Loopback[78]", "desc") == ["interface Loopback8"]
    assert value("filter_lines", "Loopback[78]", "desc") == [
        {"match": True, "parent": "interface Loopback7", "child": " description seven"},
        {"match": False, "parent": "interface Loopback8", "child": None},
    ]
    assert "shutdown" in value("tree")["interface Loopback8"]
    more = {"merge_config": "interface Loopback8\n  mtu 1400"}
    assert {"shutdown", "mtu 1400"} <= value("merge_tree", **more)["interface Loopback8"].keys()
    assert "\n mtu 1400\n" in value("merge_text", **more)
    assert "\n+ mtu 1400\n" in value("merge_diff", **more)
    unsaved = {"source1": "running", "source2": "startup"}
    assert "interface Loopback7" in value("diff_tree", **unsaved)["new"]
    assert "\n+interface Loopback7\n" in value("diff_text", **unsaved)
    assert value("find_lines", "community Tr") == ["snmp-server community Tr0ub4dor RO"]
    files = [path for top in (site.folder, private_home) for path in top.rglob("*")]
    stored = b"".join(path.read_bytes() for path in files if path.is_file())
    assert b"config_diff_tree" in stored and b"Tr0ub4dor" not in stored
    assert "has no candidate config" in site.run("napalm.config_diff_text").error


def test_probes_become_exactly_what_is_listed(site):
    device = site.on("junos")
    old = {
        "wan": {"a": {"target": "192.0.2.9", "source": "192.0.2.1"}, "b": {"target": "192.0.2.8"}}
    }
    assert site.run("probes.set_probes", old | {"old": {"c": {"target": "192.0.2.7"}}}).ok
    assert site.run("probes.schedule_probes", old).value["already_configured"]
    state = """
        rpm:
          probes.managed:
            - probes: {wan: {defaults: {probe_count: 5}, a: {target: 192.0.2.2}, d: {}}}
            - defaults: {target: 192.0.2.3, probe_count: 1, probe_type: icmp-ping}
        """
    before = device.running_config
    assert site.apply(state, test=True)["rpm"]["result"] is None
    assert device.running_config == before
    assert site.apply()["rpm"]["changes"].keys() == {"added", "updated", "removed", "diff"}
    alike = {"probe_type": "icmp-ping", "probe_count": 5, "source": "", "test_interval": 0}
    assert site.run("probes.config").value["out"] == {
        "wan": {"a": alike | {"target": "192.0.2.2"}, "d": alike | {"target": "192.0.2.3"}}
    }
    assert site.apply()["rpm"]["comment"] == "Already configured."
    assert site.run("probes.delete_probes", {"wan": {"d": {}}}).ok
    assert "192.0.2.3;" not in device.running_config and "192.0.2.2;" in device.running_config
    for bad in ({"wan": {"a": {"target": "x; delete system"}}}, {"wan": {"a": {}}}, {"wan": {}}):
        assert not site.run("probes.set_probes", bad).ok


@pytest.mark.parametrize("driver", ["ios", "eos"])
def test_ntp_as_tutorials_write_it(site, driver):
    device = site.on(driver)
    site.apply("ntp: {netntp.managed: [peers: {}, servers: [192.0.2.7]]}")
    assert site.result.ok and "ntp server 192.0.2.7" in device.running_config
    site.write({"ntp.j2": "no ntp\nntp server 192.0.2.8\n"})
    site.apply("ntp: {netconfig.managed: [template_name: 'salt://ntp.j2']}")
    assert site.result.ok, site.result.value
    assert "ntp server 192.0.2.8" in device.running_config
    assert "192.0.2.7" not in device.running_config
    assert site.run("net.rollback").ok and "ntp server 192.0.2.7" in device.running_config


def test_a_template_is_rendered_to_a_private_file(site, tmp_path):
    path = tmp_path / "out/router1.cfg"
    site.write({"t.j2": "hostname {{ grains.id }}.{{ zone }}\n"})
    start = f"f: {{file.managed: [name: {path}, makedirs: true, "
    state = start + "source: 'salt://t.j2', template: jinja, context: {zone: lon}]}"
    assert site.apply(state, test=True)["f"]["result"] is None and not path.exists()
    assert site.apply()["f"]["changes"] == {"diff": "New file"}
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("hostname router1.lon\n", 0o600)
    assert site.apply()["f"]["changes"] == {}
    assert "+two" in site.apply(start + "contents: [one, two], mode: 644]}")["f"]["changes"]["diff"]
    assert site.apply(start + "contents_pillar: absent]}")["f"]["result"] is False
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("one\ntwo\n", 0o644)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("junos.install_config", "napalm.junos_rpc"),
        ("nxos.show", "net.cli"),
        ("pyeapi.run_commands", "napalm.pyeapi_run_commands"),
        ("napalm_yang.get_config", "net.interfaces"),
        ("netbox.create_device", "never writes to NetBox"),
    ],
)
def test_what_is_left_out_says_what_to_use(site, name, advice):
    with pytest.raises(UsageError, match=advice):
        site.run(name)
