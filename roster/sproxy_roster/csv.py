"""Devices from a spreadsheet that was saved as CSV or as .xlsx."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sproxy.config.addresses import looks_like_address, names_an_address
from sproxy.config.settings import check_keys
from sproxy.config.yamlio import file_text, read_bytes, scalar
from sproxy.core.device import Device
from sproxy.core.errors import ConfigError, suggest_or_list
from sproxy.core.text import decode_file
from sproxy_roster._grains import SECRETS, split_secrets
from sproxy_roster._options import roster_path
from sproxy_roster._platforms import Platforms
from sproxy_roster._workbook import Guessed, Workbook

if TYPE_CHECKING:
    from sproxy.context import Context

_SEPARATORS = ",;\t|:"
_TITLE_ROWS = 50
#: The headers that can fill each role, the best first. One that is left over is a grain.
_ROLES = {
    "name": "name device_name device hostname host_name host fqdn id",
    "host": "host management_ip mgmt_ip ip_address ip primary_ip fqdn address hostname",
    "username": "username user_name user",
    "password": "password passwd pass",
    "secret": "secret enable_secret enable_password enable enable_pw enable_pwd enable_pass",
    "port": "port ssh_port",
    "groups": "groups group",
    **{
        key: key
        for key in [
            "driver",
            "proxytype",
            "key_file",
            "passphrase",
            "use_keys",
            "allow_agent",
            "ssh_config_file",
            "jump_host",
            "legacy_ssh",
            "timeout",
            "connect_timeout",
        ]
    },
}
#: The headers that beat one such as `IP Addr`. `Address` may be a street.
_STRONG_HOSTS = [key for key in _ROLES["host"].split() if key not in ("address", "hostname")]
_CREDENTIALS = ("password", "secret", "passphrase")
_EXACT = ("name", "host", "username", *_CREDENTIALS)
_NO_HEADER = "has no header row; add one with a 'name' column"
_PLATFORM_COLUMNS = ("platform", "os", "device_type")
_KNOWN = frozenset(" ".join(_ROLES.values()).split()).union(_PLATFORM_COLUMNS)
_NAMING = frozenset(f"{_ROLES['name']} {_ROLES['host']}".split())
#: A sheet has no nesting to say that `Community` is SNMP's, so more headers count as secret.
_SECRET_COLUMN = re.compile(
    r"(.*_)?(pw|pwd|pass|psk)|(tacacs|radius)(_plus)?|snmp(_?v[123]c?)?_(ro|rw|auth|priv)"
    r"|(.*snmp.*_|ro_|rw_|read_|write_|read_only_|read_write_)?community(_(ro|rw|name|read|write))?_?[0-9]*"
    r"|(.*_)?(snmp|ntp|bgp|ospf|isis|ike|hsrp|vrrp|wpa|shared)_key"
)
#: What such a column may hold instead: whether the thing is in use, or its server.
_NO_SECRET = re.compile(r"(?i)yes|no|y|n|true|false|n/?a|none|-|[0-9]+(\.[0-9]+){3}")
_FOOTER = re.compile(r"(grand |sub)?totals?([\s:(].*)?|sum|count", re.IGNORECASE)

Row = tuple[int, list[str]]


def devices(ctx: Context) -> Iterator[Device]:
    platforms = Platforms(ctx)
    rows = _records(ctx, roster_path(ctx, "csv"))
    return (_device(platforms, *row) for row in rows)


def _table(ctx: Context, path: Path) -> tuple[str, str, Iterator[Row]]:
    """Give the table's name for messages, its separator if it has one, and its rows."""
    data = read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        return _sheet(data, path, ctx.config.roster_sheet)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ConfigError(
            f"{path}: is a workbook in the old .xls format, or has a password; "
            "save it as .xlsx with none, or as 'CSV UTF-8'"
        )
    text = _decoded(ctx, data, path)
    if (found := _find_header(text)) is None:
        raise ConfigError(f"{path}: {_NO_HEADER}")
    separator, header_line = found
    # Title rows are not parsed again: a stray quote in one is harmless.
    body = text.split("\n", header_line - 1)[-1]
    return str(path), separator, _rows(body, separator, path, header_line)


