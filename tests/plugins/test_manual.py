"""The examples of docs/reference/extending.md, on lab devices."""

import re
from pathlib import Path

from sproxy.plugins.salt.imports import MODULES, substitute

PAGE = (Path(__file__).parents[2] / "docs/reference/extending.md").read_text()


def test_the_examples_run(site, network):
    lab, _ = network(1)
    (name,) = lab.roster()
    native, runner, roster, salty = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    site.write({
        "_modules/site.py": native, "_modules/salty.py": salty,
        "_runners/fleet.py": runner, "_roster/cmdb.py": roster,
    })  # fmt: skip
    client = site.client(devices=lab.roster())
    facts = client.run("*", "net.facts")[name].value["out"]
    uplinks = client.run("*", "site.uplinks", ["Gi"])[name].value
    assert uplinks
    assert set(uplinks) <= set(facts["interface_list"])
    assert client.run("*", "site.serial")[name].value == facts["serial_number"]
    assert client.context().call("fleet.models") == [facts["model"]]
    assert site.client(roster="cmdb").preview("site:lon", tgt_type="grain") == ["r1"]


def test_the_listed_imports_exist():
    rows = re.findall(r"^\| `(salt\.utils\.\w+)` \| (.*) \|$", PAGE, re.MULTILINE)
    assert {name for name, _ in rows} == {
        n for n in MODULES if re.fullmatch(r"salt\.utils\.\w+", n)
    }
    for name, listed in rows:
        assert substitute(name, re.findall(r"`(\w+)`", listed)).__name__ == name
