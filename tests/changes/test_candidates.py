"""Devices with a candidate: nothing is left of one, whatever goes wrong."""

import threading

import pytest

NTP = {"eos": "ntp server 192.0.2.1", "junos": "set system ntp server 192.0.2.1"}
both = pytest.mark.parametrize("driver", NTP)


def is_clean(r, driver):
    """Whether no lock or candidate is left, and another change succeeds."""
    r.device.heal()
    return r.load(NTP[driver] + "9", save=False).ok and not r.device.pending


@both
def test_a_failed_commit(router, driver):
    r = router(driver, reject_commit=True)
    first = r.config
    result = r.load(NTP[driver])
    assert "rejected" in result.error and result.value["outcome"] == "unchanged"
    assert r.config == first and not r.device.pending and is_clean(r, driver)


@both
@pytest.mark.parametrize(("fault", "status"), [("hang", "timeout"), ("drop", "failed")])
def test_a_load_that_is_cut(router, driver, fault, status):
    r = router(driver, **{f"{fault}_on_config": "192.0.2.1"})
    result = r.load(NTP[driver], job={"timeout": 3})
    assert (result.status, result.value["outcome"]) == (status, "unchanged")
    assert not r.record.commits and is_clean(r, driver)


@both
@pytest.mark.parametrize(("fault", "status"), [("hang", "timeout"), ("drop", "failed")])
@pytest.mark.parametrize("through", ["net", "driver"])
def test_a_commit_with_no_answer_is_unknown_and_sent_once(router, driver, fault, status, through):
    def module(ctx, text):
        ctx.napalm.load_merge_candidate(config=text)
        ctx.call("napalm.call", "commit_config")

    r = router(driver, **{f"{fault}_on_commit": True})
    function = "net.load_config" if through == "net" else module
    result = r.run(function, text=NTP[driver], job={"timeout": 3})
    assert result.status == status and "outcome is unknown" in result.error
    assert r.record.commits == 1
    if through == "net":
        r.device.heal()
        assert "is unfinished" in r.load(NTP[driver] + "9").error
        assert r.run("net.rollback").ok and "192.0.2.1\n" not in r.config.replace(";", "")
    assert is_clean(r, driver)


@both
def test_ctrl_c_after_loading(router, driver):
    r = router(driver, slow=0.2)
    with r.client.stream(r.name, "net.load_config", kwargs={"text": NTP[driver]}) as run:
        finished = threading.Event()

        def interrupt():
            while not r.device.pending and not finished.wait(0.005):
                pass
            run.cancel()

        watcher = threading.Thread(target=interrupt)
        watcher.start()
        (result,) = run
        finished.set()
        watcher.join()
    assert "interrupted" in result.error and result.value["outcome"] == "unchanged"
    assert not r.record.commits and is_clean(r, driver)


@both
def test_a_module_that_times_out_with_a_candidate_of_its_own(router, driver):
    def module(ctx):
        ctx.napalm.load_merge_candidate(config=NTP[driver])
        assert "192.0.2.1" in ctx.call("net.compare_config")["out"]
        ctx.link.sleep(60)

    r = router(driver)
    assert r.run(module, job={"timeout": 3}).status == "timeout" and is_clean(r, driver)


def test_eos_names_the_rejected_line(router):
    error = router("eos").load("! note\nvlan 5\nexit\nexit\nnonsense 1").error
    assert "line 5 ('nonsense 1') was rejected" in error


@pytest.mark.parametrize("over", ["eapi", "ssh"])
def test_an_eos_banner(router, over):
    r = router("eos")
    if over == "ssh":
        entry = r.lab.roster()[r.name]
        entry |= {"proxytype": "netmiko", "device_type": "arista_eos", "optional_args": {}}
        r.client = type(r.client)(devices={r.name: entry})
    first, text = r.config, "banner motd\nKeep out\n\nend\nEOF\nntp server 192.0.2.1"
    assert r.done(text)["diff_kind"] == "device"
    assert "Keep out\n\nend\nEOF" in r.config and r.done(text)["already_configured"]
    assert r.run("net.rollback").ok and r.config == first


def test_a_rollback_after_an_unknown_outcome_spares_the_change_before(router):
    r = router("eos")
    r.done("vlan 5")
    r.device.inject(drop_on_commit=True)
    assert r.load("vlan 6").value["outcome"] == "unknown"
    r.device.heal()
    assert r.run("net.rollback").ok and "vlan 5" in r.config and "vlan 6" not in r.config
