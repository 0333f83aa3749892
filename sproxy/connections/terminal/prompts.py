"""Recognises prompts, questions and log messages among the lines of a screen."""

from __future__ import annotations

import re

from sproxy.connections.terminal.screen import Screen
from sproxy.platforms.verdict import refusal

#: What is typed at a prompt to test it.
MARK = " " * 5
_PROMPT = re.compile(r"(?:^|[^\s#>])(?: ?[#>$]|[%\]])$")
_NAME = re.compile(r"\W*(\w[\w.@/-]{0,15})")
#: A prompt in brackets, where the mode follows the name after a hyphen, and the name may have one.
_VIEW = re.compile(r"(?:[A-Z]{3}_\w)?[\[<][~*]?([\w.@]+)(?:-\S*)?[\]>]")
QUESTION = re.compile(
    r"(?:\[confirm\]|[\[(]y(?:es)?[/,|]no?[\])][ ?:]*(?:[\[(]\w+[\])])?|\]\?|assword:)[ :]*$", re.I
)
PASSWORD = re.compile(r"assword: *$", re.I)
_STAMP = r"(?:\d+: )?[*.]?(?:\d{4} )?[A-Z][a-z]{2} +\d+ (?:\d{4} )?\d\d:\d\d:\d\d[^%]{0,80}"
_CISCO_LOG = (
    rf"(?:(?:^(?:RP|LC)/[\w/]+:)?{_STAMP}(?:%\$ \S+ %\$ )?|^(?:\d+: )?(?:[\d:wdh]+: )?)"
    r"%[A-Z][A-Z0-9_-]*-[0-7]-\w+ ?:"
)
_HUAWEI_LOG = rf"{_STAMP}%%\d\d[A-Z]\w*/[0-7]/\w+"
_COMWARE_LOG = r"%[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d:\d+ \d{4} \S+ [A-Z]\w*/[0-7]/\w+"
_LOG = re.compile(f"(?:{_CISCO_LOG}|{_HUAWEI_LOG}|{_COMWARE_LOG}).*")
_SHOWS_LOGS = re.compile(r"\blog|\bmore\b|\btech|\bcat\b|\bdiag|\btrapb", re.I)
#: A device that echoes nothing shows its prompts side by side.
REPEATED = re.compile(r"^(.+?[#>$%\]])(?: ?\1)+$")


def unlogged(line: str) -> str:
    return _LOG.sub("", line) if "%" in line else line


def promptlike(text: str) -> bool:
    return len(text) <= 300 and _PROMPT.search(text) is not None


def shape(prompt: str) -> str:
    """A prompt with its numbers blanked, as some prompts count commands or show the time."""
    return re.sub(r"\d+", "0", prompt.strip())


def last_text(screen: Screen) -> str:
    """The last text that could be a prompt: the tail, or what log messages came after."""
    tail = unlogged(screen.tail).strip()
    logged = tail != screen.tail.strip()
    if not tail:
        for line in reversed(screen.lines[-50:]):
            text = unlogged(line)
            logged = logged or text != line
            if text.strip():
                return text.strip() if logged else ""
    return tail


def familiar(text: str, prompt: str) -> bool:
    """Whether `text` is `prompt`, perhaps in another mode or folder."""
    name = _NAME.match(prompt)
    if (view := _VIEW.fullmatch(prompt)) and (other := _VIEW.fullmatch(text)):
        return view[1] == other[1]
    found = name and _NAME.match(text)
    return text == prompt or bool(name and found and found[1].startswith(name[1]))


def is_prompt(line: str, prompt: str) -> bool:
    """Whether a line holds the prompt, once or more, and nothing else."""
    return shape(REPEATED.sub(r"\1", unlogged(line).strip())) == shape(prompt)


def trimmed(
    lines: list[str], prompt: str, preamble: list[str], bare: bool, probes: int = 0
) -> list[str]:
    """Remove the extra prompts that probes and log messages left at the end of a reply.

    `preamble` is the lines that the device prints above each prompt, which go too. With `bare`,
    a prompt is removed even if the probe's spaces do not follow it. Only log messages explain
    more prompts than there were `probes`; any other is the reply's own last line.
    """
    while True:
        logged = False
        for at in range(len(lines) - 1, max(len(lines) - 50, -1), -1):
            text = unlogged(lines[at])
            logged = logged or text != lines[at]
            if text.strip():
                break
        else:
            return lines
        if not is_prompt(text, prompt):
            if at == len(lines) - 1 and text.endswith(MARK) and text.rstrip().endswith(prompt):
                lines[at] = text.rstrip().removesuffix(prompt)  # the reply had no last newline
            return lines
        probed = probes > 0 and (bare or text.endswith("  "))
        if not (probed or (logged and (text.endswith("  ") or text.strip() == prompt))):
            return lines
        if bare or text.endswith("  "):
            probes -= 1
        del lines[at:]
        if preamble and [line.rstrip() for line in lines[-len(preamble) :]] == preamble:
            # An error is the device's answer to a probe only if a prompt is above it.
            above = [line.strip() for line in lines[-len(preamble) - 1 : -len(preamble)]]
            if above == [prompt] or not refusal("", "\n".join(preamble)):
                del lines[-len(preamble) :]


def torn(command: str, reply: str) -> bool:
    """Whether a log message may have landed inside a line, and not between two."""
    lines = reply.split("\n") if "%" in reply and not _SHOWS_LOGS.search(command) else []
    for at, line in enumerate(lines):
        found = "%" in line and _LOG.search(line)
        if found and (found.start() or (at and unlogged(lines[at - 1]))):
            return True
    return False


def cleaned(command: str, reply: str) -> str:
    """Drop log messages that arrived mid-reply, with the blank line that announces one."""
    if "%" not in reply or _SHOWS_LOGS.search(command):
        return reply
    kept: list[str] = []
    for line in reply.split("\n"):
        if "%" not in line or not _LOG.match(line):
            kept.append(line)
        elif kept and not kept[-1]:
            kept.pop()
    return "\n".join(kept)


def mend(lines: list[str], at: int, echoed: str, mark: str) -> None:
    """Undo a probe that was typed at a false prompt, and echoed there while the command ran."""
    if 0 <= at < len(lines) and lines[at] == echoed + mark:
        lines[at : at + 2] = [echoed + "".join(lines[at + 1 : at + 2])]
