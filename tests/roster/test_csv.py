import csv
import io
import random

import pytest

from sproxy.core.errors import ConfigError, DeviceError


def load(site, text, **settings):
    return site.load(roster="csv", roster_file=site.write("d.csv", text), **settings)


def test_a_sheet_as_people_save_it(site):
    text = (
        "Devices;;;;;;;\r\n;;;;;;;\r\n"
        "Device Name;Mgmt IP;PLATFORM;Password;Country;Rack No.;Groups;API Token\r\n"
        'r1 ;192.0.2.1/24;Cisco IOS;" 007";NO;12;core, lon;t0ken\r\n'
        ";;;;;;;\r\n;192.0.2.2\r\n# r3;192.0.2.3\r\nr4;;Widget\r\nTotal;;;;;2\r\n"
    )
    devices = load(site, text.encode("utf-8-sig"))
    assert list(devices) == ["r1", "192.0.2.2", "r4"]
    found = site.settings("r1")
    assert (found.host, found.driver, found.password) == ("192.0.2.1", "ios", " 007")
    assert devices["r1"].grains == {"platform": "Cisco IOS", "country": "NO", "rack_no": 12}
    assert site.select("lon", "nodegroup") == ["r1"]
    with pytest.raises(DeviceError, match="platform_map"):
        site.settings("r4")
    assert site.ctx.secrets.mask("t0ken") == "********"
    assert [notice.split("d.csv:")[1][:2] for notice in site.ctx.notices] == ["7:", "9:"]


@pytest.mark.parametrize(
    ("text", "name", "host"),
    [
        ("hostname,ip\nr1,192.0.2.1", "r1", "192.0.2.1"),
        ("name,hostname\nr1,r1.example.com", "r1", "r1.example.com"),
        (",#,name\n0,1,r1\n```", "r1", "r1"),
        ("ID,Hostname\n1,r1", "r1", "r1"),
        ("IP\n2001:db8::1", "2001:db8::1", "2001:db8::1"),
        ("sep=^\nname^host\n007^192.0.2.1", "007", "192.0.2.1"),
        ('"name" , "host"\n"r1" , "192.0.2.1" ', "r1", "192.0.2.1"),
        ("name,host,site\nr1,192.0.2.1,Köln".encode("cp1252"), "r1", "192.0.2.1"),
    ],
)
def test_names_and_addresses(site, text, name, host):
    assert list(load(site, text, proxy={"driver": "ios"})) == [name]
    assert site.settings(name).host == host


def test_a_spare_column_of_secrets_is_no_grain(site):
    assert load(site, "name,Secret,Enable,Pass,Password\nr1,a1,b2,c3,d4")["r1"].grains == {}


def test_a_list_made_for_netmiko(site):
    load(site, "device_type,host,username\ncisco_asa,192.0.2.1,1234", proxy={"driver": "ios"})
    found = site.settings("192.0.2.1")
    assert (found.proxytype, found.device_type, found.username) == ("netmiko", "cisco_asa", "1234")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name\ngw\nr1\ngw", r"d\.csv:4: 'gw' is already in .*d\.csv:2"),
        ("r1,192.0.2.1", "no header row"),
        ("", "no header row"),
        ("name,site\nr1,London, UK", r"d\.csv:2: cell 3 is under no header"),
        ('name,site\nr1,"London\nr2,Paris', r"d\.csv:2: .*double quotes"),
        ("name,Site,site\n", "columns 2 and 3"),
        ("name,pasword\n", "did you mean 'password'"),
        (b"PK\x03\x04", "is a workbook"),
    ],
)
def test_bad_sheets(site, text, message):
    with pytest.raises(ConfigError, match=message):
        load(site, text)


@pytest.mark.parametrize("seed", range(40))
def test_whatever_a_csv_writer_writes_is_read_back(site, seed):
    rng = random.Random(seed)
    notes = {f"r{n}": "<" + "".join(rng.choices(',;|: \t\n"é', k=6)) + ">" for n in range(5)}
    rows = [["Name", "Note"], *([name, note] for name, note in notes.items())]
    rows = [row[:: 1 if seed % 2 else -1] for row in rows]
    rows.insert(rng.randrange(6), ["", ""])
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=quoting).writerows([["Name"], *rows])
    devices = load(site, text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
    assert {name: device.grains["note"] for name, device in devices.items()} == notes


@pytest.mark.parametrize("title", ["", "Device,all\n", "Name,,\n", "Name: Kim\n"])
def test_a_device_is_taken_for_neither_the_header_nor_a_total(site, title):
    text = "Name,Role,Zone\ntotal-gw,router,a\nsrv1,host,user\nsw2,switch,b\nTotal: 3"
    assert list(load(site, title + text)) == ["total-gw", "srv1", "sw2"]
