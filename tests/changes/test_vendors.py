"""What holds on IOS, EOS and Junos alike."""

import time

import pytest

from sproxy import UsageError
from sproxy.changes.options import ChangeOptions

pytestmark = pytest.mark.parametrize("driver", ["ios", "eos", "junos"])

BAD = {"junos": "set system nonsense 1"}
CUT = {
    "ios": "interface GigabitEthernet0/0\n shutdown",
    "eos": "interface Management1\n shutdown",
    "junos": "set interfaces fxp0 disable",
}


def ntp(driver, host=1):
    return f"{'set system ' * (driver == 'junos')}ntp server 192.0.2.{host}"


def test_preview_apply_repeat_and_roll_back(router, driver):
    r = router(driver)
    r.device.configure(ntp(driver, 77), save=True)
    first = r.config
    preview = r.done(ntp(driver), test=True)
    assert preview["comment"] == "Configuration discarded." and "192.0.2.1" in preview["diff"]
    assert preview["diff_kind"] == ("computed" if driver == "ios" else "device")
    assert not r.record.writes
    assert r.done(ntp(driver))["diff"] == preview["diff"]
    assert r.done(ntp(driver))["already_configured"] and r.record.commits == 1
    assert "192.0.2.1" in r.run("net.rollback", test=True).value["diff"] and r.record.commits == 1
    assert r.run("net.rollback").ok and r.config == first


def test_a_replace(router, driver):
    r = router(driver)
    first = r.config
    r.done(ntp(driver))
    assert "192.0.2.1" in r.done(first, replace=True)["diff"] and r.config == first
    with pytest.raises(UsageError, match="text is empty"):
        r.load(" ", replace=True)
    from_a_module = r.run(lambda ctx: ctx.call("net.load_config", text=" ", replace=True))
    assert "empty" in from_a_module.error and r.config == first


def test_a_rejection_leaves_nothing_and_the_next_change_works(router, driver):
    r = router(driver)
    first = r.config
    result = r.load(f"{ntp(driver)}\n{BAD.get(driver, 'nonsense 1')}")
    assert result.status == "failed" and "nonsense" in result.error and r.config == first
    assert r.done(ntp(driver, 2))["diff"].count("192.0.2.1\n") == 0


def test_several_texts_are_one_commit(router, driver):
    from sproxy.changes.engine import apply

    r = router(driver)
    r.done(ntp(driver, 2))
    texts = [ntp(driver, n) for n in (1, 2, 3)]
    shares = r.run(lambda ctx: map(str, apply(ctx, texts, ChangeOptions()).shares)).value
    assert "192.0.2.1" in shares[0] and shares[1] == "" and "192.0.2.3" in shares[2]
    assert "192.0.2.1" not in shares[2] and r.record.commits == 2


def test_a_candidate_lasts_for_one_job(router, driver):
    def module(ctx):
        ctx.call("net.load_config", text=ntp(driver, 1), commit=False)
        ctx.call("net.discard_config")
        ctx.call("net.load_config", text=ntp(driver, 2), commit=False)
        ctx.call("ntp.set_servers", "192.0.2.3", commit=False)
        diff = ctx.call("net.compare_config")["out"]
        ctx.call("net.commit")
        return diff

    r = router(driver)
    assert "Not committed" in r.done(ntp(driver, 9), commit=False)["comment"]
    assert r.run("net.compare_config").value["out"] == ""
    assert "nothing is loaded" in r.run("net.commit").error and not r.record.writes
    diff = r.run(module).value
    assert "192.0.2.2" in diff and "192.0.2.3" in diff and r.record.commits == 1
    assert sorted(r.run("ntp.servers").value["out"]) == ["192.0.2.2", "192.0.2.250", "192.0.2.3"]


def test_a_later_job_confirms_or_cancels(router, driver):
    r = router(driver)
    first = r.config
    r.done(ntp(driver), revert_in="5m")
    assert not r.record.saves and "awaits" in r.load(ntp(driver, 2)).error
    assert r.run("net.cancel_commit", test=True).ok and r.config != first
    assert r.run("net.cancel_commit").ok and r.config == first
    commit_id = r.done(ntp(driver), revert_in=5)["commit_id"]
    assert "not the last change" in r.run("net.confirm_commit", "another").error
    assert r.run("net.confirm_commit", commit_id).ok and r.config != first
    assert "no change is pending" in r.run("net.confirm_commit").error
    assert r.run("net.rollback").ok and r.config == first


def test_an_unconfirmed_change_is_reverted(router, driver):
    r = router(driver, minute=2)
    first = r.config
    r.done(ntp(driver), revert_in=1)
    while not r.record.reverts:
        time.sleep(0.05)
    assert r.config == first and "reverted" in r.run("net.confirm_commit").error


@pytest.mark.parametrize("archive", [True, False])
def test_a_check_decides(router, driver, archive):
    r = router(driver, **({} if archive or driver != "ios" else {"no_archive": True}))
    first = r.config
    result = r.load(ntp(driver), verify="net.cli 'show nonsense'")
    assert "the check net.cli failed" in result.error and result.value["outcome"] == "undone"
    assert r.config == first
    assert "Verified" in r.done(ntp(driver), verify="net.facts")["comment"] and r.config != first
    assert "no change is pending" in r.run("net.cancel_commit").error


def test_a_change_that_cuts_off_access_is_reverted_by_the_device(router, driver):
    r = router(driver, minute=5)
    first = r.config
    result = r.load(CUT[driver], verify="net.facts", job={"timeout": 9})
    assert not result.ok and result.value["outcome"] == "reverted", result.error
    assert "by its own timer" in result.error and r.record.reverts == 1 and r.config == first


def test_the_setters(router, driver):
    r = router(driver)
    first = r.config
    user = {"ops": {"level": 15, "password": "$1$salt$0123456789abcdefghijkl"}}
    snmp = {"location": "Hall 2", "community": {"watch": {"mode": "rw"}}}
    r.run("snmp.update_config", location="Hall 2")
    for function, args, kwargs in [
        ("ntp.set_servers", ["192.0.2.1", "192.0.2.2"], {}),
        ("snmp.update_config", [], snmp),
        ("users.set_users", [user], {}),
    ]:
        result = r.run(function, *args, **kwargs)
        assert result.ok and result.value["diff"], result.error
        assert ("watch" if kwargs else "$1$salt") not in result.value["diff"]
        assert r.run(function, *args, **kwargs).value["comment"] == "Already configured."
    assert r.run("users.config").value["out"]["ops"]["level"] == 15
    assert "watch" in r.run("snmp.config").value["out"]["community"]
    assert r.run("ntp.delete_servers", "192.0.2.1", "192.0.2.2").ok
    assert r.run("snmp.remove_config", community="watch").ok
    assert r.run("users.delete_users", ["ops"]).ok
    assert r.run("snmp.update_config", location="lon").ok and r.config == first
    assert "one word" in r.run("ntp.set_servers", "192.0.2.1\nhostname x").error
    assert "logs in with" in r.run("users.delete_users", "lab").error


def test_a_rollback_never_brings_back_a_change_that_was_taken_back(router, driver):
    r = router(driver)
    first = r.config
    r.done(ntp(driver, 1))
    assert not r.load(ntp(driver, 2), verify="net.cli 'show nonsense'").ok
    assert r.run("net.rollback").ok and r.config == first
    assert "no change to roll back" in r.run("net.rollback").error and r.config == first
