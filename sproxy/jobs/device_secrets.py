"""Applies the sanitizer to a function's value, or only to the diffs and errors in it."""

from __future__ import annotations

import re
from typing import Any

from sproxy.config.secrets import MASK, is_secret_key
from sproxy.platforms.definition import Platform
from sproxy.platforms.sanitize import may_hold_secrets, sanitized, sanitized_message

#: Under these keys stand sentences, which may quote a config line.
_SENTENCES = frozenset({"comment", "error", "message", "description", "name", "__id__"})
#: Beside `result`, these tell of a change or a failure. They are not what the caller asked to read.
_TOLD = frozenset({"comment", "changes", "pchanges", "loaded_config"})
#: The functions whose whole value is a diff, or the transcript of a change.
_DIFFS = frozenset(
    {"net.compare_config", "netmiko.send_config", "netmiko.commit", "napalm.netmiko_config",
     "napalm.netmiko_commit"}
)  # fmt: skip
#: A longer text is likely to hold a hint, so asking first would only search it twice.
_SHORT = 500
_COMMUNITY_KEY = re.compile(r"(?:snmp_?)?communit(?:y|ies)(?:_?name)?|security_?name", re.I)
_BGP_COMMUNITY = re.compile(r"[\w.-]+:[\d.:]+(?: .*)?|no[-_](?:export|advertise)\S*|internet|")


def in_changes(data: Any, platform: Platform, function: str = "") -> Any:
    """A value without the secrets in its diffs, comments and changes. The rest stays whole."""
    if function in _DIFFS:
        return in_data(data, platform)
    if isinstance(data, list):
        return [in_changes(item, platform) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        key: in_data(item, platform, key)
        if key == "diff" or (key in _TOLD and "result" in data)
        else in_changes(item, platform)
        for key, item in data.items()
    }


def in_data(data: Any, platform: Platform, parent: object = None) -> Any:
    """Plain data without any of a device's secrets. `parent` is the key that it stands under."""
    if isinstance(data, str):
        return _in_text(data, platform, parent)
    if isinstance(data, (list, tuple)):
        return [in_data(item, platform, parent) for item in data]
    if not isinstance(data, dict):
        return data
    copy: dict[Any, Any] = {}
    for key, item in data.items():
        name = key
        if isinstance(key, str) and " " in key and "_|-" not in key:  # a line, and no state's tag
            name = sanitized(key, platform)
        elif isinstance(item, dict) and _is_community(str(key), parent):
            name = MASK  # an SNMP getter files each community under its own text
        while name in copy:
            name += "*"
        is_secret = item and isinstance(item, str) and is_secret_key(key, parent)
        copy[name] = MASK if is_secret else in_data(item, platform, key)
    return copy


def _in_text(text: str, platform: Platform, parent: object) -> str:
    if _is_community(text, parent):
        return MASK
    if not text or (len(text) < _SHORT and not may_hold_secrets(text, platform)):
        return text
    # A lone word that only looks random is an ID or a digest.
    if parent in _SENTENCES or (" " not in text and "\n" not in text):
        return sanitized_message(text, platform)
    return sanitized(text, platform)


def _is_community(text: str, parent: object) -> bool:
    is_named = isinstance(parent, str) and _COMMUNITY_KEY.fullmatch(parent)
    return bool(is_named and not _BGP_COMMUNITY.fullmatch(text))
