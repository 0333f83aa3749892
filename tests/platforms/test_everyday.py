"""What every platform does with no setting but its name, judged by what the device holds."""

import pytest

from sproxy import DeviceError
from tests.platforms.kit import cases


def each(wanted=lambda case: True):
    found = [case for case in cases() if wanted(case)]
    ids = [f"{case.name}-{case.script.__name__}" for case in found]
    return pytest.mark.parametrize("case", found, ids=ids)


def changed(case, first):
    return sorted([*(line for line in first if line not in case.removes), *case.adds])


def in_one_login(r, module):
    """netmiko takes a second or more to log in to most platforms."""
    result = r.run(module)
    assert result.ok, result.error


@each()
def test_the_config_is_read_backed_up_and_checked(scripted, case, tmp_path):
    def module(ctx):
        word = first[0].split()[-1].strip("'\"")
        assert word in ctx.call("net.config")["out"]["running"]
        assert [ctx.call("net.backup", str(tmp_path))["changed"] for _ in "12"] == [True, False]
        backup = (tmp_path / "router1.cfg").read_text()
        assert ctx.call("net.load_config", text=backup, test=True)["diff"] == ""
        assert ctx.call("check.config", first[0].strip())["result"]
        with pytest.raises(DeviceError):
            ctx.call("check.config", absent=first[0].strip())

    r, box = scripted(case)
    first = box.lines
    in_one_login(r, module)
    assert box.lines == first and not box.earlier


@each()
def test_a_dry_run_shows_the_change_and_makes_none(scripted, case):
    r, box = scripted(case)
    first = box.lines
    diff = r.done(case.change, job={"test": True})["diff"]
    assert all(part in diff for part in case.previewed), diff
    for line in () if case.previewed else (*case.adds, *case.removes):
        assert line.split()[-1].strip("'\"") in diff
    assert box.lines == first and not box.earlier


@each()
def test_a_change_is_made_saved_and_rolled_back(scripted, case):
    def module(ctx):
        assert ctx.call("net.load_config", text=case.change)["diff"]
        assert sorted(box.lines) == changed(case, first) and box.startup == box.config
        assert ctx.call("net.load_config", text=case.change)["already_configured"]
        ctx.call("net.rollback")

    r, box = scripted(case)
    first = box.lines
    in_one_login(r, module)
    assert sorted(box.lines) == sorted(first) and box.startup == box.config


@each()
def test_a_rejected_change_leaves_nothing(scripted, case):
    r, box = scripted(case)
    first, saved = box.lines, box.startup
    result = r.load(f"{case.change}\n{case.rejected}")
    assert "bogus" in result.error and result.value["outcome"] in ("undone", "unchanged")
    assert sorted(box.lines) == sorted(first)
    assert box.startup == saved if case.saves_itself else box.startup is saved


@each(lambda case: case.failed_save)
def test_a_failed_save_is_reported(scripted, case):
    r, box = scripted(case)
    command, box.replies[command] = case.failed_save
    result = r.load(case.change)
    assert "may not be saved" in result.error and result.value["outcome"] == "left"
    assert box.startup != box.config


@each(lambda case: case.failed_commit)
def test_a_failed_commit_is_reported(scripted, case):
    r, box = scripted(case)
    first = box.lines
    command, box.replies[command] = case.failed_commit
    result = r.load(case.change)
    assert box.replies[command].split()[-1] in result.error
    assert result.value["outcome"] == "unchanged" and box.lines == first


@each(lambda case: case.failed_commit and case.name != "cisco_xr")  # it asks as it is left
def test_a_commit_that_fails_in_silence_is_reported(scripted, case):
    r, box = scripted(case)
    first, box.replies[case.failed_commit[0]] = box.lines, ""
    result = r.load(case.change)
    assert "the commit failed" in result.error and result.value["outcome"] == "unchanged"
    assert box.lines == first and "pending" not in box.kept.get("sessions", {}).values()


@each(lambda case: case.name in ("aruba_aoscx", "hp_procurve", "nokia_srl"))
def test_a_save_that_fails_in_silence_is_reported(scripted, case):
    r, box = scripted(case)
    box.replies[case.failed_save[0]] = ""
    assert "may not be saved" in r.load(case.change).error and box.startup != box.config


@each()
def test_a_timer_is_used_or_refused_up_front(scripted, case):
    def module(ctx):
        if case.timer is not True:
            with pytest.raises(DeviceError, match=case.timer):
                ctx.call("net.load_config", text=case.change, revert_in=5)
            assert box.lines == first and not box.earlier
            return
        ctx.call("net.load_config", text=case.change, revert_in=5)
        assert box.timer and sorted(box.lines) == changed(case, first)
        if ctx.platform.changes.timer is None or ctx.platform.changes.timer.cancel:
            ctx.call("net.cancel_commit")
            assert not box.timer and sorted(box.lines) == sorted(first)
            ctx.call("net.load_config", text=case.change, revert_in=5)
        ctx.call("net.confirm_commit")
        assert not box.timer and sorted(box.lines) == changed(case, first)
        assert box.startup == box.config

    r, box = scripted(case)
    first = box.lines
    in_one_login(r, module)
