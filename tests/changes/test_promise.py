"""Random changes and rollbacks, with a fault at any point. The device itself is the judge.

Each device ends as it was or fully changed, or sproxy says what is left and one command finishes
the job. After no command is a line missing that the change did not touch.

PROMISE_EXAMPLES=50 runs that many new examples on each platform, and adds the faults that take
seconds. With `-s` it prints what they came to.
"""

import collections
import contextlib
import json
import os
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from sproxy import Client
from sproxy.core.errors import UsageError
from sproxy.lab import Lab
from tests.changes.forking import forks
from tests.changes.judging import Held, Tap, moved, told

EXAMPLES = int(os.environ.get("PROMISE_EXAMPLES", "0"))
WEB = " permit tcp any host 192.0.2.{n} eq 800{m}"
BOTH = (
    *("{acl} EDGE\n {n}5 deny tcp any host 192.0.2.{n} eq 900{m}", "{acl} EDGE\n no {m}0"),
    *("{acl} EDGE\n" + WEB, "{acl} EDGE\n no permit tcp any host 192.0.2.{m} eq 8000"),
    f"no {{acl}} EDGE\n{{acl}} EDGE\n{WEB}\n permit tcp any host 192.0.2.2 eq 8000\n"
    " permit tcp any host 192.0.2.1 eq 8000\n deny ip any any",
    f"{{acl}} NEW{{n}}\n{WEB}\ninterface {{port}}4\n ip access-group NEW{{n}} in",
    *("ip name-server 192.0.2.{n}", "no ip name-server 192.0.2.{n}"),
    *("snmp-server community hush{n} {ro}", "no snmp-server community hush{n}"),
    *("username u{n} secret {hashed}{m}", "no username u{n}"),
    *("vlan 3{n}\n name v{m}", "no vlan 3{n}", "vlan 30,3{n}-35", "no vlan 32-33"),
    *("vlan 3{n},34\n state suspend", "hostname r{n}", "snmp-server location room {n}"),
    *("ntp server 192.0.2.{n}", "ntp server 192.0.2.{n} prefer", "no ntp server 192.0.2.{n}"),
    *("interface Loopback{n}\n description d{m}", "no interface Loopback{n}"),
    *("interface {port}4\n shutdown", "interface {port}4\n no shutdown"),
    *("interface {range}{n}-4\n description d{m}\n mtu 900{m}", "interface {range}3-4\n shutdown"),
    "interface {range}3-4\n switchport trunk allowed vlan 1{m}\n"
    " switchport trunk allowed vlan add 30",
    *("ip prefix-list P{n} seq {m} permit 192.0.2.{n}/32", "no ip prefix-list P{n}"),
    "route-map M{n} permit {m}\n description x{n}",
    "router bgp 65001\n neighbor 192.0.2.{n} remote-as {m}\n neighbor 192.0.2.{n} description x{m}",
    "router bgp 65001\n no neighbor 192.0.2.{n}",
)
POLICY = "policy-options policy-statement EDGE term"
PIECES = {
    "ios": (*BOTH, "banner motd ^\nline {n}\n^", "access-list {n} permit 192.0.2.{m}"),
    "eos": (*BOTH, "ip route 203.0.113.{n}/32 192.0.2.{m}"),
    "junos": (
        *(f"set {POLICY} t{{n}} then local-preference {{m}}", f"delete {POLICY} t{{m}}"),
        *("set system name-server 192.0.2.{n}", "delete system name-server 192.0.2.{n}"),
        *("set snmp community hush{n} authorization read-only", "delete snmp community hush{n}"),
        "set protocols bgp group PEERS authentication-key hush{m}",
        *("set system ntp server 192.0.2.{n}", "delete system ntp server 192.0.2.{n}"),
        *("set system host-name r{n}", "set vlans v{n} vlan-id {n}{m}", "delete vlans v{n}"),
        *("set interfaces ge-0/0/4 description d{m}", "set snmp location room{n}"),
        "set routing-options static route 203.0.113.{n}/32 next-hop 192.0.2.{m}",
        "set protocols bgp group PEERS neighbor 192.0.2.{n} peer-as {m}",
    ),
}
NAMES = {
    "ios": {"port": "Gi0/", "range": "range Gi0/", "acl": "ip access-list extended", "ro": "RO"}
    | {"hashed": "5 $1$salt$hush"},
    "eos": {"port": "Ethernet", "range": "Ethernet", "acl": "ip access-list", "ro": "ro"}
    | {"hashed": "sha512 $6$salt$hush"},
    "junos": {},
}
#: With no VLAN in its config, a device may be hiding them.
FIRST = "\n".join(
    [
        "vlan 9\nip name-server 192.0.2.3\nip name-server 192.0.2.2\n{acl} EDGE",
        *(f" permit tcp any host 192.0.2.{n} eq 8000" for n in (1, 2, 3)),
        " deny ip any any\ninterface {port}4\n ip access-group EDGE in",
    ]
)
FIRST_ON_JUNOS = "\n".join(
    [
        "set vlans v vlan-id 9\nset system name-server 192.0.2.3\nset system name-server 192.0.2.2",
        *(f"set {POLICY} t{n} then accept" for n in (1, 2, 3)),
    ]
)
COLLEAGUE = (
    "vlan 70{n}",
    "interface Loopback7{n}\n description theirs",
    "logging host 192.0.2.7{n}",
    "router bgp 65001\n neighbor 192.0.2.7{n} remote-as 7",
    "{acl} EDGE\n permit udp any host 192.0.2.7{n} eq 700{m}",
)
COLLEAGUE_ON_JUNOS = (
    "set vlans theirs{n} vlan-id 70{n}",
    "set system ntp peer 192.0.2.7{n}",
    f"set {POLICY} theirs{{n}} then reject",
)
#: The device's options, and those of its roster entry. The last two have no timer or replace.
PLATFORMS = {
    **{driver: ({"driver": driver}, {}) for driver in PIECES},
    "bare": ({"driver": "ios", "no_scp": True, "no_archive": True}, {}),
    "eos-ssh": (
        {"driver": "eos"},
        {"proxytype": "netmiko", "device_type": "arista_eos", "optional_args": {}},
    ),
}
KINDS = ("merge", "commits", "verify", "failing check", "states", "replace", "timer")
FAULTS = ("SIGKILL after", "none", "reject", "drop after", "SIGINT", "SIGKILL", "drop", "none")
FAULTS += ("SIGHUP", "SIGTERM", "none")
if EXAMPLES:
    FAULTS = (*FAULTS * 3, "hang", "hang after", "slow")
