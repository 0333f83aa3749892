"""Turns a terminal's stream into lines, the same way wherever the stream was split."""

from __future__ import annotations

import re

_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-Z\\^-~])"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_TOKEN = re.compile(rf"{_ESCAPE}|[\x00-\x08\x0b-\x1f\x7f]|[^\x00-\x08\x0b-\x1f\x7f]+")
_LEFT = re.compile(r"\x1b\[(\d{0,4})D")
#: HP's switches end the echo of a command by scrolling, with no line feed.
_NEXT_LINE = re.compile(r"\x1b(?:E|\[1L)")
_PAGER = re.compile(
    r" *(?:<?-{2,4} ?\(?more(?: \d+%)?\)? ?-{2,4}>?(?:,? [^\n]{0,70}quit[^\n]{0,20})?"
    r"|Press any key to continue \(Q to quit\)|lines \d+-\d+(?:/\d+)?(?: \d+%| \(END\))?"
    r"|-- \[Q quit\|[^\]\n]{0,40}\]) ?",
    re.IGNORECASE,
)
#: A prompt or a pager fits well within this many characters.
_TAIL = 2048


def render(line: str) -> str:
    """What a terminal would show for one line: no escape codes, and erased text gone."""
    if not _CONTROL.search(line):
        return line
    cells: list[str | None] = []  # None is a cell that was blanked
    cursor, previous = 0, ""
    for token in _TOKEN.findall(line):
        left = _LEFT.fullmatch(token)
        if token in ("\r", "\b") or left:
            if previous.isspace() and not _CONTROL.match(previous):  # spaces typed to erase
                cells[cursor - len(previous) : cursor] = [None] * len(previous)
            elif len(cells) < 200 and _PAGER.fullmatch("".join(filter(None, cells)).strip()):
                cells, cursor = [], 0  # some pagers erase less than they wrote
            if token == "\r":
                cursor = 0
            else:
                steps = int(left[1] or 1) if left else 1
                cursor = max(cursor - steps, 0)
        elif token in ("\x1b[K", "\x1b[0K", "\x1b[J", "\x1b[0J"):
            del cells[cursor:]
        elif token == "\x1b[2K":
            cells[:] = [None] * cursor
        elif not _CONTROL.match(token):
            cells[cursor : cursor + len(token)] = token
            cursor += len(token)
        previous = token
    while cells and cells[-1] is None:
        cells.pop()
    return "".join(cell or " " for cell in cells)


class Screen:
    """The finished `lines` so far, and the unfinished `tail`. Feeding costs linear time."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._pending: list[str] = []
        self._recent = ""
        #: The start of an escape code that may turn out to end the line.
        self._held = ""
        self._pages = 0
        self._answered = False

    def feed(self, text: str) -> None:
        text, self._held = self._held + text, ""
        if "\x1b" in text:
            self._held = next(filter(text.endswith, ("\x1b", "\x1b[", "\x1b[1")), "")
            text = _NEXT_LINE.sub("\n", text.removesuffix(self._held))
        if text.strip(" "):
            self._answered = False
        done, newline, rest = text.rpartition("\n")
        if newline:
            block = "".join([*self._pending, done, "\n"]).replace("\r\n", "\n")
            lines = block[:-1].split("\n")
            if _CONTROL.search(block):
                lines = [render(line.rstrip("\r")) for line in lines]
            if self._pages:
                # A pager that does not erase its own prompt leaves it in the line.
                lines[0] = _PAGER.sub("", lines[0], self._pages)
            self.lines += lines
            self._pending, self._recent, self._pages = [], "", 0
        self._pending.append(rest)
        self._recent = (self._recent + rest)[-_TAIL:]

    def split_at_returns(self) -> bool:
        """If no line has ended, but text lies between carriage returns, take those as the ends."""
        if self.lines or not re.search(r"[^\r]\r[^\r]", self._recent):
            return False
        text, self._pending, self._recent = "".join(self._pending), [], ""
        self.feed(text.replace("\r", "\n"))
        return True

    @property
    def tail(self) -> str:
        tail = render(self._recent)
        return _PAGER.sub("", tail, self._pages) if self._pages else tail

    @property
    def is_ending_line(self) -> bool:
        """Whether a carriage return has come, and the line feed probably will."""
        return self._recent.endswith("\r")

    @property
    def at_pager(self) -> bool:
        """Whether the tail is a pager's prompt that has not been answered."""
        return not self._answered and _PAGER.fullmatch(self.tail.strip()) is not None

    def pager_answered(self) -> None:
        self._pages += 1
        self._answered = True
