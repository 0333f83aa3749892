"""Tell from a pillar file's source whether its `proxy:` block depends on a grain."""

from __future__ import annotations

import re

PROXY_BLOCK = re.compile(r"""^["']?proxy["']?\s*:.*(\n(?![\w"']).*)*""", re.MULTILINE)
_TAG = re.compile(r"\{#.*?#\}|\{%[-+]?\s*(\w+)(.*?)%\}|\{\{(.*?)\}\}", re.DOTALL)
_TRAILING_TAGS = re.compile(r"(\n[ \t]*(\{%[^\n]*|#[^\n]*)?)+\Z")
_IMPORTS = ("import", "from", "import_yaml", "import_json", "import_text")


def proxy_depends_on(grain: str, text: str) -> bool:
    """Follow a grain through `set`, `do`, `if` and `for` to the top-level `proxy:` key."""
    # Tags after a block's last line of data belong to whatever follows it.
    blocks = [
        range(block.start(), block.start() + len(_TRAILING_TAGS.sub("", block[0])))
        for block in PROXY_BLOCK.finditer(text)
    ]
    reads = re.compile(rf"""grains\b.*?[.'"]{grain}\b""")
    read_by_import = not reads.search(text)
    names: set[str] = set()  # the variables that depend on the grain
    branches: list[bool] = []  # for each open `if` and `for`, whether it depends on the grain
    previous = 0
    for tag in _TAG.finditer(text):
        if any(branches) and any(previous <= block.start <= tag.start() for block in blocks):
            return True
        previous = tag.end()
        keyword, body = tag[1], tag[2] or tag[3] or ""
        words = re.findall(r"\w+", body)
        depends = bool(reads.search(body) or names.intersection(words))
        if depends and any(tag.start() in block for block in blocks):
            return True
        if keyword in ("if", "for"):
            branches.append(depends)
        elif keyword == "elif" and branches:
            branches[-1] |= depends
        elif keyword in ("endif", "endfor"):
            del branches[-1:]
        elif keyword in ("set", "do") and (depends or any(branches)):
            names.update([word for word in words if word != "_"][:1])
        elif keyword in _IMPORTS and read_by_import:
            names.update(re.findall(r"\w+", re.split(r"""["']""", body)[-1]))
    return False
