"""FortiOS's VDOMs, and backups of secrets that it encrypts anew at every showing."""

import secrets
from dataclasses import replace

import pytest

from tests.platforms.devices import fortios

(FORTIOS,) = fortios.CASES
ADMIN = 'config system admin\n edit "admin"\n  set password ENC SH2first\n'
VDOMS = """\
config global
 config system global
  set hostname "FW-1"
config vdom
 edit root
  config firewall address
   edit "old"
    set fqdn "a.example.com"
 edit branch
  config firewall address
   edit "old"
    set fqdn "b.example.com"
"""
DELETION = 'config firewall address\ndelete "old"\nend'


class Vdoms(fortios.FortiOs):
    """A VDOM's name has no quotes."""

    def configure(self, line):
        if self.path == ["config vdom"] and line.startswith("edit "):
            return self.path.append(line)
        return super().configure(line)

    def apply(self, verb):
        if verb in ("next", "end"):
            self.path.pop()
        self.box.commit(self.candidate)
        self.path = self.path or None


class Uncounted(fortios.FortiOs):
    def revision(self):
        return 0


class Restless(fortios.FortiOs):
    def revision(self):
        return secrets.randbelow(10**9)


def test_a_change_stays_in_its_vdom_and_one_in_no_vdom_is_refused(scripted):
    r, box = scripted(replace(FORTIOS, script=Vdoms), VDOMS)
    first = box.lines
    assert "is in no VDOM" in r.load(DELETION).error and box.lines == first
    r.done(f"config vdom\nedit branch\n{DELETION}\nend")
    assert box.lines == first[:-2]
    assert r.run("net.rollback").ok and box.lines == first


def backups(r, folder):
    """Back up twice. Gives the first result, and the comment of the second, which is no change."""
    result = r.run("net.backup", str(folder), git=True).value
    written = (folder / "router1.cfg").read_bytes()
    again = r.run("net.backup", str(folder), git=True).value
    assert not again["changed"] and "commit" not in again
    assert (folder / "router1.cfg").read_bytes() == written
    return result, again["comment"]


def test_a_secret_that_was_changed_by_hand_is_backed_up(scripted, tmp_path):
    r, box = scripted(FORTIOS)
    assert backups(r, tmp_path / "b")[1] == "Unchanged."
    box.commit(box.config)
    box.config["config vpn ipsec phase1-interface"]['edit "branch"'] = {"set psksecret new": {}}
    assert "commit" in backups(r, tmp_path / "b")[0]


@pytest.mark.parametrize("script", [Uncounted, Restless])
def test_with_no_count_of_changes_a_hash_or_our_own_change_tells(scripted, tmp_path, script):
    r, box = scripted(replace(FORTIOS, script=script), fortios.CONFIG + ADMIN)
    assert "force=true" in backups(r, tmp_path / "b")[1]
    box.config["config system admin"]['edit "admin"'] = {"set password ENC SH2second": {}}
    assert backups(r, tmp_path / "b")[0]["changed"]
    box.save()
    r.done("config vpn ipsec phase1-interface\nedit branch\nset psksecret new\nnext\nend")
    assert backups(r, tmp_path / "b")[0]["changed"]
