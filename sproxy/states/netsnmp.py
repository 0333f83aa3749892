"""The SNMP communities, contact, location and chassis ID of a device."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sproxy.context import DeviceContext
from sproxy.core.errors import UsageError
from sproxy.states.engine.candidate import Candidate, Piece, config_state

_TEXTS = ("chassis_id", "contact", "location")
_READS = r"\bsnmp(-server)?\b[ \t]*(community|contact|location|chassis|[{>\"]|$)"
#: What the getters give for a setting that is absent.
_ABSENT = (None, "", "N/A", "n/a", "None", "unknown")
#: Junos's and NX-OS's names for a community's mode.
_MODES = {"read-only": "ro", "read-write": "rw", "network-operator": "ro", "network-admin": "rw"}


@config_state
def managed(ctx: DeviceContext, name: str, config: Any = None, defaults: Any = None) -> Candidate:
    """Set what `config`, or else `defaults`, gives. Communities that are not listed are removed.

    A key that is not given is left alone. An empty contact or location is removed.
    """
    from sproxy.platforms import snippets

    if not (isinstance(config, dict | None) and isinstance(defaults, dict | None)):
        raise UsageError("config and defaults must be maps, such as {location: lon}")
    wanted = {k: v for k, v in {**(defaults or {}), **(config or {})}.items() if v is not None}
    if not wanted:
        raise UsageError(f"config must give one of community, {', '.join(_TEXTS)}")
    snippets.snmp(ctx, {k: v if str(v).strip() else None for k, v in wanted.items()})
    for key in _TEXTS:
        if isinstance(wanted.get(key), bool | list | dict):
            raise UsageError(f"{key} must be text; put it in quotes")
    communities = snippets.named(wanted.get("community"), "a community")

    def build() -> Piece:
        present = ctx.call("snmp.config")["out"]
        add: dict[str, Any] = {}
        remove: dict[str, Any] = {}
        changes: dict[str, dict[str, Any]] = {}
        for key in (key for key in _TEXTS if key in wanted):
            old, new = _text(present.get(key)), " ".join(str(wanted[key]).split())
            if old != new:
                (add if new else remove)[key] = new or old
                changes.setdefault(_verb(old, new), {})[key] = new or old
        if "community" in wanted:
            have = {k: _details(v) for k, v in (present.get("community") or {}).items()}
            want = {k: _details(v) for k, v in communities.items()}
            # One that differs is removed first, as a merge would keep its old ACL.
            remove["community"] = [k for k in have if have[k] != want.get(k)]
            add["community"] = {k: want[k] for k in want if want[k] != have.get(k)}
            for key in dict.fromkeys([*remove["community"], *add["community"]]):
                listed = changes.setdefault(_verb(key in have, key in want), {})
                entry = {"name": key, **(want.get(key) or have[key])}
                listed.setdefault("community", []).append(entry)
        return Piece(snippets.snmp(ctx, add, remove), changes)

    keys = [key.replace("_", "-") for key in wanted]
    keeps = tuple(f"{start} {key}" for start in ("snmp-server", "snmp") for key in keys)
    return Candidate(build, reads=_READS, keeps=keeps)


def _verb(old: object, new: object) -> str:
    return "updated" if old and new else "added" if new else "removed"


def _text(value: Any) -> str:
    return "" if value in _ABSENT else " ".join(str(value).split())


def _details(community: Mapping[str, Any]) -> dict[str, str]:
    mode = _text(community.get("mode")).lower() or "ro"
    return {"mode": _MODES.get(mode, mode), "acl": _text(community.get("acl"))}
