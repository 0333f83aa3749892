import random

import pytest
import yaml

from sproxy.config.yamlio import load_entries, load_yaml, read_text, scalar
from sproxy.core.data import deep_merge, lookup
from sproxy.core.errors import ConfigError


@pytest.mark.parametrize(
    "text",
    [
        "65000:10",
        "10.10",
        "007",
        "0011.2233",
        "1e3",
        "0x1F",
        "1_0",
        "+1",
        "-0",
        "nan",
        "2024-01-02",
    ],
)
def test_text_stays_text(text):
    assert scalar(text) == text
    assert load_yaml(f"a: {text}\n{text}: b", "f") == {"a": text, text: "b"}


def test_numbers_booleans_and_tags():
    data = load_yaml("[10, -3, 1.5, 1.0, yes, Off, ~, '10', !!str 5, !!int '007']", "f")
    assert repr(data) == repr([10, -3, 1.5, 1.0, True, False, None, "10", "5", 7])


@pytest.mark.parametrize("text", ["yes", "123456", "null", "~", "1.5", "False"])
def test_credentials_and_names_are_as_typed(text):
    document = f"x: &p {text}\n{text}: {{password: {text}, secret: *p, passwd: }}"
    assert load_entries(document, "f")[1] == (
        text,
        2,
        {"password": text, "secret": text, "passwd": None},
    )


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    (tmp_path / "f").write_bytes("a: é\nb: |\n  x\n".replace("\n", newline).encode(encoding))
    assert load_yaml(read_text(tmp_path / "f"), "f") == {"a": "é", "b": "x\n"}


def test_other_encodings_are_refused_with_the_line(tmp_path):
    (tmp_path / "f").write_bytes("a: 1\nb: é\n".encode("latin-1"))
    with pytest.raises(ConfigError, match=r"f:2: .*save it as UTF-8"):
        read_text(tmp_path / "f")


def test_merges_agree_with_pyyaml():
    text = (
        "a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}\nd: {<<: *b, x: 4}\n---\n"
    )
    assert load_yaml(text, "f") == next(yaml.safe_load_all(text))


BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(300))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("a: 1\nb: 2\na: 3", "f:3: 'a' is already on line 1", id="duplicate"),
        pytest.param("a:\n  b: 1\n  b: 2", "f:3: 'b' is already on line 2", id="inner duplicate"),
        pytest.param("a:\n\tb: 1", "f:2: .*tabs", id="tab"),
        pytest.param("a:\xa01\nb: 2", "f:2: .*non-breaking", id="nbsp"),
        pytest.param("a: 1\n---\nb: 2", "f:3: a second document", id="documents"),
        pytest.param("a: 1\nb: \x07", "f:2: .*control character", id="control"),
        pytest.param("a: &a [*a]", "f:1: .*no anchor", id="cycle"),
        pytest.param("a: {<<: 3}", "'<<' takes a map", id="merge"),
        pytest.param("a: {{ b }}", "a key cannot be a map", id="unrendered"),
        pytest.param("a: !!python/object/apply:os.getpid []", "not supported", id="python"),
        pytest.param("[" * 200_000, "f:1: .*nest", id="flow nesting"),
        pytest.param("- " * 200_000, "more than 100 levels", id="block nesting"),
        pytest.param(BOMB, "aliases expand", id="bomb"),
        pytest.param(CHAIN, "aliases expand", id="alias nesting"),
    ],
)
def test_faults(text, message):
    with pytest.raises(ConfigError, match=message):
        load_yaml(text, "f")


@pytest.mark.parametrize("start", ["*", "!", "&", "@", "%", '"', "'", "[", "a: ", "`", "|"])
def test_errors_never_quote_a_secret(start):
    with pytest.raises(ConfigError, match=r"f:\d") as caught:
        load_yaml(f"r1:\n  password: {start}hunter2\n", "f")
    assert "hunter" not in str(caught.value)


def _random_value(rng, depth=0):
    if depth > 3 or rng.random() < 0.4:
        return rng.choice(
            [rng.randint(-99, 99), 2.5, True, None, "", "007", "a: b", "no", "é\n", "<<"]
        )
    items = [_random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items * 2 if rng.random() < 0.5 else {f"k{i}": item for i, item in enumerate(items)}


def test_whatever_pyyaml_writes_reads_back_and_damage_is_a_config_error():
    rng, refused = random.Random(1), 0
    for _ in range(300):
        value = _random_value(rng)
        text = yaml.safe_dump(value, default_flow_style=rng.choice([True, False, None]))
        assert load_yaml(text, "f") == value
        at = rng.randrange(len(text))
        try:
            load_yaml(text[:at] + rng.choice('[]{}:&*!?-\t"\0') + text[at:], "f")
        except ConfigError:
            refused += 1
    assert refused > 50


def test_deep_merge_copies_and_lookup_walks():
    lower = {"a": {"b": [1], "c": [{"d": 1}]}, 10: "ten"}
    merged = deep_merge(lower, None, {"a": {"b": [2]}})
    assert [lookup(merged, path, "-") for path in ("a:b:0", "a:c:d", "10", "a:b:1")] == [
        2,
        1,
        "ten",
        "-",
    ]
    merged["a"]["c"][0]["d"] = 2
    assert lower["a"] == {"b": [1], "c": [{"d": 1}]}
