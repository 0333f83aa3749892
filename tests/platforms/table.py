"""Writes the table of docs/reference/platforms.md: `python -m tests.platforms.table`."""

import re
from importlib.metadata import entry_points
from pathlib import Path

from sproxy.platforms import Meaning
from sproxy.platforms.registry import Platforms

PAGE = Path(__file__).parents[2] / "docs/reference/platforms.md"
_HEAD = ("Platform", "Preview", "Undo", "Replace", "`revert_in`", "Getters", "Evidence")


def platforms():
    found = {point.name: point.load for point in entry_points(group="sproxy.platforms")}
    return sorted(Platforms(lambda: [found]).all(), key=lambda platform: platform.name)


def _undo(platform):
    changes = platform.changes
    if changes.candidate:
        return "candidate"
    if changes.checkpoint:
        return "checkpoint"
    return "no" if platform.meaning == Meaning() else "computed"


def _row(platform):
    changes, candidate = platform.changes, platform.changes.candidate
    by_device = candidate and candidate.private and (candidate.diff or candidate.show)
    replaces = candidate and (candidate.clear or candidate.replace)
    has_tables = platform.getters.tables is not None
    return (
        f"`{platform.name}`",
        changes.offers.get("preview", "device" if by_device else "computed"),
        changes.offers.get("undo", _undo(platform)),
        changes.offers.get("replace", "yes" if replaces else "no"),
        changes.offers.get("timer", "yes" if changes.timer else "no"),
        "NAPALM" if platform.drivers else "tables" if has_tables else "no",
        ", ".join(platform.evidence) or "none",
    )


def current_page():
    rows = [_HEAD, *map(_row, platforms())]
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    lines.insert(1, "|---" * len(_HEAD) + "|\n")
    return re.sub(
        r"(?m)^\| Platform \| Preview \|.*\n(?:\|.*\n)*",
        lambda _: "".join(lines),
        PAGE.read_text(),
        count=1,
    )


if __name__ == "__main__":
    PAGE.write_text(current_page())
