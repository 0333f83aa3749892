"""Runs the commands and the Python in the README and the docs, against the lab."""

import contextlib
import json
import os
import pkgutil
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sproxy.lab import Lab
from tests.conftest import program
from tests.output.terminal import terminal
from tests.peers.servers import free_port

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
#: Commands that need more than this test has, and what runs them instead.
ELSEWHERE = {
    "make ": ".ci/run",
    "pip install": ".ci/install",
    "salt-run": "make compat",
    "docker ": ".ci/image",
    "sproxyctl worker": "tests/runners/celery",
    "sproxy --runner celery": "tests/runners/celery",
    "sproxyctl jobs rollback last --runner celery": "tests/runners/celery",
}
#: These show what a person sees, so they run on a terminal of 80 columns.
ON_A_TERMINAL = (
    "bringing-in-devices",
    "review-and-apply",
    "README",
    "first-run",
    "first-change",
    "questions",
    "finding-things",
    "checks-and-backups",
    "maintenance",
    "states",
)
DEVICES = {
    "router1": {"role": "router"},
    "router2": {"role": "router"},
    "edge1": {"role": "router", "grains": {"role": "edge", "site": "par"}},
    "core-1": {"role": "switch", "grains": {"role": "core"}},
}
FILES = {
    "ntp.j2": "ntp server {{ server }}\n",
    "edge.cfg": "ntp server 192.0.2.77\n",
    "top.sls": "base: {'*': [ntp]}\n",
    "ntp.sls": "ntp: {netntp.managed: [{servers: [192.0.2.250]}]}\n",
    "_utils/tasks.py": "def backup(task, folder):\n    return folder\n",
}
# A command that serves is started in the background, and given time to be ready.
PRELUDE = """
set -e
trap 'command sproxyctl serve --stop || true' EXIT
curl() { command curl --fail --silent --show-error --noproxy '*' "$@"; }
sproxyctl() {
    case "$*" in
    lab*)
        command sproxyctl "$@" &
        until [ -f mylab/sproxy.yaml ]; do sleep 0.1; done ;;
    serve | "serve --listen"*)
        command sproxyctl "$@" &
        until command sproxyctl serve --status; do kill -0 $!; sleep 0.1; done ;;
    "events site"*) command sproxyctl "$@" & ;;
    *) command sproxyctl "$@" ;;
    esac
}
"""


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    found = []
    for block in blocks(page, "sh", "console"):
        lines = block.replace("\\\n", "").splitlines()
        if any(line.startswith("$ ") for line in lines):
            lines = [line[2:] for line in lines if line.startswith("$ ")]
        found += [line for line in lines if line and not line.startswith(tuple(ELSEWHERE))]
    return found


def as_typed(command):
    command = command.replace("/etc/salt", "network").removesuffix(" &")
    if "--ask-pass" in command:
        command = f"echo {Lab.password} | {command}"
    if command.startswith("sproxyctl init network"):  # then the reader lists their own devices
        command = f"mv network devices; {command}; cp devices/roster network"
    if code := re.search(r" +# .*exits (\d+).*", command):
        command = f"{command[: code.start()]} && false || [ $? = {code[1]} ]"
    return command


def page_id(page):
    return str(page.relative_to(ROOT))


def steady(line):
    """The line without the ports, commit IDs and durations that differ from run to run."""
    return re.sub(r"(?<=127.0.[01].\d:)\d+|\b[0-9a-f]{12}\b|[\d.]+ s$", "*", line.rstrip())


def assert_shown_lines_were_printed(page, printed):
    remaining = map(steady, printed.splitlines())  # an iterator, so the order counts too
    for line in "".join(blocks(page, "console")).splitlines():
        if line != "..." and not line.startswith("$ "):
            assert steady(line) in remaining, f"{line!r} is not in:\n{printed}"


@pytest.fixture
def reader(tmp_path):
    """Run a script in a folder that has the examples, and a config folder for lab devices."""
    with Lab(devices=DEVICES) as lab:
        folder = lab.write_config(tmp_path / "network")
        with open(folder / "sproxy.yaml", "a") as config:
            config.write(f"nodegroups: {json.dumps({'edges': 'G@role:edge'})}\n")
        modules = [
            b for b in blocks(ROOT / "docs/reference/extending.md", "python") if "def uplinks" in b
        ]
        for name, text in (FILES | {"_modules/site.py": modules[0]}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

        def run(*command, on_terminal=False, **variables):
            with open(tmp_path / "output", "w") as file, contextlib.ExitStack() as stack:
                output = stack.enter_context(terminal(file)) if on_terminal else file
                process = subprocess.Popen(
                    command,
                    cwd=tmp_path,
                    env=os.environ | {"PATH": path, "TERM": "dumb"} | variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                try:
                    process.wait(150)
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
            printed = (tmp_path / "output").read_text()
            assert process.returncode == 0, printed[-3000:]
            return printed

        yield run


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=page_id)
def test_commands(page, reader, tmp_path):
    if page.name == "api.md":
        program("curl")
        with open(tmp_path / "network/sproxy.yaml", "a") as config:
            config.write(blocks(page, "yaml")[0])
    script = PRELUDE + "set -x\n" + "\n".join(map(as_typed, commands(page)))
    script = script.replace("8080", str(free_port())).replace("localhost:", "127.0.0.1:")
    script = script.replace("22022", str(free_port()))
    lab_only = all("--lab" in command for command in commands(page))
    if page.parent.name == "guide" or page.name == "README.md":  # it sets up all that it needs
        printed = reader("bash", "-c", script, on_terminal=page.stem in ON_A_TERMINAL)
        assert_shown_lines_were_printed(page, printed)
    else:
        reader("bash", "-c", script, **({} if lab_only else {"SPROXY_CONFIG_DIR": "network"}))


@pytest.mark.parametrize("name", ["README.md", "docs/reference/python.md", "docs/reference/lab.md"])
def test_python(name, reader):
    for block in blocks(ROOT / name, "python"):
        reader(sys.executable, "-c", block)


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    linked = {index.parent / target for target in re.findall(r"\]\(([^)#]+)", index.read_text())}
    assert set(ROOT.glob("docs/**/*.md")) - linked == {index}


def test_every_import_path_shown_imports():
    text = "".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")
    paths = set(re.findall(r"[`=](sproxy(?:\.\w+)+)", text))
    for module, names in re.findall(r"from (sproxy[\w.]*) import ([\w, ]+)", text):
        paths |= {f"{module}.{name.split()[0]}" for name in names.split(",")}
    project = (ROOT / "pyproject.toml").read_text()
    extending = (ROOT / "docs/reference/extending.md").read_text()
    groups = re.findall(r'entry-points\."(.*)"', project)
    groups += re.findall(r"^\| `_\w+` \| `(sproxy\.\w+)`", extending, re.M)
    paths -= {"sproxy.yaml", *groups}
    assert {"sproxy.Client", "sproxy.lab.Lab"} <= paths
    for path in sorted(paths):
        pkgutil.resolve_name(path)
