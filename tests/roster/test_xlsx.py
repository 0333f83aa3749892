"""The spreadsheet roster, on workbooks."""

import datetime
import io
import random
import sys
import zipfile

import openpyxl
import pytest

from sproxy import Client, ConfigError

HEADER = ["Name", "Mgmt IP", "Platform", "Port", "Version"]
ROW = ["r1", "192.0.2.1", "ios", 2222, "17.9"]


def book(*rows):
    made = openpyxl.Workbook()
    made.active.title = "Devices"
    for row in rows:
        made.active.append(row)
    return made


@pytest.fixture
def load(tmp_path):
    def read(content, **settings):
        path = tmp_path / "devices"
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content)
        (tmp_path / "sproxy.yaml").touch()
        client = Client(tmp_path, roster="csv", roster_file=path, **settings)
        devices = client.context().inventory.devices.values()
        return {d.name: (d.proxy, d.grains, d.groups, d.inferred) for d in devices}

    return read


def rewritten(made, old, new):
    """The workbook's bytes, with a change to the XML of its sheet."""
    before, after = io.BytesIO(), io.BytesIO()
    made.save(before)
    with zipfile.ZipFile(before) as source, zipfile.ZipFile(after, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, data.replace(old, new) if "sheet1" in name else data)
    return after.getvalue()


def test_cells_read_as_they_would_in_the_csv(load):
    made = book(
        ["Our devices"],
        [],
        [*HEADER, "Site", "Bought", "Live", "Load", "Password", "Note"],
        [*ROW[:3], 2222.0, 15.1, 7, datetime.date(2024, 2, 1), True, 0.5, 123456, "two\nlines"],
        [],
        [101, "192.0.2.2", "eos", None, 0.1 + 0.2],
        ["Total: 2"],
    )
    made.active.merge_cells("A1:E2")
    for cell, layout in {"E4": "0.00", "F4": "000", "I4": "0%"}.items():
        made.active[cell].number_format = layout
    made.create_sheet("Costs").append(["Year", "Amount"])
    made.create_sheet("Old").append(HEADER)
    made["Old"].sheet_state = "hidden"
    assert load(made) == load(
        b"Name,Mgmt IP,Platform,Port,Version,Site,Bought,Live,Load,Password,Note\n"
        b'r1,192.0.2.1,ios,2222,15.10,007,2024-02-01,TRUE,50%,123456,"two\nlines"\n'
        b"101,192.0.2.2,eos,,0.3\n"
    )


def test_a_formula_gives_its_saved_result_or_is_named(load):
    made = book(HEADER, [*ROW[:3], "=2000+222"])
    with pytest.raises(ConfigError, match=r"\[Devices\]:2: the formula in D2 has no saved result"):
        load(made)
    saved = rewritten(made, b"<f>2000+222</f>", b"<f>2000+222</f><v>2222</v>")
    assert load(saved)["r1"][0]["port"] == "2222"


def test_several_sheets_need_a_choice(load):
    made = book(HEADER, ROW)
    other = made.create_sheet("Spares")
    other.append(["Name"])
    other.append(["r9"])
    with pytest.raises(ConfigError, match=r"'Devices', 'Spares' could each .*roster_sheet"):
        load(made)
    with pytest.raises(ConfigError, match="did you mean 'Spares'"):
        load(made, roster_sheet="Spare")
    assert list(load(made, roster_sheet="Spares")) == ["r9"]


def test_what_would_be_misread_is_named(load):
    merged = book(HEADER, ROW, ["r2", "192.0.2.2"])
    merged.active.merge_cells("C2:C3")
    address = book(HEADER, ["r1", 192168100200])
    address.active["B2"].number_format = "#,##0"
    wide = book(HEADER, ROW)
    wide.active.cell(2, 600, "far")
    for made, message in [
        (merged, ":2: cells are merged down to row 3"),
        (address, ":2: the host is stored as a date, a formatted number"),
        (book(HEADER, [datetime.date(2024, 3, 1)]), ":2: the name is stored as a date"),
        (book(["Name", "Password"], ["r1", "#N/A"]), ":2: the password is stored as"),
        (wide, "500 columns"),
        (book(["Year", "Amount"]), "has no header row"),
        (b"\xd0\xcf\x11\xe0", r"old \.xls format"),
    ]:
        with pytest.raises(ConfigError, match=message):
            load(made)


def test_a_huge_workbook_is_refused_unread(load, monkeypatch):
    monkeypatch.setattr("sproxy_roster._workbook.MAX_UNPACKED_MB", 1)
    with pytest.raises(ConfigError, match="unpacks to more than 1 MB"):
        load(rewritten(book(HEADER, ROW), b"<sheetData>", b"<sheetData>" + b" " * (1 << 20)))


def test_without_openpyxl_the_package_is_named(load, monkeypatch):
    data = rewritten(book(HEADER, ROW), b"", b"")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ConfigError, match="pip install openpyxl"):
        load(data)


def test_damage_gives_a_message_or_the_same_devices(load):
    data, rng = rewritten(book(HEADER, ROW), b"", b""), random.Random(1)
    whole = load(data)
    for _ in range(40):
        at = rng.randrange(4, len(data))
        try:
            found = load(data[:at] + rng.randbytes(3) + data[at + 3 :])
        except ConfigError:
            continue
        assert found == whole
