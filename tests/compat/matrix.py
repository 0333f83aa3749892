"""Install one wheel beside real Salt, Nornir, NAPALM and Python releases, and test it in each.

    python tests/compat/matrix.py [NAME ...]

Environments are kept in .venv-compat/ and reused until their requirements change.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / ".venv-compat"
STEP_LIMIT = 600
TOOLS = ("pytest", "pytest-timeout", "nornir-napalm", "nornir-netmiko")
SHOWN = ("salt", "nornir", "napalm", "netmiko", "asyncssh", "jinja2")
#: Before 3006, Salt does not declare all that it imports.
OLD_SALT = "setuptools<81 msgpack requests distro pycryptodomex psutil jmespath pyzmq"
SALT = "compat/check_salt.py"
MASTER = "compat/check_master.py"
#: Tables of inputs, answered by Salt and by sproxy. Older releases lack some of the filters.
ANSWERS = "compat/check_answers.py"
LIBRARIES = "compat/check_libraries.py"
NORNIR = "hosts"


@dataclass(frozen=True)
class Environment:
    name: str
    python: str
    pins: str
    checks: tuple[str, ...]


def lower_bounds():
    """Pin each dependency at the oldest release that pyproject.toml admits."""
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    listed = re.search(r"^dependencies = \[(.*?)^\]", project, re.M | re.S)[1]
    return " ".join(f"{name}=={low}" for name, low in re.findall(r'"([\w-]+)>=([\d.]+)', listed))


# fmt: off
ENVIRONMENTS = (
    Environment("oldest", "3.10", f"salt==3002.9 {OLD_SALT} {lower_bounds()}",
                (SALT, LIBRARIES, NORNIR)),
    Environment("salt-3003", "3.10", f"salt==3003.1 {OLD_SALT} jinja2<3.1 nornir==3.5.0",
                (SALT, NORNIR)),
    Environment("salt-3004", "3.10", f"salt==3004.2 {OLD_SALT} napalm==5.0.0", (SALT, LIBRARIES)),
    Environment("salt-3005", "3.10", f"salt==3005.5 {OLD_SALT} importlib_metadata<5", (SALT,)),
    Environment("salt-3006", "3.11", "salt==3006.30 setuptools<81", (SALT,)),
    Environment("salt-3007", "3.11", "salt==3007.17 setuptools<81 gitpython pynetbox",
                (SALT, MASTER, ANSWERS)),
    Environment("salt-3008", "3.11", "salt==3008.6 setuptools<81", (SALT,)),
    Environment("newest", "3.15", "nornir>=3.6 napalm>=5.2", (LIBRARIES, NORNIR)),
)
# fmt: on


class Failure(Exception):
    pass


def call(*command, **options):
    command = [str(word) for word in command]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=STEP_LIMIT,
            **options,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from None
    if done.returncode:
        raise Failure(f"$ {' '.join(command)}\n{done.stdout}")
    return done.stdout


def uv(*words):
    return call(sys.executable, "-m", "uv", "--no-config", *words, cwd=HOME)


def interpreter(version):
    """Find a Python on PATH or in pyenv, or else have micromamba install it."""
    own = HOME / f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [
        shutil.which(f"python{version}"),
        *sorted(pyenv.glob(f"versions/{version}.*/bin/python")),
        own / "bin/python",
    ]
    for candidate in filter(None, candidates):
        try:
            if call(candidate, "--version").startswith(f"Python {version}."):
                return candidate
        except Failure:  # a pyenv shim for a version that is not selected
            continue
    if not shutil.which("micromamba"):
        raise Failure(f"Python {version} is needed: put it on PATH, or install micromamba")
    channel = ("--override-channels", "--channel", "conda-forge")
    call("micromamba", "create", "--yes", "--prefix", own, *channel, f"python={version}")
    return own / "bin/python"


def build_wheel():
    # By way of a source archive, so that nothing stale in build/ gets in.
    uv("build", "--clear", "--python", sys.executable, "--out-dir", HOME / "dist", ROOT)
    (wheel,) = (HOME / "dist").glob("*.whl")
    return wheel


def build(environment, wheel):
    folder = HOME / environment.name
    stamp, wanted = folder / "built", [*environment.pins.split(), *TOOLS]
    recipe = f"{environment.python} {wanted} {lower_bounds()}"
    if not (stamp.exists() and stamp.read_text() == recipe and (folder / "bin/python").exists()):
        shutil.rmtree(folder, ignore_errors=True)
        uv("venv", "--python", interpreter(environment.python), folder)
    # Some Salt releases pin a certifi that not every index has. No check here uses TLS.
    (folder / "overrides.txt").write_text("certifi\n")
    uv(
        *("pip", "install", "--python", folder, "--overrides", folder / "overrides.txt"),
        *("--reinstall-package", "sproxy-net", wheel, *wanted),
    )
    stamp.write_text(recipe)
    listed = json.loads(uv("pip", "list", "--quiet", "--python", folder, "--format", "json"))
    versions = {package["name"].lower(): package["version"] for package in listed}
    python = call(folder / "bin/python", "--version").split()[1]
    return [python, *(versions.get(name, "-") for name in SHOWN)]


def check(environment):
    """Run the checks on the installed wheel, not on the source tree. A skip is a failure."""
    folder = HOME / environment.name
    report = folder / "report.xml"
    output = call(
        *(folder / "bin/python", "-I", "-m", "pytest", "-q", "-o", "pythonpath=", "--tb=short"),
        *("-p", "no:cacheprovider", f"--junit-xml={report}"),
        *(ROOT / "tests" / path for path in environment.checks),
        cwd=folder,
    )
    suite = ElementTree.parse(report).find("testsuite")
    if int(suite.get("skipped")):
        raise Failure(output)
    return int(suite.get("tests"))


def conclude(environment, building):
    """Give an environment's row of the table."""
    versions, verdict = ["?"] * (len(SHOWN) + 1), "FAILED to build"
    try:
        versions, verdict = building.result(), "FAILED"
        began = time.monotonic()
        verdict = f"ok: {check(environment)} checks in {time.monotonic() - began:.0f} s"
    except Failure as failure:
        print(failure, file=sys.stderr)
    print(f"{environment.name}: {verdict}", file=sys.stderr, flush=True)
    return [environment.name, *versions, verdict]


def main():
    known = {environment.name: environment for environment in ENVIRONMENTS}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"only these: {', '.join(known)}")
    names = parser.parse_args().names
    if unknown := set(names) - known.keys():
        parser.error(f"there is no environment {unknown.pop()!r}; choose from {', '.join(known)}")
    chosen = [known[name] for name in dict.fromkeys(names or known)]
    HOME.mkdir(exist_ok=True)
    try:
        wheel = build_wheel()
    except Failure as failure:
        print(f"{failure}\n0 passed, {len(chosen)} failed")
        return 1
    # Environments are built one at a time, while those that are ready are tested.
    with ThreadPoolExecutor(1) as builder, ThreadPoolExecutor(2) as checker:
        building = [builder.submit(build, environment, wheel) for environment in chosen]
        rows = list(checker.map(conclude, chosen, building))
    table = [["environment", "python", *SHOWN, "result"], *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    passed = sum(row[-1].startswith("ok") for row in rows)
    print(f"{passed} passed, {len(rows) - passed} failed")
    return int(passed < len(rows))


if __name__ == "__main__":
    sys.exit(main())
