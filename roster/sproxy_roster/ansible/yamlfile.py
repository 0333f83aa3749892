"""Read Ansible's YAML: inventories, and variables with `!vault` and `!unsafe` values."""

from __future__ import annotations

import re
from typing import Any

from sproxy.config.yamlio import load_yaml
from sproxy.core.errors import ConfigError, suggest
from sproxy_roster.ansible.model import Model

_VAULT_TAG = re.compile(r"""!vault(-encrypted)?(?=\s+([|>][-+]?\s+|["'])\$ANSIBLE_VAULT;)""")
_SECTIONS = ("hosts", "vars", "children")
#: `!unsafe` text is read as a map with this one key, which keeps it from being a template.
UNSAFE = "__ansible_unsafe"


def load_map(text: str, source: str) -> dict[Any, Any]:
    """Parse a file that holds a map. A `!vault` value is read as its ciphertext."""
    text = _VAULT_TAG.sub("!!str", text)
    marker = ""
    if "!unsafe" in text:
        import uuid

        marker = uuid.uuid4().hex
        text = _mark_unsafe(text, marker)
    data = load_yaml(text, source)
    return _as_map(_wrap_unsafe(data, marker) if marker else data, source, "the file")


def _mark_unsafe(text: str, marker: str) -> str:
    """Replace each `!unsafe VALUE` with quoted text that starts with the marker."""
    import itertools
    import json

    import yaml

    pieces, done = [], 0
    try:
        for tag, value in itertools.pairwise(yaml.scan(text, Loader=yaml.SafeLoader)):
            if getattr(tag, "value", None) == ("!", "unsafe") and type(value) is yaml.ScalarToken:
                assert tag.start_mark and value.end_mark  # the scanner marks every token
                start, end = tag.start_mark.index, value.end_mark.index
                quoted = json.dumps(marker + value.value, ensure_ascii=False)
                pieces += [text[done:start], quoted, "\n" * text.count("\n", start, end)]
                done = end
    except yaml.YAMLError:
        pass  # load_yaml meets the same fault, and explains it
    return "".join(pieces) + text[done:]


def _wrap_unsafe(value: Any, marker: str) -> Any:
    if isinstance(value, dict):
        return {key: _wrap_unsafe(item, marker) for key, item in value.items()}
    if isinstance(value, list):
        return [_wrap_unsafe(item, marker) for item in value]
    if isinstance(value, str) and value.startswith(marker):
        return {UNSAFE: value.removeprefix(marker)}
    return value


def read_groups(model: Model, groups: dict[Any, Any], source: str, parent: str = "") -> None:
    for key, body in groups.items():
        name = str(key)
        place = f"{source}: group {name}"
        model.group(name, place).parents.update([parent] if parent else [])
        for section, value in _as_map(body, place, "a group").items():
            if section not in _SECTIONS:
                hint = suggest(str(section), _SECTIONS) or "; use 'hosts', 'vars' or 'children'"
                raise ConfigError(f"{place}: unknown key {section!r}{hint}")
            if isinstance(value, str) and section != "vars":
                value = {value: None}
            entries = _as_map(value, place, repr(section))
            if section == "vars":
                model.set_variables(name, entries, place)
            elif section == "children":
                read_groups(model, entries, source, name)
            else:
                for host, variables in entries.items():
                    variables = _as_map(variables, place, f"the host {host}")
                    model.add_hosts(str(host), name, variables, place)


def _as_map(value: Any, place: str, what: str) -> dict[Any, Any]:
    if value is not None and not isinstance(value, dict):
        raise ConfigError(f"{place}: {what} must be a map, with a ':' after each name")
    return value or {}
