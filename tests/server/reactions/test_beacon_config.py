import random
import subprocess
import sys

import pytest
import yaml

from sproxy.cli.diagnosis import attempt
from sproxy.core.errors import ConfigError
from sproxy.server.beacons.reading import check, read_beacons


@pytest.mark.parametrize(
    "files", ["{a: , b: {}}", "[{a: }, {b: [recurse: no]}]", "[a, b]", "[a, b: ]"]
)
@pytest.mark.parametrize(
    "shape",
    ["{inotify: [files: F, interval: 5]}", "{inotify: {files: F, interval: 5}}",
     "[{w: [beacon_module: inotify, files: F, interval: '5']}]"],
)  # fmt: skip
def test_every_shape(folder, tmp_path, shape, files):
    (beacon,) = read_beacons(folder("beacons: " + shape.replace("F", files)))
    assert [w.path for w in beacon.watches] == [str(tmp_path / "a"), str(tmp_path / "b")]
    assert beacon.interval == 5


@pytest.mark.parametrize(
    ("text", "line", "why"),
    [
        (" inotify", 1, "must be a map or a list of maps"),
        ("\n  inotfy: {}", 2, "did you mean 'inotify'"),
        ("\n  inotify:", 2, "names no file; write `files:"),
        ("\n  inotify:\n  - files:\n    - a\n    - 5", 5, "must be a map or a list of maps"),
        ("\n  inotify:\n  - files:\n      a:\n        mask: [modfy]", 5, "did you mean 'modify'"),
        ("\n  inotify:\n  - files: [a]\n  - interval: 0", 4, "must be from"),
        ("\n  inotify:\n  - files: [a]\n  - files: [b]", 4, "given twice"),
        ("\n  inotify:\n    files: ['*.j2']", 3, "not a pattern"),
        ("\n  inotify:\n    files: ['salt://a']", 3, "a path on this machine"),
        ("\n  inotify:\n    /etc/a: {mask: [modify]}", 3, "paths go beneath `files`"),
        ("\n  inotify:\n  - files:\n    - a:\n      mask: [modify]", 5, "beneath its path"),
        ("\n  napalm:\n  - tgt: r1\n  - net.interfacez: {a: 1}", 4, "net.interfaces"),
        ("\n  napalm:\n  - ntp.stats:\n      stratum: '> x'", 4, "compare with a number"),
        ("\n  napalm:\n  - ntp.stats:\n      stratum:", 4, "has no value to match"),
        ("\n  napalm:\n  - tgt: r1", 2, "has no condition"),
        ("\n  drift:\n    tgt_type: pcre\n    tgt: '('", 4, "bad target"),
        ("\n  drift:\n    state: nope", 3, "no nope.sls"),
        ("\n  drift:\n    state: /", 3, "in the file roots"),
        ("\n  mine:\n  - a: 2", 2, "a must be 1"),
    ],
)
def test_errors_give_file_line_and_form(folder, text, line, why):
    mine = "def validate(c): return c == [{'a': 1}], 'a must be 1'\ndef beacon(c): return []"
    (problem,) = attempt(check, folder(f"beacons:{text}", {"_beacons/mine.py": mine}))
    assert f"sproxy.yaml:{line}: beacons" in problem and why in problem


def test_any_shape_is_read_or_refused(folder):
    rng = random.Random(3)
    words = "files mask exclude recurse regex interval tgt state net.arp _args _kwargs * ( modify"

    def value(depth):
        kind = rng.randrange(4 if depth else 2)
        if kind < 2:
            return rng.choice([words.split(), [None, True, 0, 1.5, ""]][kind])
        parts = {rng.choice(words.split()): value(depth - 1) for _ in range(rng.randint(0, 2))}
        return parts if kind == 2 else [rng.choice([{k: v}, v]) for k, v in parts.items()]

    outcomes = set()
    for _ in range(300):
        name, key = rng.choice([("inotify", "files"), ("napalm", "net.arp"), ("drift", "tgt")])
        config = {"beacons": {name: rng.choice([value(4), {key: value(4)}])}}
        try:
            outcomes.add(len(read_beacons(folder(yaml.safe_dump(config)))))
        except ConfigError as exc:
            assert "sproxy.yaml:" in str(exc)
            outcomes.add(0)
    assert outcomes == {0, 1}


@pytest.mark.parametrize(
    ("pattern", "value", "places"),
    [
        ("{'*': {up: false}}", {"a": {"up": False}, "b": {"up": True}, "c": {"up": 0}}, [("a",)]),
        ("{a: {up: false}}", {"a": {"up": False}}, [()]),
        ("{ip: x, n: '> 5'}", [{"ip": "x", "n": 1}, {"ip": "y", "n": 9}], []),
        ("{ip: x, n: '> 5'}", [{"ip": "X", "n": "6"}], [()]),
        ("{'*': {'*': {s: 'Idle|Active'}}}", {"g": {65001: [{"s": "Idle"}]}}, [("g", "65001")]),
        ("{ip: 192.0.2.1}", {"ip": "192.0.2.10"}, []),
    ],
)
def test_conditions(folder, pattern, value, places):
    (beacon,) = read_beacons(folder(f"beacons: {{napalm: {{net.arp: {pattern}}}}}"))
    assert [path for path, *_ in beacon.conditions[0].pattern(value, value)] == places


@pytest.mark.parametrize("command", ["check", "serve"])
def test_a_bad_config_exits_2_without_the_extra(folder, tmp_path, command):
    folder("beacons:\n  inotify:\n  - files: 5")
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['watchdog', 'fastapi', 'uvicorn']));"
        "from sproxy.cli.ctl import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "-c", tmp_path, command], capture_output=True, text=True
    )
    assert done.returncode == 2 and "sproxy.yaml:3: beacons: inotify" in done.stdout + done.stderr
