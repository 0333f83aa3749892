"""What people mistype: each is refused with the thing to type instead, and changes no device."""

import pytest

from sproxy import Client
from sproxy.cli import ctl
from sproxy.core.errors import UsageError
from sproxy.lab import Lab


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("net.arp", "sproxy '*' net.arp"),
        ("net.arp r1", "sproxy '*' net.arp"),
        ("r1 r2 net.arp", "-L router1,router2"),
        ("r1 show clock", "sproxy r1 net.cli"),
        ("jobs list", "sproxyctl jobs"),
        ("r1,r2 test.ping", "add -L"),
        ("role:edge test.ping", "add -G"),
        ("192.0.2.0/24 test.ping", "add -S"),
        ("2001:db8::1 test.ping", "add -S"),
        ("G@role:edge test.ping", "add -C"),
        ("r(1|2) test.ping", "add -E"),
        ("r1 test.ping --json", "'--out json'"),
        ("r1 test.ping --events --warm", "drop one"),
        ("r1 test.ping -u me", "did you mean '--user'"),
        ("r1 net.arp --interface Gi0/0", "key=value"),
        ("r1 net.arp interface = Gi0/0", "interface=VALUE"),
        ("r1 ntp.set_servers 192.0.2.1 test =true", "test=VALUE"),
        ("r1 net.load_config text=ntp server 192.0.2.1", "in quotes"),
        ("r1 net.load_config text=x dry_run=true", "did you mean 'test'"),
        ("r1 net.arp timeout=5", "-t SECONDS"),
        ("r1 net.arp batch_size=5", "--batch-size N"),
        ("r1 net.arp force_reconnect=true", "Leave it out"),
        ("r1 net.arp username=me", "belong in the roster"),
        ("r1 net.cli x textfsm_path=salt://t", "NET_TEXTFSM"),
        ("r1 pillar.get x saltenv=dev", "--saltenv NAME"),
        ("r1 net.load_template t.j2 Test=True", "did you mean 'test'"),
        ("r1 net.load_template t.j2 dry-run=true", "did you mean 'test'"),
        ("r1 net.load_template t.j2 revert-in=5", "did you mean 'revert_in'"),
        ("r1 net.load_template t.j2 batch_size=1", "--batch-size N"),
    ],
)
def test_advice(call, folder, line, advice):
    done = call(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr


@pytest.mark.parametrize("line", ["zz* test.ping", "core1.ams test.pnig", "r1 test.ping nope=1"])
def test_no_advice_where_none_fits(call, folder, line):
    assert len(call(*line.split()).stderr.splitlines()) == 1


def test_sproxyctl_points_to_sproxy(capfd):
    assert ctl.run(["router*", "net.arp"]) == 2
    assert "use sproxy" in capfd.readouterr().err


def test_help_after_a_function_describes_it(call, folder):
    assert call("r1", "net.arp", "--help").stdout == call("-d", "net.arp").stdout
    assert "Exit codes" in call("r1", "--help").stdout


@pytest.fixture
def router(tmp_path):
    with Lab(1) as lab, Client(lab.write_config(tmp_path / "lab")) as client:
        yield lab, lambda function, *args, **kwargs: client.run("router1", function, args, kwargs)


def test_a_mistyped_dry_run_is_no_template_variable(router):
    lab, run = router
    source = "ntp server {{ dry_run }}"
    with pytest.raises(UsageError, match="did you mean 'test'"):
        run("net.load_template", template_source=source, dry_run=True)
    job = run("net.load_template", template_source=source, context={"dry_run": "a"}, test=True)
    assert job["router1"].value["diff"].strip() == "+ntp server a" and not lab.record.writes


def test_a_question_that_can_have_no_answer_fails(router):
    lab, run = router
    for function, args, kwargs, cause in [
        ("net.arp", ["192.0.2.11"], {}, "is an address"),
        ("net.arp", [], {"ipaddr": "192.0.2.0/24"}, "takes one address"),
        ("net.mac", ["10"], {}, "not a whole MAC address"),
        ("net.cli", [""], {}, "at least one command"),
        ("net.cli", ["reload", "in", "10"], {}, "in quotes"),
    ]:
        assert cause in run(function, *args, **kwargs)["router1"].error
    assert lab.record.logins == 0
    for destination in "banana", "192.0.2.1/24":
        assert "no host bits" in run("route.show", destination)["router1"].error
    assert "only IPv4" in run("route.show", "2001:db8::/32")["router1"].error
