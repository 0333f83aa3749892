import json
import os
import shutil
import signal
import socket
from xml.etree import ElementTree

import pytest

from sproxy import Client
from tests.output.samples import down, hostile, render


def test_reports_are_written_beside_the_output_and_replace_old_ones_whole(site):
    site.write("r2.fail")
    site.write("old.md", "old")
    old = site.folder / "old.md"
    old.chmod(0o640)
    (site.folder / "link.md").symlink_to("old.md")
    with old.open() as reader:
        done = site.run(
            "*", "site.work", "--out", "json", "--report", "junit:a/b:c.xml",
            "--report", "markdown:link.md", "--report=html:~/page.html",
        )  # fmt: skip
        assert reader.read() == "old"
    assert (done.returncode, len(json.loads(done.stdout))) == (1, 3)
    suite = ElementTree.parse(site.folder / "a/b:c.xml").getroot()
    assert [case.get("name") for case in suite.iter("testcase")] == ["r1", "r2", "r3"]
    assert ("it broke" in old.read_text(), old.stat().st_mode & 0o777) == (True, 0o640)
    assert os.path.getsize(os.path.expanduser("~/page.html"))
    assert not list(site.folder.rglob("*.tmp"))
    site.jobs("show", "last", "--report", "junit:again.xml")
    assert (site.folder / "again.xml").read_text() == (site.folder / "a/b:c.xml").read_text()


def test_a_drift_check_exits_3_with_a_failure_in_its_report(site):
    done = site.run("r1", "site.drift", "--test", "--fail-on-change", "--report", "junit:x.xml")
    (failure,) = ElementTree.parse(site.folder / "x.xml").iter("failure")
    assert (done.returncode, failure.get("message")) == (3, "a change is pending")
    assert failure.text == "+ntp server x"


def test_reports_are_written_after_ctrl_c(site):
    site.write("r2.wait")
    process = site.start("*", "site.work", "-b", "1", "--report", "junit:x.xml")
    site.await_results(1)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    cases = ElementTree.parse(site.folder / "x.xml").iter("testcase")
    first, _, last = (case[0].tag for case in cases)
    assert (first, last) == ("system-out", "skipped")


def test_a_report_that_is_lost_fails_the_run_but_not_the_others(site):
    site.write("r2.wait")
    process = site.start("*", "site.work", "--report", "junit:a/x.xml", "--report", "json:x.json")
    site.await_results(2)
    shutil.rmtree(site.folder / "a")
    site.remove("*.wait")
    assert "cannot write to" in process.communicate(timeout=60)[1]
    assert (process.returncode, (site.folder / "x.json").exists()) == (1, True)


def test_a_pipe_is_written_to_and_not_replaced(site):
    os.mkfifo(site.folder / "pipe")
    process = site.start("r1", "test.ping", "--report", "json:pipe")
    assert json.loads((site.folder / "pipe").read_text()) == {"r1": True}
    assert process.wait(60) == 0


def test_devices_that_refuse_connections_form_one_group(site):
    with socket.socket() as one, socket.socket() as two:
        devices = {}
        for name, sock in ("a", one), ("b", two):
            sock.bind(("127.0.0.1", 0))
            port = sock.getsockname()[1]
            login = {"username": "ops", "password": "swordfish"}
            devices[name] = {"driver": "ios", "host": "127.0.0.1", "port": port, **login}
        job = Client(devices=devices).run("*", "net.arp")
    assert "### Unreachable: 2 devices" in render("markdown", job.values())


def test_a_password_that_is_part_of_a_key_hides_no_drift(site):
    site.write("roster", "r1: {password: config}\n")
    job = Client(site.folder).run(
        "r1", lambda ctx: ctx.settings.password and ctx.call("site.drift")
    )
    assert 'failures="1"' in render("junit", job.values(), fail_on_change=True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("r1", "site.wrok"), "site.wrok"),
        (("nobody*", "site.work"), "nobody*"),
        (("r1", "site.work", "--bogus"), "nothing was run"),
    ],
)
def test_a_run_that_exits_2_leaves_no_passing_report(site, words, cause):
    reports = ("--report", "junit:x.xml", "--report=markdown:x.md")
    assert site.run("r1", "site.work", *reports).returncode == 0
    assert site.run(*words, *reports).returncode == 2
    (failure,) = ElementTree.parse(site.folder / "x.xml").iter("failure")
    assert cause in failure.text and cause in (site.folder / "x.md").read_text()


def test_nor_does_one_that_is_killed_or_prints_its_report_to_a_file(site):
    site.write("x.xml", "passed")
    site.write("r2.wait")
    process = site.start("*", "site.work", "--report", "junit:x.xml")
    site.await_results(1)
    process.kill()
    process.wait(60)
    site.remove("*.wait")
    assert "has not finished" in next(ElementTree.parse(site.folder / "x.xml").iter("failure")).text
    site.write("x.xml", "passed")
    assert site.run("r1", "site.wrok", "--out", "junit", "--out-file", "x.xml").returncode == 2
    assert list(ElementTree.parse(site.folder / "x.xml").iter("failure"))


def test_junit_has_only_what_the_schema_of_jenkins_xunit_allows():
    """The names are those of the plugin's junit-10.xsd."""
    totals = {"name", "tests", "failures", "errors", "time"}
    allowed = {
        "testsuites": (totals, {"testsuite"}),
        "testsuite": (totals | {"skipped"}, {"properties", "testcase"}),
        "properties": (set(), {"property"}),
        "property": ({"name", "value"}, set()),
        "testcase": ({"name", "time", "classname"}, {"skipped", "error", "failure", "system-out"}),
        "system-out": (set(), set()),
    } | dict.fromkeys(("skipped", "error", "failure"), ({"type", "message"}, set()))
    root = ElementTree.fromstring(render("junit", [*hostile(), down("r1")]))
    assert {element.tag for element in root.iter()} == set(allowed)
    for element in root.iter():
        attributes, children = allowed[element.tag]
        assert set(element.attrib) <= attributes and {each.tag for each in element} <= children
    assert int(root[0].get("skipped")) == len(list(root.iter("skipped")))