MODULE = """
def commits(ctx, texts):
    for text in texts:
        ctx.call("net.load_config", text=text)
"""


@dataclass
class Ended:
    """What a run told its user. A process that was killed has the outcome `killed`."""

    jid: str
    ok: bool
    outcome: str
    report: dict
    text: str


@dataclass
class Job:
    jid: str
    before: Held
    after: Held
    #: What any of its commits touched, and what anything has touched since.
    touched: set
    since: set


class Bench(RuleBasedStateMachine):
    """A device, its twin for trying texts out, and the means to run jobs with a fault."""

    def __init__(self, platform, tap, processes, tally):
        super().__init__()
        options, proxy = PLATFORMS[platform]
        self.platform, self.driver = platform, options["driver"]
        self.tap, self.processes, self.tally = tap, processes, tally
        self.stack = contextlib.ExitStack()
        self.folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        lab = self.stack.enter_context(Lab(devices={"r1": options, "twin": options}))
        self.device, self.twin = lab["r1"], lab["twin"]
        config = {"cachedir": str(self.folder / "cache"), "file_roots": [str(self.folder)]}
        config |= {"state_aggregate": True, "job_history": False, "show_secrets": True}
        (self.folder / "sproxy.yaml").write_text(json.dumps(config))
        (self.folder / "roster").write_text(json.dumps({"r1": lab.roster()["r1"] | proxy}))
        (self.folder / "_modules").mkdir()
        (self.folder / "_modules/trial.py").write_text(MODULE)
        self.client = self.stack.enter_context(Client(self.folder))

    def teardown(self):
        self.stack.close()

    @property
    def now(self):
        return Held.of(self.device.running_config)

    @property
    def saved(self):
        return Held.of(self.device.startup_config)

    @property
    def files(self):
        return set(getattr(self.device.system, "flash", ()))

    def tried(self, pieces):
        """The pieces that the device would take, and its config after each."""
        twin, taken, configs = self.twin, [], []
        twin.lab.call(lambda: twin.system.adopt(self.device.system.running.copy()))
        for piece in pieces:
            with contextlib.suppress(UsageError):
                twin.configure(piece)
                taken.append(piece)
                configs.append(twin.running_config)
        return taken, configs

    def run(self, function, kwargs, touched=frozenset(), fault=("none", 0), test=False):
        (kind, at), device = fault, self.device
        left_earlier = {*device.pending}
        device.record.clear()
        self.tap.arm(self.now.lines - touched, kind, at)
        if kind == "reject" and touched:
            words = sorted(" ".join(line[-1].split()[-2:]) for line in touched)
            device.inject(reject_config=re.escape(words[at % len(words)]))
        if kind.startswith("SIG"):
            ended = self._in_a_process(function, kwargs, test)
        else:
            limit = {"timeout": 2} if kind.startswith(("hang", "slow")) else {}
            job = self.client.run("r1", function, kwargs=kwargs, test=test, **limit)
            result = job["r1"]
            ended = Ended(job.jid, result.ok, result.effect, _report(result.value), result.error)
        limit = time.monotonic() + 30
        while device.record.open_sessions:
            assert time.monotonic() < limit, "a session is left open"
            time.sleep(0.005)
        lost, count = self.tap.lost, self.tap.count
        self.tap.arm()
        device.inject(slow=0, reject_config=None)
        self.tally["jobs"] += 1
        self.tally["commands"] += count
        self.tally[f"{kind}: {'ok' if ended.ok else ended.outcome}"] += kind != "none"
        self.story = f"{function} {kwargs} {fault}\n{ended}\n{device.record.commands}"
        assert not lost, f"lines that the change does not touch were removed\n{self.story}"
        assert ended.outcome != "reverted" or device.record.reverts, self.story
        if ended.outcome not in ("killed", "unknown"):
            assert {*device.pending} <= {"timer", *left_earlier}, self.story
        return ended

    def _in_a_process(self, function, kwargs, test):
        words = ["-c", self.folder, "--show-jid", "--out=json", "r1", function, *["--test"] * test]
        for key, value in kwargs.items():
            words.append(f"{key}={value if isinstance(value, str) else json.dumps(value)}")
        stdout, stderr = self.folder / "stdout", self.folder / "stderr"
        self.tap.group = self.processes.start(words, stdout, stderr)
        code = self.processes.wait()
        jid = re.search(r"jid: (\d+)", stderr.read_text())
        assert jid and "Traceback" not in stderr.read_text(), stderr.read_text()
        if code == -9:
            return Ended(jid[1], False, "killed", {}, "")
        report = _report(json.loads(stdout.read_text())["r1"])
        ok, text = report.get("result", True), str(report.get("comment"))
        outcome = report.get("outcome") or ("unknown" if "is unknown" in text else "unchanged")
        return Ended(jid[1], ok, outcome, report, text)


