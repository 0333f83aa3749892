import json
import random
from pathlib import Path

import pytest

from sproxy.config.arguments import Word, parse_words
from sproxy.core.errors import UsageError

CASES = json.loads((Path(__file__).parents[1] / "data/salt/args.json").read_text("utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: repr(case["argv"]))
def test_values_are_read_as_recorded(case):
    args, kwargs = parse_words(case["argv"])
    # repr tells 0 from False, and 10 from 10.0.
    assert repr([word.value for word in args]) == repr(case["args"])
    assert repr({key: word.value for key, word in kwargs.items()}) == repr(case["kwargs"])


@pytest.mark.parametrize(
    "text",
    ["[a] #b]", "[a], [b]", "[a]: [b]", "{a}: {b}", "'a' 'b'", "'a\nb'", '"\\q"', " 5", "5\n",
     "[*a]", "[!!python/name:os.system ]", "[" * 5000 + "]" * 5000, "[\x00]", "[\udcff]",
     "9" * 5000],
    ids=lambda text: repr(text[:20]),
)  # fmt: skip
def test_what_only_resembles_data_stays_text(text):
    assert parse_words([text]) == ([Word(text, text)], {})


def test_json_may_span_lines():
    assert parse_words(['x={\n  "a": [1,\n 2]\n}\n'])[1]["x"].value == {"a": [1, 2]}


def test_credentials_in_a_map_are_text_unless_they_are_bare_switches():
    (word,), _ = parse_words(["[{password: 1234, secret: 'no', token: off}]"])
    assert word.value == [{"password": "1234", "secret": "no", "token": False}]


def test_no_parse_keeps_the_named_keys_as_text():
    _, kwargs = parse_words(["a=1", "b=1"], no_parse=["a"])
    assert kwargs == {"a": Word("1", "1"), "b": Word("1", 1)}


def test_a_repeated_key_is_refused():
    with pytest.raises(UsageError, match="test= is given twice"):
        parse_words(["test=True", "test=False"])


def test_any_word_keeps_its_text_and_numbers_print_back():
    rng = random.Random(1)
    for _ in range(3000):
        text = "".join(rng.choices("[]{}'\"\\:,#&*!|>-+ \n019.ea_é", k=rng.randrange(7)))
        (word,), _ = parse_words([text])
        assert word.text == text
        assert parse_words([f"key={text}"]) == ([], {"key": word})
        if type(word.value) in (int, float):
            assert str(word.value) == text