def _sheet(data: bytes, path: Path, wanted: str | None) -> tuple[str, str, Iterator[Row]]:
    """Read the sheet that is named, or else the only visible one that has a header."""
    book = Workbook(data, path)
    if wanted is not None and wanted not in book.names:
        hint = suggest_or_list(wanted, book.names)
        raise ConfigError(f"{path}: has no sheet {wanted!r}, which roster_sheet names{hint}")
    headers = {}
    for name in book.visible if wanted is None else [wanted]:
        head = book.head(name, _TITLE_ROWS)
        lines = ("\t".join(" ".join(cell.split()).replace('"', "") for cell in row) for row in head)
        if found := _find_header("\n".join(lines), "\t"):
            headers[name] = found[1]
    if not headers:
        raise ConfigError(f"{path}: {_NO_HEADER}")
    if len(headers) > 1:
        raise ConfigError(
            f"{path}: the sheets {', '.join(map(repr, headers))} could each list devices; "
            f"choose one in the config, as in 'roster_sheet: {next(iter(headers))}'"
        )
    name, header_line = headers.popitem()
    return f"{path}[{name}]", "", iter(book.rows(name, header_line))


def _records(ctx: Context, file: Path) -> Iterator[tuple[str, dict[str, str], str]]:
    """Give each device's name, its cells that are not empty, and its place."""
    path, separator, rows = _table(ctx, file)
    header_line, header = next(rows)
    columns = _columns(header, f"{path}:{header_line}")
    # These stay grains, and give the address if no column of `_ROLES` does.
    addresses = [key for key in columns.values() if _is_other_address(key)]
    vague = any(role == "host" and _key(header[at]) == "address" for at, role in columns.items())
    last = max(index for index, cell in enumerate(header) if cell.strip())
    padded = bool(separator) and any(cell != cell.strip() for cell in header)
    for line, row in rows:
        place = f"{path}:{line}"
        if row == header or not any(char.isalnum() for char in "".join(row)):
            continue
        if row[0].lstrip().startswith("#"):
            if "".join(row[1:]).strip():
                ctx.notice(f"{place}: skipped a row that starts with '#'")
            continue
        cells = {}
        for index, cell in enumerate(row):
            if cell.strip() and index > last:
                quoting = f", or put quotes around a value that holds {separator!r}"
                raise ConfigError(
                    f"{place}: cell {index + 1} is under no header; name its column"
                    + (quoting if separator else "")
                )
            if isinstance(cell, Guessed) and columns.get(index) in (*_EXACT, *addresses):
                raise ConfigError(
                    f"{place}: the {columns[index]} is stored as a date, a formatted number or "
                    "an error; format the cell as text, and type it again"
                )
            if cell.strip() and index in columns:
                exact = columns[index] in _CREDENTIALS and not padded
                cells[columns[index]] = cell if exact else cell.strip()
        for key in addresses:
            if key in cells and "host" not in cells:
                cells["host"] = cells[key]
        name = cells.pop("name", "") or _without_prefix(cells.get("host", ""))
        if not name:
            ctx.notice(f"{place}: skipped a row that has no name and no address")
        elif "host" not in cells and (_FOOTER.fullmatch(name) or (" " in name and not cells)):
            ctx.notice(f"{place}: skipped a row that is a total or a remark, not a device")
        else:
            if vague and "host" in cells and not looks_like_address(cells["host"]):
                raise ConfigError(
                    f"{place}: the address {cells['host']!r} may be a street or a town; "
                    "name its column 'host' or 'location'"
                )
            yield name, cells, place


def _without_prefix(host: str) -> str:
    return re.sub(r"/[0-9]+$", "", host)


def _decoded(ctx: Context, data: bytes, path: Path) -> str:
    try:
        return file_text(data, path)
    except ConfigError:
        if b"\0" in data:  # damaged UTF-16, and not what Excel saves as plain "CSV"
            raise
    ctx.notice(f"{path}: is not UTF-8, so it was read as Windows-1252; save it as 'CSV UTF-8'")
    return re.sub("\r\n?", "\n", decode_file(data, encoding="cp1252", errors="replace"))


def _key(header: str) -> str:
    return re.sub(r"\W+", "_", header.lower()).strip("_")


