"""The human outputter: what it groups, what it never hides, and that it fits."""

import random
from dataclasses import replace

import pytest

from sproxy.core.effect import Effect
from sproxy.core.results import Result, Status
from sproxy.output.order import name_ranges
from sproxy.output.tables import text_width
from tests.output.samples import change, checks, down, hostile, ok, render, states


def human(results, **style):
    return render("human", results, **style)


def noted(name, comment, diff="+a", **more):
    return ok(name, change(name, diff).value | {"comment": comment} | more)


def test_failures_come_first_then_each_diff_once_then_the_count():
    results = [noted(f"sw{n}", "Configuration discarded.") for n in range(28, 0, -1)]
    results += [noted("core", "Configuration discarded.", ""), down("edge")]
    assert human(results, test=True).splitlines() == [
        "unreachable: edge",
        "  cannot connect to 192.0.2.1:22: connection refused; check the address of edge",
        "",
        "would change: sw1..sw28 (28 devices)",
        "  +a",
        "",
        "Preview, nothing was changed: 28 would change, 1 unchanged, 1 unreachable",
    ]


def test_one_devices_note_is_not_lost_in_its_group():
    results = [noted("r1", "Configuration discarded."), noted("r2", "Configuration discarded.\nN")]
    results += [noted("r3", "Configuration discarded.\nUnfinished.", "", later="key")]
    text = human(results, test=True)
    assert "would change: r1, r2\n  +a\n\nwould change: r2\n  N\n" in text
    assert "unchanged: r3\n  Unfinished.\n  later: key\n" in text


def test_a_states_note_is_shown_once():
    comment = "Configuration discarded.\nUnsaved work.\n\nConfiguration diff:\n\n+"
    run = states("r1", ("a", None, comment + "a", {}), ("b", None, comment + "b", {}))
    assert human([run], test=True).startswith(
        "would change: r1\n  a:\n    +a\n  b:\n    +b\n  Unsaved work.\n\n"
    )


def test_a_device_that_a_rollback_left_alone_is_named():
    alone = ok("r2", {"out": None, "result": True, "comment": "Left alone: job 1."})
    back = ok("r1", {"out": None, "result": True, "comment": "", "diff": "-a"})
    text = human([replace(back, effect=Effect.CHANGED), alone])
    assert text.endswith("unchanged: r2\n  Left alone: job 1.\n\n1 changed, 1 unchanged\n")


def test_the_same_error_with_another_outcome_is_another_group():
    def failed(name, effect, diff=""):
        value = {"result": False, "comment": "no", "outcome": effect.value, "diff": diff}
        return Result(name, Status.FAILED, value, "no", effect=effect)

    lost = Result("r3", Status.TIMEOUT, error="no answer", effect=Effect.UNKNOWN)
    first, second, third, _ = human(
        [failed("r1", Effect.UNDONE), failed("r2", Effect.LEFT, "+a"), lost]
    ).split("\n\n")
    assert first.startswith("failed: r1\n  no\n  outcome: undone")
    assert "outcome: left" in second and second.endswith("left on the device:\n    +a")
    assert third.startswith("timeout: r3\n  no answer\n  outcome: unknown")


def test_a_failed_state_run_tells_what_was_applied_and_what_is_left():
    run = states("r1", ("a", True, "", {"diff": "+a"}), ("b", False, "no", {"diff": "+b"}))
    list(run.value.values())[1]["outcome"] = "left"
    text = human([replace(run, effect=Effect.LEFT)])
    assert "b: no\n  outcome: left" in text
    assert "a (applied):\n    +a\n  b (left on the device):\n    +b" in text


@pytest.mark.parametrize(
    ("result", "label"),
    [
        (noted("r1", ""), "not committed"),
        (noted("r1", "", commit_at="2030-01-01"), "scheduled"),
        (replace(noted("r1", "Configuration discarded."), effect=Effect.CHANGED), "changed"),
        (ok("r1", {"result": True, "comment": "Created.", "changed": True}), "changed"),
        (states("r1", ("a", None, "later", {})), "would change"),
    ],
)
def test_the_label_follows_the_effect_and_the_keys(result, label):
    assert human([result]).endswith(f"\n1 {label}\n")


def test_a_dry_run_that_touched_a_device_is_not_called_a_preview():
    assert "Preview" not in human([replace(change("r1"), effect=Effect.UNKNOWN)], test=True)


def test_a_failed_check_is_shown_once_whatever_else_differs():
    results = [checks(f"r{n}", ("ntp", "yes", "no"), (f"port{n}", 1, 1)) for n in (1, 2)]
    text = human([*results, checks("r3", ("ntp", 1, 1))])
    assert text.startswith("failed: r1, r2\n  ntp: wanted: yes") and text.count("ntp") == 1
    assert text.endswith("1 passed, 2 failed (5 checks)\n")


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_table_fits_and_loses_no_character(width):
    rng = random.Random(width)
    notes = ["".join(rng.choices("QZ \u6771", k=rng.randrange(200))) for _ in range(50)]
    ports = {
        f"Gi0/{n}": {"is_up": True, "description": note, "mtu": 1} for n, note in enumerate(notes)
    }
    text = human([ok("r1", {"out": ports, "result": True})], function="net.interfaces", width=width)
    assert max(map(text_width, text.splitlines())) <= width
    assert [c for c in text if c in "QZ\u6771"] == list("".join(notes).replace(" ", ""))
    assert text.split()[:3] == ["device", "interface", "is_up"] and "--columns: mtu" in text


def test_an_empty_table_and_a_remark_are_told_and_make_no_row():
    vlans = {"10": {"name": "users", "interfaces": ["Gi0/1", "Gi0/2"]}}
    results = [ok("r1", {"out": {}, "result": True})]
    results += [ok("r2", {"out": vlans, "result": True, "comment": "1 line was not read"})]
    assert human(results, function="net.vlans").split("\n\n") == [
        "device  vlan  name   interfaces\nr2      10    users  Gi0/1, Gi0/2",
        "ok: r1\n  no entries",
        "ok: r2\n  1 line was not read",
        "2 ok (1 row)\n",
    ]


def test_a_users_own_data_is_not_taken_for_an_envelopes_keys():
    value = {"result": "AA", "diff": ["BB"], "changed": "CC", "checks": ["DD"], "outcome": "EE"}
    text = human([ok("r1", value)])
    assert all(word in text for word in ("AA", "BB", "CC", "DD", "EE"))
    assert "outcome: left" in human([replace(ok("r1", "done"), effect=Effect.LEFT)])


def test_commands_are_their_text():
    one, two = ({"out": out, "result": True} for out in ({"a": "x\n y"}, {"a": "x", "b": "y"}))
    assert human([ok("r1", one)], function="net.cli") == "r1: a\nx\n y\n"
    text = render("txt", [ok("r1", one), ok("r2", two)], function="net.cli")
    assert text == "r1: x\nr1:  y\nr2: a: x\nr2: b: y\n"


@pytest.mark.parametrize("function", ["net.x", "net.cli", "net.arp"])
def test_no_text_drives_the_terminal(function):
    text = human(hostile(), function=function, width=80)
    assert not set(text) & set("\x00\x08\x1b\x7f\x85\u202e\udc80\r")


def test_a_range_stands_only_for_names_that_are_all_there():
    names = ["a1", "a2", "a3", "a4", "a6", "b08", "b09", "b10", "b11", "c1", "c2", "d"]
    assert name_ranges(reversed(names)) == "a1..a4, a6, b08..b11, c1, c2, d"
