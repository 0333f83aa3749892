"""Output that NAPALM's contributors recorded from real devices, replayed over eAPI and NETCONF."""

import json
import re
from xml.etree import ElementTree

import pytest

from sproxy.platforms.sanitize import sanitized
from tests.connections.test_recordings import CALLS, RECORDINGS

CASES = sorted(c for driver in ("eos", "junos") for c in RECORDINGS.glob(f"{driver}/test_*"))
ROUTES = {"destination": "1.0.4.0/24", "protocol": "bgp"}
MORE_CALLS = {
    "get_route_to_longer": ("napalm.call", {"method": "get_route_to", "longer": True, **ROUTES}),
    "get_probes_results": ("probes.results", {}),
}
# NAPALM's own tests take these from a stand-in for PyEZ, or from the clock, and not from a device.
UNRECORDED = {
    "junos": ("uptime", "hostname", "fqdn", "os_version", "serial_number", "model"),
    "eos": ("uptime",),
}


def file_name(text):
    return re.sub("[^a-zA-Z0-9]", "_", text)


def eapi_replies(folder):
    opening = [folder.parents[1] / "show_version.json"]  # NAPALM refuses some recorded versions

    def reply(command):
        names = {file_name(command).strip("_"), file_name(command)}
        files = [each for each in folder.iterdir() if {each.stem, each.stem.strip("_")} & names]
        if command == "show version" and opening:
            files = [opening.pop()]
        return files[0].read_text() if files else None

    return reply


def netconf_replies(folder):
    def reply(text):
        request = ElementTree.fromstring(text)
        names = [request.tag + (request.findtext("instance") or ""), request.tag]
        if request.tag == "command":
            names = [file_name(f"<command>{request.text}</command>"), file_name(request.text)]
        elif request.tag == "get-configuration" and len(request):
            names = [file_name(ElementTree.tostring(request[0], "unicode").replace(" />", "/>"))]
        elif request.tag == "get-configuration":
            names = [f"get_config__database_{request.get('database')}__format_text"]
        for file in (each for name in names for each in folder.glob(f"{name}.*")):
            text = re.sub(r"<\?xml.*?\?>", "", file.read_text())
            # NAPALM's tests leave namespaces in, so their results miss what this element holds.
            text = re.sub(r"(?s)<(bgp-option-information) xmlns.*?</\1>", "", text)
            return text if file.suffix == ".xml" else f"<output>{text}</output>"
        return None

    return reply


def without_wildcards(got, expected):
    """In NAPALM's expected results, "..." stands for any value."""
    if isinstance(got, dict) and isinstance(expected, dict):
        return {key: without_wildcards(value, expected.get(key)) for key, value in got.items()}
    return expected if expected == "..." else got


@pytest.mark.skipif(not CASES, reason=f"NAPALM's recordings are not at {RECORDINGS}")
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}-{case.name[5:]}")
def test_recording(case, network):
    driver, getter, folder = case.parent.name, case.name.removeprefix("test_"), case / "normal"
    replies = eapi_replies(folder) if driver == "eos" else netconf_replies(folder)
    _, client = network(devices={"d": {"driver": driver, "replies": replies}})
    function, kwargs = (CALLS | MORE_CALLS).get(getter, ("napalm.call", {"method": getter}))
    if (driver, getter) == ("junos", "get_config_sanitized_filtered"):
        kwargs = kwargs | {"source": "running"}
    result = client.run("d", function, kwargs=kwargs)["d"]
    assert result.ok, result.error
    expected = json.loads((folder / "expected_result.json").read_text())
    got = json.loads(json.dumps(result.value["out"]))
    if kwargs.get("sanitized"):  # NAPALM leaves some secrets, such as `enable password`
        expected = {source: text and sanitized(text) for source, text in expected.items()}
    if getter == "get_facts":
        expected.update(dict.fromkeys(UNRECORDED[driver], "..."))
    assert without_wildcards(got, expected) == expected
