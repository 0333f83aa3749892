"""The example pipelines' own commands, with a lab as production."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs
from xml.etree import ElementTree

import pytest
import yaml

from sproxy.lab import Lab
from sproxy.lab.platforms import THREE_VENDORS
from tests.conftest import program

EXAMPLE = Path(__file__).parents[2] / "examples" / "ci"


def jobs_of(name):
    pipeline = yaml.safe_load((EXAMPLE / name).read_text())
    if "jobs" in pipeline:
        jobs = pipeline["jobs"].items()
        return {key: [step["run"] for step in job["steps"] if "run" in step] for key, job in jobs}
    jobs = {key: job["script"] for key, job in pipeline.items() if "script" in job}
    jobs["drift"] += jobs.pop("checks")
    return jobs


@pytest.fixture
def comments(tmp_path, monkeypatch, shell):
    """What either forge was asked to post: GitLab's API on loopback, and GitHub's `gh`."""
    posted = tmp_path / "posted"

    class Notes(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            asked = (self.path, self.headers["PRIVATE-TOKEN"])
            good = asked == ("/projects/4/merge_requests/7/notes", "token")
            posted.write_text(form["body"][0])
            self.send_response(201 if good else 404)
            self.end_headers()

        def do_GET(self):
            plan = "jobs/artifacts/refs%2Fmerge-requests%2F7%2Fhead/raw/diff.json?job=diff"
            body = {
                "/projects/4/repository/commits/abc/merge_requests": lambda: b'[{"id":9,"iid":7}]',
                f"/projects/4/{plan}": (tmp_path / "diff.json").read_bytes,
            }[self.path]()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

    gh = tmp_path / "bin" / "gh"
    gh.parent.mkdir()
    gh.write_text(
        '#!/bin/sh\ncase "$*" in\n'
        '"pr comment 7 --repo a/b --body-file diff.md") cp diff.md posted;;\n'
        '"api repos/a/b/commits/abc/pulls "*) echo def;;\n'
        '"run list "*" --commit def "*) echo 55;;\n'
        '"run download 55 "*" --dir reviewed") mkdir reviewed; cp diff.* reviewed;;\n'
        "*) exit 1;;\nesac\n"
    )
    gh.chmod(0o755)
    with HTTPServer(("127.0.0.1", 0), Notes) as server:
        for name, value in {
            "PATH": f"{gh.parent}{os.pathsep}{os.environ['PATH']}",
            "NUMBER": "7",
            "GITHUB_SHA": "abc",
            "CI_COMMIT_SHA": "abc",
            "GITHUB_REPOSITORY": "a/b",
            "CI_API_V4_URL": f"http://127.0.0.1:{server.server_port}",
            "CI_PROJECT_ID": "4",
            "CI_MERGE_REQUEST_IID": "7",
            "COMMENT_TOKEN": "token",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield posted
        server.shutdown()


@pytest.mark.parametrize("name", ["github-actions.yml", "gitlab-ci.yml"])
def test_pipeline(name, tmp_path, shell, comments, monkeypatch):
    program("curl")
    jobs = jobs_of(name)
    assert list(jobs) == ["lab", "diff", "comment", "reviewed", "apply", "drift"]
    folder = shutil.copytree(EXAMPLE / "network", tmp_path / "network")

    def run(job, *codes):
        done = [shell("sh", "-ec", command) for command in jobs[job]]
        assert [each.returncode for each in done] == list(codes or [0] * len(done)), done

    def failures(report):
        cases = ElementTree.parse(tmp_path / report).findall(".//testcase")
        assert len(cases) >= 3
        return sum(case.find("failure") is not None for case in cases)

    with Lab(devices=THREE_VENDORS) as lab:
        roster = yaml.safe_load((folder / "roster").read_text())
        for device, entry in roster.items():
            assert entry["driver"] == lab[device].driver
            entry.update(host=lab.host, port=lab[device].port, username=lab.username)
        (folder / "roster").write_text(json.dumps(roster))
        run("lab")
        assert failures("lab.xml") == 0 and lab.record.connections == 0

        monkeypatch.setenv("NETWORK_PASSWORD", lab.password)
        recorded = shell("sproxy", "-c", "network", "*", "test.ping", "--ignore-host-keys")
        assert recorded.returncode == 0, recorded
        monkeypatch.setenv("SPROXY_CACHEDIR", str(tmp_path / "new"))  # as in a fresh container
        run("diff")
        run("comment")
        assert "192.0.2.251" in comments.read_text()
        run("drift", 3, 0)
        assert (failures("drift.xml"), failures("checks.xml"), lab.record.commits) == (3, 0, 0)
        run("reviewed")
        run("apply")
        assert lab.record.commits >= 3
        run("drift")