def _removed_by_the_text(before, pieces, configs):
    """The lines that a text itself removes, although it may add them again later."""
    found = set().union(*(before.touched(Held.of(each)) for each in configs))
    if any("allowed vlan add" in piece for piece in pieces):
        found |= {line for line in before.lines if "allowed vlan" in line[-1]}
    return found


def _report(value):
    """A change's envelope, or the like of one for a state run."""
    value = value if isinstance(value, dict) else {}
    if not any("_|-" in key for key in value):
        return value
    diffs = [state["changes"].get("diff", "") for state in value.values()]
    worst = min(value.values(), key=lambda state: state["result"] is not False)
    return {**worst, "diff": "\n".join(filter(None, diffs))}


#: Each is a template's place in the list, and its two numbers.
picks = st.tuples(
    st.sampled_from(range(160)), st.sampled_from((2, 3, 4)), st.sampled_from((1, 2, 3))
)
#: The second part says how far through the job's exchanges the fault comes, in fortieths.
faults = st.tuples(st.sampled_from(FAULTS), st.sampled_from(range(39, -1, -1)))
colleagues = st.none() | picks


class Promise(Bench):
    def __init__(self, *args):
        super().__init__(*args)
        self.jobs, self.story = [], ""

    def count_step(self):
        self.tally["examples"] += not self.story
        self.tally["steps"] += 1

    def texts(self, chosen, templates=None):
        templates, names = templates or PIECES[self.driver], NAMES[self.driver]
        return [templates[at % len(templates)].format(n=n, m=m, **names) for at, n, m in chosen]

    @initialize(
        chosen=st.lists(picks, min_size=3, max_size=8),
        noise=st.sampled_from(("logs", "escapes", "pager", "fake_prompts")),
    )
    def a_device_with_a_past(self, chosen, noise):
        first = FIRST_ON_JUNOS if self.driver == "junos" else FIRST.format(**NAMES[self.driver])
        if self.driver == "ios":
            self.device.inject(**{noise: True})
        self.device.configure(first)
        for piece in self.tried(self.texts(chosen))[0]:
            self.device.configure(piece)
        self.device.configure("", save=True)

    @invariant()
    def all_is_saved_and_nothing_is_pending(self):
        assert self.saved == self.now and not self.device.pending, self.story

    def note(self, touched):
        for job in self.jobs:
            job.since |= touched

    def colleague_edits(self, pick):
        """Give the lines that somebody else has added and saved."""
        if pick is None or "timer" in self.device.pending:  # a timer takes everybody's work back
            return frozenset()
        before = self.now
        [text] = self.texts([pick], COLLEAGUE_ON_JUNOS if self.driver == "junos" else COLLEAGUE)
        if Held.of(self.tried([text])[1][0]).lines == before.lines:
            return frozenset()
        self.device.configure(text, save=True)
        return self.now.lines - before.lines

    def placed(self, fault, lines):
        """A fault, at an exchange that a job of so many lines is likely to reach."""
        kind, share = fault
        is_typed = self.driver == "ios" or self.platform == "eos-ssh"
        return kind, 2 + share * (12 + lines if is_typed else 12) // 40

    def request(self, kind, pieces, wanted):
        if kind == "commits":
            return "trial.commits", {"texts": pieces}
        if kind == "states":
            states = [{"netconfig.managed": [{"template_source": each}]} for each in pieces]
            numbered = {f"s{n}": state for n, state in enumerate(states)}
            (self.folder / "trial.sls").write_text(json.dumps(numbered))
            return "state.apply", {"mods": "trial"}
        options = {
            "replace": {"text": wanted, "replace": True},
            "timer": {"revert_in": 5},
            "verify": {"verify": "test.ping"},
            "failing check": {"verify": "net.commit"},
        }
        return "net.load_config", {"text": "\n".join(pieces), **options.get(kind, {})}

    # One rule, as Hypothesis switches rules off at random, and a rollback needs a change first.
    @rule(
        back=st.sampled_from((None, 0, None, 1, 2)),
        chosen=st.lists(picks, min_size=2, max_size=5),
        kind=st.sampled_from(KINDS),
        fault=faults,
        colleague=colleagues,
        ending=st.sampled_from(("confirm_commit", "cancel_commit", "rollback", "expiry")),
        second=faults,
        dry=st.none() | faults,
    )
    def change_or_rollback(self, back, fault, colleague, **details):
        if back is not None and self.jobs:
            self.rollback(back, fault, colleague)
        else:
            self.change(fault=fault, colleague=colleague, **details)

    def change(self, chosen, kind, fault, colleague, ending, second, dry):
        if self.platform not in PIECES and kind in ("replace", "timer"):
            kind = "merge"
        pieces, configs = self.tried(self.texts(chosen))
        text, before, files = self.device.running_config, self.now, self.files
        if not pieces or Held.of(configs[-1]) == before:
            return
        self.count_step()
        stages = [before, *map(Held.of, configs if kind == "commits" else configs[-1:])]
        touched = set().union(*map(Held.touched, stages, stages[1:]))
        function, kwargs = self.request(kind, pieces, configs[-1])
        if dry and kind not in ("commits", "states"):
            assert told(self.preview(function, kwargs, dry)) == moved(text, configs[-1]), self.story
        size = len("\n".join(pieces).splitlines()) + 10 * (len(stages) - 2)
        on_the_way = touched | _removed_by_the_text(before, pieces, configs)
        ended = self.run(function, kwargs, on_the_way, self.placed(fault, size))
        job = Job(ended.jid, before, stages[-1], touched, set())
        if fault[0] == "none":
            assert ended.ok == (kind != "failing check"), self.story
        if ended.ok:
            assert self.now == job.after, self.story
            if kind != "commits":
                assert told(ended.report["diff"]) == moved(text, configs[-1]), self.story
            if kind != "timer" or self.settle(job, ending, second):
                self.note(touched)
                self.jobs.append(job)
            if dry and kind == "merge" and self.tried(pieces)[1][-1:] == configs[-1:]:
                again = self.preview(function, kwargs, ("none", 0))
                assert told(again) == told(""), self.story
        elif ended.outcome in ("killed", "unknown", "left") or kind == "commits":
            if ended.outcome == "left" and kind != "commits":
                now = self.device.running_config
                assert told(ended.report["diff"]) == moved(text, now), self.story
            self.finish(job, ended, stages, colleague, second)
        else:
            assert self.now == before and self.files == files, self.story

    def settle(self, job, ending, fault):
        """End a change that is under its timer. Tell whether it stays."""
        assert self.device.pending == ["timer"], self.story
        assert self.saved == job.before or self.driver == "junos", self.story
        if ending == "expiry":
            self.device.lab.call(self.device.system.revert)
            return False
        ended = self.run(f"net.{ending}", {}, job.touched, self.placed(fault, -4))
        assert ended.ok or fault[0] != "none", self.story
        if not ended.ok:
            self.take_back(job.jid, job.touched)
        stays = ended.ok and ending == "confirm_commit"
        assert self.now == (job.after if stays else job.before), self.story
        return stays

    def finish(self, job, ended, stages, colleague, fault):
        """After a job that did not end cleanly, one command brings the device back."""
        story = self.story
        if self.now not in stages:
            assert ended.outcome == "killed" or f"jobs rollback {job.jid}" in ended.text, story
            [text] = self.texts(
                [(0, 9, 9)], COLLEAGUE_ON_JUNOS if self.driver == "junos" else COLLEAGUE
            )
            blocked = self.run("net.load_config", {"text": text})
            assert f"jobs rollback {job.jid}" in str(blocked.text), f"{story}\n{self.story}"
        theirs = self.colleague_edits(colleague) if self.now != job.before else frozenset()
        # A change that is half made may hold lines of neither the old config nor the new.
        touched = job.touched | (self.now.lines - job.before.lines - theirs)
        self.take_back(job.jid, touched, fault)
        assert self.now.lines == job.before.lines | theirs, f"{story}\n{self.story}"
        assert not self.now.reordered(job.before), f"{story}\n{self.story}"

    def take_back(self, jid, touched, fault=("none", 0)):
        """Roll a job back, again if a fault stops that. Give the refusal, if there is one."""
        start = self.now
        if any(line[0].startswith("ip name-server") for line in touched):  # they are put in order
            touched = touched | {line for line in start.lines if "name-server" in line[0]}
        ended = self.run("net.rollback", {"jid": jid}, touched, self.placed(fault, len(touched)))
        if not ended.ok and fault[0] != "none":
            assert ended.outcome != "unchanged" or self.now == start, self.story
            ended = self.run("net.rollback", {"jid": jid}, touched | self.now.lines - start.lines)
        if "session" in self.device.pending:  # it was killed before it had changed anything
            self.run("net.load_config", {"text": "vlan 9"}, test=True)
        return "" if ended.ok else ended.text

    def rollback(self, back, fault, colleague):
        self.count_step()
        self.colleague_edits(colleague)
        job, start = self.jobs[-1 - back % len(self.jobs)], self.now
        if refusal := self.take_back(job.jid, job.touched, fault):
            self.tally["rollbacks refused"] += 1
            assert job.since and "later work" in refusal and self.now == start, self.story
            return
        self.jobs.remove(job)
        self.note(job.touched)
        now = self.now
        if not job.since & job.touched:
            added, removed = job.after.lines - job.before.lines, job.before.lines - job.after.lines
            assert now.lines == start.lines - added | removed, self.story
        assert not now.without(job.touched).reordered(start), self.story
        if not job.since:
            assert not now.reordered(job.before), self.story

    def preview(self, function, kwargs, fault):
        """Give the diff of a dry run, which changes nothing however it ends."""
        ended = self.run(function, kwargs, fault=self.placed(fault, -8), test=True)
        assert not self.device.record.writes, self.story
        if not ended.ok:
            ended = self.run(function, kwargs, test=True)
        assert not self.device.pending, self.story
        # The device may have an entry under another spelling, so its removal is always shown.
        return re.sub(r"(?m)^\+ +no permit .*", "", ended.report["diff"])


@pytest.fixture(scope="module")
def processes():
    with forks() as started:
        yield started


@pytest.mark.timeout(180 + 30 * EXAMPLES)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_device_ends_as_it_was_or_fully_changed(platform, processes, monkeypatch):
    tap, tally = Tap(monkeypatch), collections.Counter()
    run_state_machine_as_test(
        lambda: Promise(platform, tap, processes, tally),
        settings=settings(
            max_examples=EXAMPLES or (3 if platform in PIECES else 2),
            stateful_step_count=8,
            derandomize=not EXAMPLES,
            database=None,
            deadline=None,
            phases=[Phase.generate],  # each attempt to shrink would take seconds
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(platform, dict(sorted((+tally).items())))
