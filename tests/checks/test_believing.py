"""A partial config is never believed, and a check cannot pass by accident."""

import pytest

SECRET = "lab-enab1e"
SHUT = "interface GigabitEthernet0/2\n shutdown"


def on_router1(client, function, *args, **kwargs):
    return client.run("router1", function, args, kwargs)["router1"]


def test_below_full_privilege_nothing_believes_the_config(router, tmp_path):
    lab, run = router
    path = tmp_path / "router1.cfg"
    assert run("net.backup", str(tmp_path)).ok
    good = path.read_text()
    lab["router1"].inject(low_privilege=True)
    for result in (
        run("net.backup", str(tmp_path)),
        run("net.backup", str(tmp_path), force=True),
        run("net.save_config", path=str(path)),
        run("state.single", "netconfig.saved", name=str(path)),
        run("check.config", absent="lldp run"),
        run("net.replace_pattern", "lldp", "", search_only=True),
    ):
        assert not result.ok and "only part of its running config" in result.error
    assert path.read_text() == good


def test_the_enable_secret_gives_the_whole_config(network, tmp_path):
    lab, client = network(1, proxy={"secret": SECRET})
    lab["router1"].inject(low_privilege=True)
    assert on_router1(client, "net.backup", str(tmp_path)).ok
    assert "\nlldp run\n" in (tmp_path / "router1.cfg").read_text()
    assert on_router1(client, "check.config", "lldp run", test=True).ok


def test_a_wrong_enable_secret_fails_and_writes_nothing(network, tmp_path):
    lab, client = network(1, proxy={"secret": "not-the-secret"})
    lab["router1"].inject(low_privilege=True)
    result = on_router1(client, "net.backup", str(tmp_path))
    assert result.status == "auth_failed" and not (tmp_path / "router1.cfg").exists()


def test_save_config_keeps_a_good_file_when_the_config_is_cut_off(router, tmp_path):
    lab, run = router
    path = tmp_path / "one.cfg"
    assert run("net.save_config", path=str(path)).ok
    good = path.read_text()
    lab["router1"].replies = {"show running-config": good[:-200]}
    assert "cut off" in run("net.save_config", path=str(path)).error
    assert path.read_text() == good


@pytest.mark.parametrize("line", ["neighbor {} shutdown", "no neighbor {}"])
@pytest.mark.parametrize("check", ["check.bgp", "check.all"])
def test_verify_fails_for_a_session_that_the_change_took_down(router, line, check):
    lab, run = router
    before = lab["router1"].running_config
    section = next(row for row in before.splitlines() if row.startswith("router bgp"))
    address = run("check.bgp").value["checks"][0]["name"].split()[1]
    text = f"{section}\n {line.format(address)}"
    result = run("net.load_config", text=text, verify=check, pillar={"checks": {"bgp": True}})
    assert f"bgp {address}: it was up before the change" in result.error
    assert lab["router1"].running_config == before
    pillar = {"checks": {"bgp": {"ignore": [address]}}}
    assert run("net.load_config", text=text, verify=check, pillar=pillar).ok


def test_verify_fails_for_a_port_that_the_change_took_down(router):
    lab, run = router
    before = lab["router1"].running_config
    for check in ("check.interfaces", "check.interfaces Gi0/1"):
        result = run("net.load_config", text=SHUT, verify=check)
        assert "GigabitEthernet0/2: it was up before the change, and is disabled" in result.error
        assert lab["router1"].running_config == before
    assert run("net.load_config", text=SHUT, verify="check.interfaces ignore=Gi0/2").ok
