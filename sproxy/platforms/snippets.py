"""Config text for NTP, SNMP and users, on each platform that has getters for them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from sproxy.core.errors import DeviceError

if TYPE_CHECKING:
    from sproxy.context import DeviceContext

Data = Mapping[str, Any]
_PLATFORMS = ("ios", "eos", "junos", "nxos", "iosxr")
_JUNOS_CLASSES = ((15, "super-user"), (5, "operator"), (1, "read-only"), (0, "unauthorized"))
_HASH_TYPES = {
    "ios": {"$1$": "secret 5", "$8$": "secret 8", "$9$": "secret 9"},
    "eos": {"$1$": "secret 5", "$6$": "secret sha512"},
    "nxos": {"$1$": "password 5", "$5$": "password 5"},
    "iosxr": {"$1$": "secret 5", "$6$": "secret 10", "$8$": "secret 8", "$9$": "secret 9"},
    "junos": dict.fromkeys(("$1$", "$5$", "$6$", "$2b", "$sh"), "encrypted-password"),
}


def _platform(ctx: DeviceContext) -> str:
    """The platform, by the name of its first NAPALM driver."""
    name = next((driver.name for driver in ctx.platform.drivers), "")
    if name not in _PLATFORMS:
        raise DeviceError(
            f"this function knows the config of {', '.join(_PLATFORMS)}; "
            "on this device, use net.load_template"
        )
    return name


def _check_given(value: object, what: str) -> None:
    if value is None:
        raise DeviceError(f"{what} is null; give it a value, or leave it out")
    if isinstance(value, bool | list | dict):
        raise DeviceError(f"{what} must be text; put it in quotes")


def word(value: object, what: str) -> str:
    """A value that must stay one word of a command. It may be a secret, so it is not shown."""
    _check_given(value, what)
    if not re.fullmatch(r"[^\s\x00-\x1f\x7f-\x9f;?\"'\\|{}\[\]]+", str(value)):
        raise DeviceError(f"{what} must be one word, with no quote, bracket, ';', '|' or '?'")
    return str(value)


def _phrase(value: object, what: str, platform: str) -> str:
    _check_given(value, what)
    text = str(value).strip()
    if not text.isprintable():
        raise DeviceError(f"{what} must be one line of text")
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"' if platform == "junos" else text


def _entries(value: object) -> Iterator[tuple[Any, Any]]:
    for item in value if isinstance(value, (list, tuple)) else [value or {}]:
        yield from item.items() if isinstance(item, Mapping) else [(item, {})]


def named(value: object, what: str) -> dict[str, Data]:
    """Accept a map of names to details, a list of names or of such maps, or one name."""
    found: dict[str, Data] = {}
    for name, details in _entries(value):
        if not isinstance(details or {}, Mapping):
            raise DeviceError(f"the details of {what} must be a map")
        found[word(name, what)] = details or {}
    return found


def known(details: Data, what: str, *keys: str) -> None:
    for key in details.keys() - set(keys):
        raise DeviceError(f"{what} has no setting {key!r}; use {', '.join(keys)}")


def ntp(
    ctx: DeviceContext,
    *,
    servers: Iterable[object] = (),
    peers: Iterable[object] = (),
    remove_servers: Iterable[object] = (),
    remove_peers: Iterable[object] = (),
) -> str:
    junos = _platform(ctx) == "junos"
    add, remove = ("set system ", "delete system ") if junos else ("", "no ")
    groups = (
        *((remove, "server", remove_servers), (remove, "peer", remove_peers)),
        *((add, "server", servers), (add, "peer", peers)),
    )
    return "\n".join(
        f"{verb}ntp {kind} {word(name, f'an NTP {kind}')}"
        for verb, kind, names in groups
        for name in names
    )


def snmp(ctx: DeviceContext, wanted: Data | None = None, unwanted: Data | None = None) -> str:
    # Before anything is refused, as the job's record holds the arguments even then.
    for data in filter(None, (wanted, unwanted)):
        for name, _ in _entries(data.get("community")):
            if name is not None and not isinstance(name, bool):
                ctx.secrets.add(str(name))
    platform, lines = _platform(ctx), []
    add, remove = ("snmp-server", "no snmp-server")
    if platform == "junos":
        add, remove = "set snmp", "delete snmp"
    for verb, data in ((remove, unwanted or {}), (add, wanted or {})):
        known(data, "SNMP", "chassis_id", "contact", "location", "community")
        for key in ("chassis_id", "contact", "location"):
            if data.get(key) is None:
                continue
            if verb == add and not str(data[key]).strip():
                raise DeviceError(f"{key} is empty; snmp.remove_config removes it")
            if key == "chassis_id" and platform in ("junos", "nxos"):
                raise DeviceError(f"{platform} has no SNMP chassis_id to set")
            value = f" {_phrase(data[key], key, platform)}" if verb == add else ""
            lines.append(f"{verb} {key.replace('_', '-')}{value}")
        for name, details in named(data.get("community"), "a community").items():
            start = f"{verb} community {name}"
            lines += _community(start, details, platform) if verb == add else [start]
    return "\n".join(lines)


def _community(start: str, details: Data, platform: str) -> Iterator[str]:
    known(details, "a community", "mode", "acl")
    mode = str(details.get("mode") or "ro").lower()
    mode = {"read-only": "ro", "read-write": "rw"}.get(mode, mode)
    if mode not in ("ro", "rw"):
        raise DeviceError(f"a community's mode must be ro or rw, not {mode!r}")
    # The getters say "N/A" for a community that has no ACL.
    acl = "" if details.get("acl") in (None, "", "N/A") else word(details["acl"], "an ACL")
    if platform == "junos":
        yield f"{start} authorization read-{'only' if mode == 'ro' else 'write'}"
        yield from [f"{start} client-list-name {acl}"] * bool(acl)
    elif platform == "nxos":
        yield f"{start} group network-{'operator' if mode == 'ro' else 'admin'}"
        yield from [f"{start} use-ipv4acl {acl}"] * bool(acl)
    else:
        yield f"{start} {mode if platform == 'eos' else mode.upper()} {acl}".rstrip()


def users(ctx: DeviceContext, wanted: object = None, unwanted: object = None) -> str:
    platform = _platform(ctx)
    lines: list[str] = []
    for write, data in ((_user_removal, unwanted), (_user, wanted)):
        for name, details in named(data, "a user").items():
            known(details, f"the user {name}", "level", "password", "sshkeys", "role")
            ctx.secrets.add(str(details.get("password") or ""))
            keys = ssh_keys(details)
            if keys and platform in ("ios", "iosxr"):
                raise DeviceError(f"SSH keys cannot be set this way on {platform}; use a template")
            if write is _user_removal and name in ctx.accounts and not keys:
                raise DeviceError(f"{name} is the account that sproxy logs in with, so it is kept")
            lines += write(name, details, keys, platform)
    return "\n".join(lines)


def ssh_keys(details: Data) -> list[str]:
    keys = details.get("sshkeys") or []
    keys = keys if isinstance(keys, (list, tuple)) else [keys]
    if not all(isinstance(key, str | None) for key in keys):
        raise DeviceError("sshkeys must be a list of public keys, each in quotes")
    return list(dict.fromkeys(key.strip() for key in keys if key and key.strip()))


def _key(key: str, platform: str) -> str:
    text = _phrase(key, "an SSH key", platform)
    if platform != "junos":
        return f"{'ssh-key' if platform == 'eos' else 'sshkey'} {text}"
    kind = word(key.split()[0], "an SSH key's type").replace("ssh-dss", "ssh-dsa")
    return f"authentication {'ssh-ecdsa' if kind.startswith('ecdsa') else kind} {text}"


def _user(name: str, details: Data, keys: list[str], platform: str) -> Iterator[str]:
    level, password = details.get("level"), ""
    if level is not None and str(level) not in map(str, range(16)):
        raise DeviceError(f"the level of {name} must be from 0 to 15")
    if hashed := details.get("password"):
        kinds = _HASH_TYPES[platform]
        if (kind := kinds.get(str(hashed)[:3])) is None:
            raise DeviceError(
                f"the password of {name} must be a hash that starts with {' or '.join(kinds)}"
            )
        password = f"{kind} {_phrase(word(hashed, 'a password hash'), 'a hash', platform)}"
    role = details.get("role") and word(details["role"], "a role")
    if role and platform == "ios":
        raise DeviceError("IOS users have a level, and no role")
    start = f"set system login user {name}" if platform == "junos" else f"username {name}"
    if platform == "junos":
        if role or level is not None:
            role = role or next(c for least, c in _JUNOS_CLASSES if int(level or 0) >= least)
            yield f"{start} class {role}"
        elif not (password or keys):
            yield start
        yield from [f"{start} authentication {password}"] * bool(password)
    elif platform == "iosxr":
        group = role or ("" if level is None else "root-lr" if int(level) == 15 else "operator")
        yield from filter(None, (start, group and f" group {group}", password and f" {password}"))
    elif platform == "nxos":
        role = role or ("" if level is None else f"priv-{level}")
        yield " ".join(filter(None, (start, password, role and f"role {role}")))
    elif password or role or level is not None or not keys:
        privilege = "" if level is None else f"privilege {level}"
        yield " ".join(filter(None, (start, privilege, role and f"role {role}", password)))
    yield from (f"{start} {_key(key, platform)}" for key in keys)


def _user_removal(name: str, details: Data, keys: list[str], platform: str) -> Iterator[str]:
    start = f"delete system login user {name}" if platform == "junos" else f"no username {name}"
    if details.get("password"):
        if platform != "junos":
            raise DeviceError(f"{name} would be left with no password; remove the user instead")
        yield f"{start} authentication encrypted-password"
    elif not keys:
        yield start
    yield from (f"{start} {_key(key, platform)}" for key in keys)
