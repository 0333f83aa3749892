"""The test of whether a reply is a device's whole config."""

import json
import random
import re

import pytest
import yaml

from sproxy.configtree.whole import CutOff, Empty, NotWhole, Withheld, require_whole
from tests.conftest import SHARED, platform

RECORDED = SHARED / "conformance"
TRANSCRIPTS = {
    "aoscx": "aruba_aoscx",
    "aosw": "aruba_os",
    "asa": "cisco_asa",
    "eos": "arista_eos",
    "fortigate": "fortinet",
    "ios": "cisco_ios",
    "junos": "juniper_junos",
    "mlnxos": "mellanox_mlnxos",
    "nxos": "cisco_nxos",
    "routeros": "mikrotik_routeros",
    "vyos": "vyos",
}
HEADER = "Building configuration...\n\nCurrent configuration : 192 bytes\n!\n"
MARKERS = "boot-start-marker\nboot-end-marker\n!\n"
FRR = "frr version 8.4\nfrr defaults traditional\nhostname r1\n!\n"


def transcript_config(path):
    """The reply to the command that shows the config, with its pages joined."""
    commands = yaml.safe_load(path.read_text())["commands"]
    groups = commands if isinstance(commands, list) else [commands]
    text = ""
    for command, reply in (pair for group in groups for pair in group.items()):
        if re.search(r"running-config|show configuration|/export|^show \| grep", command):
            text = reply
        elif text and command == " ":
            text = text.rstrip("\n").rpartition("\n")[0] + "\n" + reply
    text = re.sub(r"\\r|\\e\[[\d?]*\w|\\e=", "", text).replace("\\x20", " ").replace('\\"', '"')
    rows = text.splitlines()
    if path.name.startswith(("junos", "routeros")):  # recorded with no echo and no prompt
        return text
    return "\n".join(rows[1:-1])


@pytest.fixture(scope="module")
def recorded():
    """The name, platform, source and text of each config that a real device gave."""
    if not RECORDED.exists():
        pytest.skip("the recorded configs are not beside this repository")
    found = []
    for path in RECORDED.glob("configs/*/*.txt"):
        found.append((path.name, path.parent.name, "running", path.read_text()))
    for path in RECORDED.glob("napalm/*/test_get_config*/normal/expected_result.json"):
        for source, text in json.loads(path.read_text()).items():
            if text and source != "candidate":
                found.append((str(path), path.parts[-4], source, text))
    for path in RECORDED.glob("transcripts/*.yaml"):
        kind = TRANSCRIPTS.get(path.name.split("_")[0])  # Comware's is a snippet, and says so
        if kind and "output stripped" not in (text := transcript_config(path)):
            found.append((path.name, kind, "running", text))
    assert len(found) > 75
    platforms = {kind: platform(kind) for _, kind, _, _ in found}
    return [(name, platforms[kind], source, text) for name, kind, source, text in found]


def refusal(text, known, source="running"):
    try:
        require_whole(text, known, source)
    except NotWhole as error:
        return error
    return None


def test_no_real_config_is_refused(recorded):
    errors = {name: refusal(text, known, source) for name, known, source, text in recorded}
    assert {name: error for name, error in errors.items() if error} == {}


def test_a_real_config_that_is_cut_is_refused_where_its_end_is_marked(recorded):
    chance, tried = random.Random(1), 0
    for name, known, source, text in recorded:
        assert refusal(text[: len(text) // 2] + "\n --More-- ", known, source), name
        if last := known.config.last_line:
            for _ in range(10):
                tried += 1
                start = text[: chance.randrange(text.rindex(last))]
                assert refusal(start, known, source), (name, start[-60:])
        elif text.rstrip().endswith("\n}"):
            tried += 1
            assert isinstance(refusal(text[: len(text) // 2], known, source), CutOff), name
    assert tried > 300


def test_a_real_ios_config_is_refused_as_a_lower_level_sees_it(recorded):
    seen = re.compile(r"Building|Current conf|!|boot-\w+-marker|interface | description|end$")
    texts = [(known, text) for _, known, _, text in recorded if known.name == "cisco_ios"]
    assert len(texts) > 10
    for known, text in texts:
        part = "\n".join(filter(seen.match, text.splitlines()))
        assert isinstance(refusal(part, known), Withheld), part


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("cisco_ios", HEADER + MARKERS + "end\n", Withheld),
        ("cisco_ios", HEADER + "end\n", Withheld),
        ("cisco_ios", MARKERS + "hostname r1\nend\n", Withheld),
        ("cisco_ios", "", Empty),
        ("cisco_ios", "startup-config is not present", Empty),
        ("cisco_ios", FRR, CutOff),
        ("cisco_nxos", "Config is locked\ntry later", Empty),
        ("cisco_nxos", "!Command: show running-config\n!\n!\n!\n", Empty),
        ("cisco_nxos", "vlan 1\nvlan 2\nlines 1-23", CutOff),
        ("juniper_junos", "version 22.4;\nsystem { /* ACCESS-DENIED */ };\nsnmp;\n", Withheld),
        ("juniper_junos", 'system {\n    message "a } b";\n    /* } */\n', CutOff),
    ],
)
def test_a_partial_config_is_refused(name, text, kind):
    assert type(refusal(text, platform(name))) is kind


@pytest.mark.parametrize(
    ("name", "source", "text"),
    [
        ("cisco_ios", "running", f"Building configuration...\nCurrent configuration:\n{FRR}end\n"),
        ("cisco_ios", "startup", FRR),
        ("cisco_asa", "startup", "ASA Version 9.12\n!\nhostname fw\nCryptochecksum:0123\n"),
        ("cisco_xr", "running", "<data>\n<host-names>\n</host-names>\n</data>"),
        ("juniper_junos", "running", 'system {\n    message "a { b";\n    /* { */\n}\n'),
    ],
)
def test_a_whole_config_is_believed(name, source, text):
    assert refusal(text, platform(name), source) is None
