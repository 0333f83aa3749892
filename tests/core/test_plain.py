"""What a function returns can be written whole in every format."""

import json

import pytest

from sproxy import Client
from sproxy.output import OUTPUTTERS
from tests.output.samples import render


def returning(value):
    with Client(devices={"r1": {"proxytype": "dummy"}}) as client:
        return client.run("r1", lambda ctx: value)["r1"]


@pytest.mark.parametrize("shape", [lambda n: n, lambda n: [{"a": n}], lambda n: {n: "a"}])
def test_a_number_too_long_to_write_fails_only_its_device(shape):
    result = returning(shape(10**5000))
    assert result.status == "failed" and "digits" in result.error
    for name in OUTPUTTERS.keys() - {"quiet"}:
        assert "r1" in render(name, [result])
    assert returning(shape(10**4000)).value == shape(10**4000)


def test_keys_that_json_would_confuse_stay_apart():
    result = returning({1: "a", "1": "b", None: "c", "null": "d", 2: "e"})
    wanted = {"1 (int)": "a", "1": "b", "null (NoneType)": "c", "null": "d", "2": "e"}
    assert json.loads(render("json", [result])) == {"r1": wanted}
    assert result.value[2] == "e"
