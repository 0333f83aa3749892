"""Real devices' configs: each is no change to itself, and random edits go there and back."""

import random
import re

import pytest
import yaml

from sproxy.configtree import remediation, tree
from sproxy.configtree.diff import between
from sproxy.configtree.forecast import forecast
from sproxy.configtree.inverse import inverse
from sproxy.configtree.merge import excerpts, without_change
from sproxy.configtree.parser import split
from sproxy.configtree.predict import Prediction
from sproxy.configtree.syntaxes import own_syntax
from sproxy.configtree.text import checked
from tests.conftest import SHARED, platform
from tests.platforms.devices import aruba, comware, fortios, nokia, vrp
from tests.platforms.kit import Box

#: Each platform's folder of configs, and the start of its transcripts' names.
SOURCES = {
    "cisco_ios": "ios_",
    "cisco_nxos": "nxos_C",
    "cisco_xr": None,
    "arista_eos": "eos_",
    "cisco_asa": "asa_",
    "juniper_junos": "junos_",
    "vyos": "vyos_",
    "aruba_aoscx": "aoscx_",
    "hp_comware": "h3c_",
    "fortinet": "fortigate_",
    "mikrotik_routeros": "routeros_",
}
#: The lines that a device drops when a port changes its VRF or its layer.
_RESET = re.compile(r" address |switchport|^vlan (?:access|trunk) |^vrf attach |^port trunk ")
_READS = r"(show|more|display) \S*(running-config|configuration)|show \| grep|/export"


def configs(name, transcripts=None):
    root = SHARED / "conformance"
    if not root.exists():
        pytest.skip("the real configs are absent")
    found = [path.read_text() for path in sorted(root.glob(f"configs/{name}/*.txt"))]
    for path in sorted(root.glob(f"transcripts/{transcripts or SOURCES[name]}*.yaml")):
        replies = yaml.safe_load(path.read_text())["commands"]
        for each in replies if isinstance(replies, list) else [replies]:
            for command, reply in each.items():
                if re.match(_READS, command) and "output stripped" not in reply:
                    text = reply.encode().decode("unicode_escape").replace("\r", "")
                    is_bare = command.startswith("/")  # recorded with no echo and no prompt
                    found.append(text if is_bare else "\n".join(text.split("\n")[1:-1]))
    assert found
    return [text.replace("{master:0}", "") for text in found]  # a prompt that was saved too


def edited(config, rng, dialect):
    """A copy with some lines removed, and some added that are like their neighbours."""
    config = tree.copy(config)
    for _ in range(rng.randint(1, 3)):
        section = config
        key = rng.choice(list(section))
        while section[key] and rng.random() < 0.8:
            section = section[key]
            key = rng.choice(list(section))
        if key.startswith(tree.GROUP) or len(section) == 1:
            continue
        if rng.random() < 0.5:
            del section[key]
        elif not (section[key] or "\n" in key or key.startswith("no ")):
            # A value changes; that the line is still valid does not matter to the predictor.
            other = re.sub(r"(?<=[ .])\d+$", lambda n: str(int(n[0]) + 700), key)
            if other not in section:
                del section[key]
                section[other] = {}
    return config


@pytest.mark.parametrize("name", SOURCES)
def test_a_config_is_no_change_to_itself(name):
    dialect = platform(name)
    for text in configs(name):
        config = tree.parse(text, dialect)
        own = "\n".join(config) if dialect.is_flat else text
        lines = checked(own, dialect) if own_syntax(dialect) else list(split(own, dialect))
        result = forecast(config, [lines], dialect)
        assert (str(result.diff), result.commands) == ("", ((),))


@pytest.mark.parametrize("name", SOURCES)
def test_random_edits_are_reached_and_taken_back(name):
    # On these two, some edits have no safe way back, and a preview says so.
    least = 0.88 if name in ("mikrotik_routeros", "aruba_aoscx") else 0.99
    assert proven_share(platform(name), configs(name)) > least


@pytest.mark.parametrize(
    "case",
    [vrp.CASES[0], *comware.CASES, *aruba.CASES, *fortios.CASES, *nokia.CASES],
    ids=lambda case: case.script.__name__,
)
def test_random_edits_where_only_a_scripted_config_is_at_hand(case):
    dialect = platform(case.name)
    if case.script is nokia.Classic:
        (dialect,) = dialect.variants.values()
    shown = case.script(Box(case.script, case.config)).command(dialect.config.running)
    assert proven_share(dialect, [shown] * 4) > 0.9


def test_an_aruba_controllers_config_is_no_change_to_itself():
    dialect = platform("aruba_os")
    for text in configs("aruba_os", "aosw_"):
        assert not forecast(tree.parse(text, dialect), [checked(text, dialect)], dialect).diff


def proven_share(dialect, texts):
    """Check each way there and back, and tell how many of them were proven in full."""
    rng = random.Random(dialect.name)
    tried = proven = 0
    for text in texts:
        first = tree.parse(text, dialect)
        for _ in range(25):
            second = edited(first, rng, dialect)
            change = between(first, second, dialect)
            for start, goal in ((first, second), (second, first)):
                back = inverse(goal, start, dialect)
                tried, proven = tried + 1, proven + (not back.unproven)
                # No line that both configs have is missing at any moment.
                touched = {op.line for op in change.operations}
                for length in range(1, min(len(back.commands), 12) + 1):
                    played = Prediction(start, dialect, goal)
                    played.type(back.commands[:length])
                    lost = between(start, played.tree, dialect).operations
                    lost = {op.line for op in lost if not op.added} - touched
                    assert all(map(_RESET.search, lost)), change
                played = Prediction(start, dialect, goal)
                played.type(back.commands)
                assert between(goal, played.tree, dialect) == back.unproven
                if not back.unproven:
                    assert back.commands == remediation.commands(start, goal, dialect)
            merged = without_change(second, *excerpts(first, second, dialect), dialect)
            assert not merged.overlaps and not between(first, merged.tree, dialect), change
        assert first == tree.parse(text, dialect)
    return proven / tried
