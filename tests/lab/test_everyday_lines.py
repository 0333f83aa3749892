"""Each vendor takes the usual lines of AAA, logging, NTP and SNMP, and gives them back."""

import pytest

from tests.changes.conftest import router  # noqa: F401

IOS = """\
aaa new-model
tacacs server T1
 address ipv4 192.0.2.5
 key 7 0822455D0A16
aaa group server tacacs+ ADMINS
 server name T1
aaa authentication login default group ADMINS local
aaa authorization commands 1 default group ADMINS local
aaa authorization commands 15 default group ADMINS local
aaa accounting exec default start-stop group ADMINS
ip tacacs source-interface Loopback0
login on-failure log
logging buffered 64000 informational
logging origin-id hostname
logging host 192.0.2.6 transport udp port 1514
ntp authenticate
ntp trusted-key 1
ntp server 192.0.2.7 key 1 prefer
snmp-server group OPS v3 priv
snmp-server host 192.0.2.8 version 2c traps
snmp-server source-interface informs Loopback0
snmp-server ifindex persist"""
EOS = """\
tacacs-server key 7 0822455D0A16
tacacs-server host 192.0.2.5 vrf MGMT
aaa group server tacacs+ ADMINS
   server 192.0.2.5 vrf MGMT
aaa authentication login default group ADMINS local
aaa authorization commands all default group ADMINS local
ip tacacs source-interface Management1
logging vrf MGMT host 192.0.2.6
logging format timestamp high-resolution
ntp authenticate
ntp trusted-key 1
ntp local-interface Management1
snmp-server group OPS v3 priv
snmp-server vrf MGMT"""
JUNOS = """\
set system authentication-order tacplus
set system tacplus-server 192.0.2.5 secret Sesame11
set system radius-server 192.0.2.5 port 1812
set system accounting events login
set system accounting destination tacplus server 192.0.2.5 single-connection
set system login class ops idle-timeout 10
set system syslog host 192.0.2.6 authorization info
set system syslog file commands interactive-commands any
set system syslog source-address 192.0.2.1
set system ntp authentication-key 1 type md5
set system ntp trusted-key 1
set snmp trap-group noc targets 192.0.2.8
set snmp trap-group noc categories link"""


@pytest.mark.parametrize(("driver", "text"), [("ios", IOS), ("eos", EOS), ("junos", JUNOS)])
def test_they_are_applied_once_and_rolled_back(router, driver, text):  # noqa: F811
    r = router(driver)
    first = r.config
    assert r.done(text)["diff"] and r.done(text, test=True)["diff"] == ""
    for line in text.splitlines():
        assert (line.split()[-1] if driver == "junos" else line) in r.config
    result = r.run("net.rollback")
    assert result.ok, result.error
    assert [row for row in r.config.splitlines() if row.strip() and row[0] not in "!#C"] == [
        row for row in first.splitlines() if row.strip() and row[0] not in "!#C"
    ]
