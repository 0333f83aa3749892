"""Parse text with a TextFSM template."""

from __future__ import annotations

from typing import Any

from sproxy.context import Context
from sproxy.plugins.function import offline
from sproxy.plugins.tables import library


@offline
def extract(
    ctx: Context,
    template_path: str,
    raw_text: str | None = None,
    raw_text_file: str | None = None,
    saltenv: str | None = None,
) -> Any:
    """List the rows that the template finds in the text, or in the file.

    sproxy router1 textfsm.extract salt://version.textfsm raw_text_file=salt://version.txt
    """
    return library()["textfsm.extract"](ctx, template_path, raw_text, raw_text_file, saltenv)
