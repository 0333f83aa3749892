import io
import random
import re
from pathlib import Path

import pytest

from sproxy.cli import about
from sproxy.cli.actions import Command
from sproxy.cli.grammar import OPTIONS, parse
from sproxy.cli.options import Request
from sproxy.cli.salt_options import ABBREVIABLE
from sproxy.config.keys import KEYS
from sproxy.core.errors import UsageError

# Every option of salt-sproxy 2023.8.0. A trailing = marks one that takes a value.
WORKS = """
--version -V --versions-report -h --help --saltfile= -c= --config-dir= -t= --timeout= --args-stdin
--hard-crash --no-parse= -r= --roster= --roster-file= -s --static --dont-cache-grains
--no-cached-grains -i --ignore-host-keys --no-host-keys --identities-only --priv= --priv-passwd=
--preload-targeting --invasive-targeting --no-pillar -b= --batch= --batch-size= --preview-target
--saltenv= --pillar-root= --file-root= -m= --module-dirs= --installation-path --config-dump
--no-connect --failhard --summary -v --verbose --show-jid --hide-timeout --batch-wait= -p --progress
-d --doc --documentation -H --hosts -E --pcre -L --list -G --grain -P --grain-pcre -N --nodegroup
-C --compound -I --pillar -J --pillar-pcre -S --ipcidr --delimiter= --out= --output= --out-indent=
--output-indent= --out-file= --output-file= --out-file-append --output-file-append --no-color
--no-colour --force-color --force-colour -q --quiet -l= --log-level= --log-file= --log-file-level=
--events --async --return=
--states-dir= --state-output= --state_output= --state-verbose= --state_verbose=
"""
NEEDLESS = """
--dont-cache-pillar --no-cached-pillar --no-grains --sync-all --sync-grains --sync-modules
--sync-roster --sync-proxy --sync-executors --use-proxy --use-existing-proxy --use-existing-minion
--test-ping --target-cache
"""
REFUSED = """
--display-file-roots --save-file-roots
-R --range -a= --auth= --eauth= --external-auth= -T --make-token --username=
--password= --profiling-path=
--enable-profiling
"""


@pytest.mark.parametrize("spelling", WORKS.split())
def test_salt_sproxy_option_has_an_effect(spelling, tmp_path):
    (tmp_path / "Saltfile").write_text("salt-sproxy: {}")
    flag, takes_value, _ = spelling.partition("=")
    value = "debug" if "level" in flag or flag == "-l" else "2"
    value = str(tmp_path / "Saltfile") if flag == "--saltfile" else value
    base = ["r1", "test.ping", "--out-file", "a", "--log-file", "b"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdin", io.StringIO())
        request = parse([*base, flag, *([value] if takes_value else [])])
    assert request.words == ["r1", "test.ping"]
    assert request != parse(base)


@pytest.mark.parametrize("flag", NEEDLESS.split())
def test_needless_option_changes_nothing(flag):
    assert parse([flag, "r1"]) == parse(["r1"])


@pytest.mark.parametrize("spelling", REFUSED.split())
def test_refused_option_says_why(spelling):
    flag = spelling.rstrip("=")
    with pytest.raises(UsageError, match=rf"^{flag} is not supported: .{{15}}"):
        parse([flag, "x"])


def test_every_option_leads_somewhere_and_is_documented():
    manual = (Path(__file__).parents[2] / "docs/reference/cli.md").read_text("utf-8")
    for flag, option in OPTIONS.items():
        assert re.search(rf"`{flag}[` ]", manual), flag
        name, _, key = option.dest.partition(".")
        assert not name or hasattr(Request(), name)
        assert name != "settings" or key in KEYS
        if name == "action":
            assert hasattr(Command, option.const) or option.const in dict(about.TEXTS)


def test_options_may_stand_anywhere():
    rng = random.Random(4)
    words = ["r*", "net.cli", "show x", "-5", "- item", "-", "a=--b"]
    options = [["--test"], ["-t", "5"], ["--out=json"], ["-b10%"], ["-svG"], ["--out-indent", "-1"]]
    for _ in range(200):
        parts = [[word] for word in words]
        for option in options:
            parts.insert(rng.randrange(len(parts) + 1), option)
        assert parse([word for part in parts for word in part]) == Request(
            words=words,
            settings={"test": True, "timeout": "5", "output": "json", "batch_size": "10%"},
            static=True,
            verbose=True,
            tgt_type="grain",
            indent=-1,
        )


def test_words_after_two_dashes_are_arguments():
    assert parse(["r1", "--", "--test", "--"]) == Request(words=["r1", "--test", "--"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--tset", "no option --tset; did you mean '--test'"),
        ("--tes", "did you mean '--test'"),
        ("--TEST", "did you mean '--test'"),
        ("--preview-targte", "did you mean '--preview-target'"),
        ("--dry-run", "did you mean '--test'"),
        ("-test", "did you mean '--test'"),
        ("---test", "did you mean '--test'"),
        ("\u2014test", "did you mean '--test'"),
        ("-config-dump", "did you mean '--config-dump'"),
        ("-z", "no option -z"),
        ("--out-file --test", "--out-file needs a value"),
        ("-t", "-t needs a value"),
        ("--config-dir=", "needs a value"),
        ("--test=false", "--test takes no value"),
        ("-E -G", "-E and -G cannot be used together"),
        ("--strict-host-keys --no-host-keys", "cannot be used together"),
        ("-l loud", "-l takes one of quiet"),
        ("--out-indent 99999", "a whole number up to"),
        ("--out-file-append", "needs --out-file"),
    ],
)
def test_a_slip_is_refused(line, message):
    with pytest.raises(UsageError, match=message):
        parse(["r1", "test.ping", *line.split()])


def test_a_mistyped_option_does_not_echo_its_value():
    with pytest.raises(UsageError) as caught:
        parse(["--priv-password=hunter2"])
    assert "hunter2" not in str(caught.value)


def test_args_stdin(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("show version\r\n\n--test\n"))
    request = parse(["r1", "net.cli", "--args-stdin"])
    assert (request.words[2:], request.settings) == (["show version"], {"test": True})


def test_flags_beat_the_saltfile(tmp_path):
    path = tmp_path / "Saltfile"
    path.write_text("salt-sproxy:\n  config_dir: net\n  timeout: 5\n  static: true\n  summary: no")
    request = parse(["--saltfile", str(path), "-t", "9"])
    assert (request.config_dir, request.settings) == ("net", {"timeout": "9"})
    assert (request.static, request.summary) == (True, False)
    path.write_text("salt-sproxy: {timout: 5}")
    with pytest.raises(UsageError, match="Saltfile: there is no option --timout; did you mean"):
        parse(["--saltfile", str(path)])


def test_help_leads_with_examples_and_fits_a_terminal():
    text = about.help_text()
    assert text.index("Examples:") < text.index("Usage:")
    assert max(map(len, text.splitlines())) <= 80


def test_the_start_of_one_of_salt_sproxys_options_is_enough():
    assert parse(["*", "--preview"]).action == "preview"
    assert parse(["*", "test.ping", "--time=5"]).settings == parse(["-t", "5"]).settings
    assert set(ABBREVIABLE) <= OPTIONS.keys()
    for word in ("--pre", "--te", "--tes", "--test-", "--show-sec", "--ros"):
        with pytest.raises(UsageError, match="there is no option"):
            parse(["*", "test.ping", word])
