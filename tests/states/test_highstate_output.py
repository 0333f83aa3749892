import re

import pytest

from sproxy.cli.main import run
from sproxy.core.drift import changed, diffs
from sproxy.core.results import Result, Status
from sproxy.output import Style
from sproxy.output.highstate import Highstate

SLS = "new: test.succeed_with_changes\nsame: test.nop\nbad: test.fail_without_changes"


def value(**state):
    usual = {"name": "n", "__id__": "ntp", "__run_num__": 0, "start_time": "10:00", "duration": 2.5}
    return {"netconfig_|-ntp_|-n_|-managed": {"changes": {}, "comment": "", **usual, **state}}


def shown(data, **style):
    return Highstate(Style(**style)).add(Result("r1", Status.OK, data))


def test_a_pending_diff_is_laid_out_and_coloured():
    data = value(result=None, comment="Configuration discarded.\n\nConfiguration diff:\n\n+a\n-b")
    assert shown(data).split("\n")[:13] == [
        "r1:",
        "----------",
        "          ID: ntp",
        "    Function: netconfig.managed",
        "        Name: n",
        "      Result: None",
        "     Comment: Configuration discarded.",
        "     Started: 10:00",
        "    Duration: 2.5 ms",
        "     Changes:",
        "              diff:",
        "                  +a",
        "                  -b",
    ]
    coloured = shown(data, color=True)
    assert "\x1b[32m+a\x1b[0m" in coloured and "\x1b[31m-b\x1b[0m" in coloured
    assert re.sub("\x1b\\[[0-9]+m", "", coloured) == shown(data)


@pytest.mark.parametrize("mode", ["full", "terse", "terse_id"])
def test_device_text_cannot_drive_the_terminal(mode):
    evil = "\x1b[2J\x9b\x07\u202e\r"
    state = {"name": evil, "__id__": evil, "comment": evil, "carried_by": evil}
    data = value(result=True, changes={"diff": f"+{evil}", evil: [evil]}, **state)
    assert shown(data, state_output=mode).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("options", "full", "terse"),
    [
        ([], ["new", "same", "bad"], []),
        (["--state-output", "terse"], [], ["new", "same", "bad"]),
        (["--state-output=mixed"], ["bad"], ["new", "same"]),
        (["--state_output=changes"], ["new", "bad"], ["same"]),
        (["--state-verbose=False"], ["new", "bad"], []),
    ],
)
def test_it_is_the_default_and_shows_as_much_as_is_asked(site, capfd, options, full, terse):
    site.write({"main.sls": SLS})
    words = [
        "-c",
        str(site.folder),
        "*",
        "state.apply",
        "main",
        "--processes=1",
        "--fail-on-change",
    ]
    assert run([*words, *options]) == 1
    out = capfd.readouterr().out
    assert (re.findall(r"ID: (\w+)", out), re.findall(r"Name: (\w+) -", out)) == (full, terse)
    assert "Succeeded: 2 (changed=1)\nFailed:    1\n" in out


def test_other_values_print_as_nested():
    assert shown(["there is no SLS 'x'"]) == "r1:\n    - there is no SLS 'x'\n"


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (value(result=True), None),
        (value(result=True, changes={"diff": "+a"}), ["+a"]),
        (value(result=None), []),
        ({"result": True, "already_configured": False, "diff": "+a"}, ["+a"]),
        ({"result": True, "already_configured": True, "diff": ""}, None),
        ({"result": False, "already_configured": False, "diff": ""}, None),
        ({"result": True, "out": None, "comment": "", "diff": "-a"}, ["-a"]),
        ({"result": True, "out": {"diff": "x"}, "comment": ""}, None),
        ("diff", None),
    ],
)
def test_what_counts_as_a_change(data, found):
    assert (changed(data), diffs(data)) == (found is not None, found or [])
