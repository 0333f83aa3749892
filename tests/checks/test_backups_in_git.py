"""net.backup git=true, judged by the real git."""

import subprocess

import pytest

from sproxy import UsageError
from sproxy.lab.platforms import THREE_VENDORS


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", folder, *identity, *words], text=True)


@pytest.fixture
def backup(network, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    lab, client = network(devices=THREE_VENDORS)

    def run(folder, target="*", comment="", **kwargs):
        return client.run(
            target, "net.backup", [str(folder)], {"git": True, **kwargs}, comment=comment
        )

    return lab, run, client


def test_one_commit_for_each_run_that_changed_something(backup, tmp_path):
    lab, run, _ = backup
    folder = tmp_path / "backups"
    assert run(folder, test=True).ok and not folder.exists()
    assert run(folder).ok and len(git(folder, "ls-files").split()) == 5
    assert (folder / ".git").stat().st_mode & 0o077 == 0
    assert not any("commit" in result.value for result in run(folder).values())
    lab["router1"].configure("ntp server 192.0.2.9")
    lab["router2"].configure("set system ntp server 192.0.2.9")
    lab["router3"].configure("ntp server 192.0.2.9")
    lab["switch1"].inject(refuse=True)
    job = run(folder, comment="nightly")
    assert list(job.failed) == ["switch1"] and git(folder, "rev-list", "--count", "HEAD") == "2\n"
    assert git(folder, "log", "-1", "--format=%B").strip() == (
        "Back up router1, router2, router3\n\nnightly\n\nrouter1: last changed by lab\n"
        f"router2: last changed by lab\nrouter3\n\nJob: {job.jid}"
    )
    assert git(folder, "rev-parse", "HEAD").startswith(job["router1"].value["commit"])


def test_other_work_is_left_as_it_is_and_a_failed_commit_is_made_up_for(backup, tmp_path):
    _, run, _ = backup
    repo = tmp_path / "repo"
    (repo / "backups").mkdir(parents=True)
    git(repo, "init", "-q")
    git(repo, "config", "sproxy.secrets", "true")
    for name in ("staged", "backups/staged.cfg", "backups/loose.cfg"):
        (repo / name).write_text("theirs")
    git(repo, "add", "staged", "backups/staged.cfg")
    hook = repo / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\necho not today >&2; exit 1\n")
    hook.chmod(0o700)
    error = run(repo / "backups", "router1")["router1"].error
    assert error == "the backup was written, but not committed: git says: not today"
    theirs = "backups/staged.cfg\nstaged\n"
    assert git(repo, "diff", "--cached", "--name-only") == theirs
    hook.unlink()
    assert run(repo / "backups", "router1").ok
    assert git(repo, "show", "--name-only", "--format=") == "backups/router1.cfg\n"
    assert git(repo, "diff", "--cached", "--name-only") == theirs
    (repo / ".gitignore").write_text("private/\n")
    assert run(repo / "private", "router1").ok and (repo / "private/.git").is_dir()


@pytest.mark.parametrize("place", [".", "backups", "new/deeper", "../link"])
def test_secrets_stay_out_of_a_repository_that_was_not_made_for_them(backup, tmp_path, place):
    lab, run, _ = backup
    repo = tmp_path / "shared"
    (repo / "backups").mkdir(parents=True)
    (tmp_path / "link").symlink_to(repo / "backups")
    git(repo, "init", "-q")
    lab["router1"].configure("snmp-server community hush-hush RO")
    with pytest.raises(UsageError, match=r"git config sproxy\.secrets true"):
        run(repo / place, "router1")
    assert lab.record.logins == 0 and not list(repo.rglob("*.cfg"))
    assert run(repo / place, "router1", sanitized=True).ok
    history = git(repo, "log", "--patch")
    assert "snmp-server community <removed>" in history and "hush-hush" not in history


def test_a_repository_that_began_sanitized_takes_no_secrets_later(backup, tmp_path):
    _, run, _ = backup
    assert run(tmp_path / "public", "router1", sanitized=True).ok
    with pytest.raises(UsageError, match="secrets"):
        run(tmp_path / "public", "router1")


def test_a_devices_text_stays_out_of_the_message(backup, tmp_path):
    lab, run, _ = backup
    header = "! Last configuration change at 10:00:00 UTC Mon Jan 1 2024 by $(id)\u202e\n"
    lab["router1"].replies = {"show running-config": header + lab["router1"].running_config}
    assert run(tmp_path / "b", "router1").ok
    assert "id" not in git(tmp_path / "b", "log", "--format=%B")


def test_a_call_inside_another_job_is_refused(backup, tmp_path):
    result = backup[2].run("router1", lambda ctx: ctx.call("net.backup", str(tmp_path), git=True))
    assert "a job of its own" in result["router1"].error


def test_forked_workers_make_one_commit(network, shell, tmp_path):
    lab, _ = network(6)
    folder = lab.write_config(tmp_path / "net")
    done = shell("sproxy", "-c", folder, "--processes", "2", "*", "net.backup", "b", "git=true")
    assert done.returncode == 0, done.stdout + done.stderr
    assert git(tmp_path / "b", "rev-list", "--count", "HEAD") == "1\n"
    assert len(git(tmp_path / "b", "ls-files").split()) == 6
