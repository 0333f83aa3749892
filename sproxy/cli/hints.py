"""What to type instead, for the slips whose own errors would puzzle."""

from __future__ import annotations

import os
import re
import shlex

from sproxy.cli.ctl import COMMANDS
from sproxy.cli.grammar import FUNCTION, OPTIONS
from sproxy.cli.options import Request
from sproxy.cli.salt_options import KEYWORDS
from sproxy.core.errors import NoFunction, NoMatch, UsageError
from sproxy.plugins.function import SurplusArgument, UnknownArgument


def hint(error: UsageError, request: Request) -> str:
    """A sentence, or "". It repeats no argument's value, which may be a secret."""
    if isinstance(error, UnknownArgument):
        return _keyword(error.key)
    words = request.words
    if not words:
        return ""
    if isinstance(error, NoFunction):
        return _order(words) if request.action == "run" and not request.retry_failed else ""
    if isinstance(error, NoMatch) and request.tgt_type == "glob":
        return _target(words[0])
    if isinstance(error, SurplusArgument):
        return "Put a value that has spaces in quotes, as in text='ntp server 192.0.2.1'"
    return ""


def _keyword(key: str) -> str:
    for keys, instead in KEYWORDS:
        if key in keys.split():
            return instead
    flag = "--" + key.replace("_", "-")
    if flag in OPTIONS and OPTIONS[flag].dest:
        return f"For the job, use the option {flag} {OPTIONS[flag].metavar}".rstrip()
    return ""


def _order(words: list[str]) -> str:
    """The second word is not a function."""
    first, second = (*words, "")[:2]
    if second and all(map(os.path.lexists, (first, second))):
        return "The shell seems to have expanded the target into file names; quote it: '*'"
    if FUNCTION.fullmatch(second):
        return ""
    if first in COMMANDS:
        return f"{first} is a command of sproxyctl: sproxyctl {first}"
    if "," in second:
        return "Run one function at a time; napalm.get runs several getters on one login."
    if any(map(FUNCTION.fullmatch, words[2:])):
        return "The target is one word: quote it, or list names as in -L router1,router2"
    if re.match(r"(sh|show|display)\b", second):
        return f"To run a command: sproxy {shlex.quote(first)} net.cli 'show version'"
    if FUNCTION.fullmatch(first):
        return f"If {first} is the function, put a target before it: sproxy '*' {first}"
    return ""


def _target(target: str) -> str:
    """A glob that matches nothing may be another kind of target."""
    for pattern, kind, flag in (
        (r"\b[A-Z]@|\b(and|or|not) ", "a compound expression", "-C"),
        (",", "a list of names", "-L"),
        (r"^[\d.]+\.\d+(/\d+)?$|^[\da-fA-F:]*::", "an address or a subnet", "-S"),
        (":", "a grain", "-G"),
        (r"[|^$(\\]|\.\*", "a regular expression", "-E"),
    ):
        if re.search(pattern, target):
            return f"To target by {kind}, add {flag}"
    return ""
