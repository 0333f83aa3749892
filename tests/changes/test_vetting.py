"""Only what the user meant reaches a device."""

import pytest

from sproxy import Client
from sproxy.changes.vetting import vet
from sproxy.core.errors import Refused, UsageError
from sproxy.platforms.sanitize import sanitized
from tests.conftest import SHARED

NTP = "ntp server 192.0.2.77"
PILLAR = {"community": None, "blank": "", "country": False, "site": "{{ s | lookup('a') }}"}
TEMPLATES = {
    "snmp-server community {{ pillar.community }} RW": "pillar.community is null",
    "snmp-server community {{ pillar.blank }} RW": "pillar.blank is empty",
    "snmp-server community {{ salt['pillar.get']('a:b') }} RW": "('a:b') is empty",
    "snmp-server community {{ salt['sdb.get']('sdb://env/EMPTY') }} RW": "env/EMPTY: is empty",
    "snmp-server location {{ pillar.country }}": "put it in quotes",
    "snmp-server location {{ pillar.country | upper }}": "put it in quotes",
    "snmp-server location {{ pillar.country | trim }}": "put it in quotes",
    "ntp server {{ 'x' | ipaddr }}": "| ipaddr is null",
    "snmp-server location {{ pillar.site }}": "Jinja that was not rendered",
}
TEXTS = {
    "snmp-server community <removed> RW": "line 2 holds a mask",
    "username bob secret ********": "line 2 holds a mask",
    "snmp-server community ***** RO": "line 2 holds a mask",
    "snmp-server community None RO": "line 2 holds a null",
    "snmp-server community sdb://env/C RO": "line 2 holds an sdb://",
    "snmp-server community hu\u200bsh RO": "line 2 holds U+200B (zero width space) in column 25",
    "username bob secret \u201chush\u201d": "line 2 holds U+201C",
    "ip access-list standard A\u2013B": "line 2 holds U+2013 (en dash)",
    "router1(config)#ntp server 192.0.2.1": "line 2 starts with the prompt 'router1(config)#'",
    "router1#show run": "line 2 starts with the prompt",
    "ops@mx1> show configuration": "line 2 starts with the prompt",
    "\x1b[32mntp server 192.0.2.1": "line 2 holds the control character",
    " --More-- ": "line 2 holds a pager's",
}


def offline(driver="ios"):
    ctx = Client(devices={"r1": {"driver": driver}}).context()
    return ctx.for_device(ctx.inventory.devices["r1"])


def test_what_nobody_meant_is_not_sent(router, monkeypatch, tmp_path):
    monkeypatch.setenv("EMPTY", "")
    device = router(settings={"pillar": PILLAR})
    before = device.config
    for source, reason in TEMPLATES.items():
        assert reason in device.run("net.load_template", template_source=source).error, source
    for community in ({"sdb://env/C": {"mode": "ro"}}, [None], [False]):
        assert not device.run("snmp.update_config", community=community).ok
    assert "holds a mask" in device.load(sanitized(before), replace=True).error
    assert "the prompt" in device.load(f"router1(config)#{NTP}", test=True).error
    sent = device.run("netmiko.send_config", config_commands=["username a secret ********"])
    assert "holds a mask" in sent.error
    (tmp_path / "empty.cfg").write_text("\n")
    for function in ("net.load_config", "net.load_template"):
        assert "is empty" in device.run(function, str(tmp_path / "empty.cfg")).error
    with pytest.raises(UsageError, match="text is empty"):
        device.load(" \n")
    nothing = device.run("net.load_template", template_source="{% if false %}x{% endif %}")
    assert nothing.value["already_configured"]
    assert device.config == before


@pytest.mark.parametrize(("line", "reason"), TEXTS.items())
def test_a_bad_line_is_named_and_its_secret_is_not(line, reason):
    with pytest.raises(Refused) as caught:
        vet(offline(), f"{NTP}\n{line}\n")
    assert reason in str(caught.value) and "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("driver", "text"),
    [
        ("ios", "interface Gi0/1\n description ******** Bob\u2019s \u2013 <removed> r1#"),
        ("ios", "banner motd ^C\n********\npassword ********\nr1# \u201cno\u201d\n^C"),
        ("eos", "banner login\n********\n\u2013\nEOF"),
        ("ios", "! r1#show run \u2013 {{ x }}\nvlan 10\n name B\xfcro"),
        ("junos", 'set system login message "a\n********\n\u2013"\nset a b [ c d ]'),
        ("junos", "/* a \u2013\n ******** */\nsystem {\n host-name a;\n}"),
    ],
)
def test_free_text_is_kept_and_ends(driver, text):
    assert vet(offline(driver), text) == text
    with pytest.raises(Refused, match="holds a mask"):
        vet(offline(driver), text + "\nusername a secret ********")


def test_a_no_break_space_is_a_space(router):
    device = router()
    device.done(NTP.replace(" ", "\xa0"))
    assert NTP in device.config


def test_a_line_that_the_device_already_has_stops_no_edit(router):
    device = router()
    line = "snmp-server location {{ site }}"
    assert device.run("net.cli", "configure terminal", line, "end").ok
    device.done(f"{line}\n{NTP}", save=False)
    assert NTP in device.config


@pytest.mark.parametrize(
    ("master", "source"),
    [
        ("ext_pillar: [{mongo: {}}]", "mongo"),
        ("state_top: other.sls", "state_top"),
        ("pillar_roots: {base: [pilar]}", "pillar_roots"),
    ],
)
def test_no_change_is_made_while_a_source_is_missing(router, tmp_path, master, source):
    (tmp_path / "master").write_text(master)
    device = router(settings={"config_dir": tmp_path})
    device.done(NTP, job={"unused_sources": [source]})
    (tmp_path / "ntp.sls").write_text(
        "ntp: {netntp.managed: [servers: {{ pillar.get('ntp_servers', []) }}]}"
    )
    result = device.run("state.apply", "ntp", job={"file_roots": [tmp_path]})
    assert not result.ok and f"unused_sources: [{source}]" in str(result.value)
    assert NTP in device.config and device.run("net.facts").ok


def test_real_configs_pass():
    folder = SHARED / "conformance" / "configs"
    if not folder.is_dir():
        pytest.skip("the public configs are not here")
    drivers = {"arista_eos": "eos", "cisco_ios": "ios", "cisco_nxos": "nxos", "cisco_xr": "iosxr"}
    paths = [path for path in folder.glob("*/**/*") if path.is_file()]
    refused = []
    for path in paths:
        ctx = offline(drivers.get(path.relative_to(folder).parts[0], "junos"))
        try:
            vet(ctx, path.read_text(errors="replace"))
        except Refused as exc:
            refused.append(f"{path.name}: {exc}")
    assert paths and not refused


@pytest.mark.parametrize(
    "statement", ["authentication-order\n  [radius password];", "host-name a; # it\u2019s new"]
)
def test_a_list_or_a_comment_in_braces_is_no_fault(statement):
    text = f"system {{\n {statement}\n}}"
    assert vet(offline("junos"), text) == text