def _find_header(text: str, usual: str = _SEPARATORS) -> tuple[str, int] | None:
    """Give the separator and the line that, split by it, has the most known headers."""
    lines = text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS]
    declared = re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE)
    separators = declared[1] if declared and declared[1] != '"' else usual
    best, found = (0, False, 0), None
    header: list[str] = []
    for (number, line), separator in itertools.product(enumerate(lines, 1), separators):
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            continue
        row = [_key(cell) for cell in cells]
        if found and found[0] == separator and _is_under(header, row):
            continue
        keys = set(row) - {""}
        if keys.isdisjoint(_NAMING) and not any(map(names_an_address, keys)):
            continue
        # A title such as "Device: all" has as many known words as a header, but fewer cells.
        score = len(keys & _KNOWN), len(keys) > 1, len(keys) if row[0] in _NAMING else 1
        if score > best:
            best, found, header = score, (separator, number), row
    return found


def _is_under(header: list[str], row: list[str]) -> bool:
    """Tell whether a row fits a header and names a device, even if it says `host` or `user`."""
    pairs = list(itertools.zip_longest(header, row, fillvalue=""))
    fits = all(key for key, cell in pairs if cell)
    return fits and any(key in _NAMING and cell and cell not in _KNOWN for key, cell in pairs)


def _rows(text: str, separator: str, path: Path, first_line: int) -> Iterator[Row]:
    padded = separator + " " in text.partition("\n")[0]
    if padded:  # the csv module allows no space after a closing quote
        text = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=padded, strict=True
    )
    line = first_line
    try:
        for row in reader:
            yield line, row
            line = first_line + reader.line_num
    except csv.Error as exc:
        raise ConfigError(f"{path}:{line}: {exc}; check this row's double quotes") from None


def _is_other_address(key: str) -> bool:
    return key not in _KNOWN and names_an_address(key)


def _columns(header: list[str], place: str) -> dict[int, str]:
    """Give each column's role, or else its header as a key."""
    indexes: dict[str, int] = {}
    for index, key in enumerate(map(_key, header)):
        if key and indexes.setdefault(key, index) != index:
            raise ConfigError(f"{place}: columns {indexes[key] + 1} and {index + 1} are both {key}")
    columns = {}
    others = list(filter(_is_other_address, indexes))
    for role, spellings in _ROLES.items():
        keys = spellings.split()
        if role == "name":
            keys += [*_STRONG_HOSTS, *others, "address"]
        elif role == "host" and others:
            keys = _STRONG_HOSTS
        if found := next((key for key in keys if key in indexes), None):
            columns[indexes.pop(found)] = role
    check_keys(indexes.keys() - _KNOWN, place)
    return columns | {index: key for key, index in indexes.items()}


def _device(platforms: Platforms, name: str, cells: dict[str, str], place: str) -> Device:
    groups = tuple(filter(None, map(str.strip, re.split("[,;|\n]", cells.pop("groups", "")))))
    proxy: dict[str, Any] = {key: cells.pop(key) for key in _ROLES if key in cells}
    for key in proxy.keys() & {"driver", "proxytype"}:
        proxy[key] = proxy[key].lower()
    if "host" in proxy:
        proxy["host"] = _without_prefix(proxy["host"])
    platform = cells.get("platform") or cells.get("os", "")
    inferred = platforms.settings(platform)
    device_type = cells.get("device_type", "")
    # In a list made for netmiko this is its device type. In others it is a model, or "Switch".
    if device_type and proxy.get("proxytype") == "netmiko":
        proxy["device_type"] = device_type
    elif not platform and re.fullmatch("[a-z0-9]+_[a-z0-9_]+", device_type):
        inferred = platforms.mapped(device_type) or {"device_type": device_type}
    elif not platform:
        inferred = platforms.settings(device_type)
    if "enable" in cells:  # another column holds the secret, and this one may too
        cells.setdefault("enable_secret", cells.pop("enable"))
    grains, secrets = split_secrets(dict(cells))
    for key, text in list(grains.items()):
        if _SECRET_COLUMN.fullmatch(key) and not _NO_SECRET.fullmatch(text):
            secrets[key] = grains.pop(key)
    grains = {key: _typed(text) for key, text in grains.items()}
    pillar = {SECRETS: secrets} if secrets else {}
    return Device(name, proxy, grains, pillar, groups, place, inferred=inferred, platform=platform)


def _typed(text: str) -> Any:
    """A spreadsheet writes TRUE and FALSE. `NO` is a country, and `null` a word."""
    value = scalar(text)
    return value if type(value) in (int, float) or text.lower() in ("true", "false") else text
