"""Tells when a device waits for an answer, and which answer it gets.

A device asks when it has taken a command, stops on a line that is not its prompt, and stays
silent. The wording only decides how much silence is needed.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sproxy.connections.terminal.prompts import QUESTION, familiar, promptlike
from sproxy.core.errors import Refused, UsageError

#: Patterns that are searched for in a question, each with its reply. The first that fits is used.
Answers = tuple[tuple[str, str], ...]
#: As a reply, it keeps a question from getting any other. No user can give it.
DECLINE = "\x03"

_INVITES = re.compile(
    r"\?(?: *[\[(].*[\])])*[ :]*$|[\[(][\w^]+(?:\(\w+\))?[/,|][\w^/,|()]+[\])][ :]*$"
    r"|\b(?:enter|press|type|select|choose|confirm|continue|proceed)\b.*[:\])>] *$"
    r"|\b(?:press|hit) (?:any key|<?enter|<?return)",
    re.IGNORECASE,
)
_ENDS_OPEN = re.compile(r"[A-Za-z].*[:\])>] *$")
_STARTS_OPEN = re.compile(
    r"\W*(?:please )?(?:enter|type|input|select|choose|confirm|really|(?:are|do|would) you)\b",
    re.IGNORECASE,
)
_PROGRESS = re.compile(r"^\W*(?!warning)\w+ing\b|\bwait\b", re.IGNORECASE)
_COMMITTED = re.compile(r"\[~\S+\]")
_SENTENCE = re.compile(r"\?|[A-Za-z]+ [a-z]+ [a-z]+|^(?i:enter|select|choose|please) ")
_LETTER_CHOICE = re.compile(r"[\[(]y(?:\(yes\))?[/,|\]]", re.IGNORECASE)
_OFFERS_NO = re.compile(r"[\[(/,|]no?[\])/,|(]", re.IGNORECASE)


class Asked(Refused):
    """A command asked a question that nobody had an answer to, and was broken off."""

    def __init__(self, command: str, question: str) -> None:
        super().__init__(command, question)
        self.command, self.question = command, question

    @property
    def told(self) -> str:
        return (
            f"asks {self.question!r}, which was declined; to answer it, "
            "pass answers='{PATTERN: REPLY}'"
        )

    def __str__(self) -> str:
        return f"the command {self.command!r} {self.told}"


@dataclass
class Dialogue:
    """The questions that one command has asked so far."""

    command: str
    answers: Answers = ()
    #: The enable secret, which answers one question for a password.
    secret: str | None = field(default=None, repr=False)
    #: Whether a question without an answer is left open, for the caller.
    leaves_open: bool = False
    #: Whether the command only shows something, so that a pause in a line is likely no question.
    only_shows: bool = False
    #: The questions that got an answer, by their line on the screen.
    answered: dict[int, str] = field(default_factory=dict)
    #: The question that was declined, and how often that was tried.
    declined: str = ""
    attempts: int = 0
    #: A question counts only on a line after this one, so that none is answered twice.
    last_line: int = -1

    def reply_to(self, question: str, above: str) -> str | None:
        """`above` is the text before the question's own line, where it may have begun."""
        whole = f"{above} {question}"
        refused = (pattern for pattern, reply in self.answers if reply == DECLINE)
        if any(re.search(pattern, whole, re.IGNORECASE) for pattern in refused):
            return None
        for text in (question, whole):
            for pattern, reply in self.answers:
                if re.search(pattern, text, re.IGNORECASE):
                    return _as_offered(reply, question)
        return None


def _as_offered(reply: str, question: str) -> str:
    if reply.lower() in ("y", "yes") and question.rstrip(" ").endswith("[confirm]"):
        return ""  # it takes one key, and Enter is a yes
    if reply.lower() in ("yes", "no") and _LETTER_CHOICE.search(question):
        return reply[0]
    return reply


def refusing_word(question: str) -> str | None:
    """The question's own word for no, if it offers one."""
    if question.rstrip(" ").endswith("[confirm]"):
        return "n"
    return _as_offered("no", question) if _OFFERS_NO.search(question) else None


def may_be_prompt(text: str, prompt: str, command: str) -> bool:
    """Whether it is safe to type a probe after this text. `prompt` is the last one seen."""
    if QUESTION.search(text) or not promptlike(text):
        return False
    if not prompt or familiar(text, prompt):
        return text == prompt or "?" not in text
    if _COMMITTED.fullmatch(text) and prompt.startswith(("[~", "[*")):
        return True  # a commit or its rollback has changed the host name
    if text.endswith("]"):  # only a new host name, which the command gave, explains that
        names = re.findall(r"\w+", text)
        return bool(names) and names[0] in re.findall(r"\w+", command)[1:] and " " not in text
    return not _SENTENCE.search(text)


def is_worded_as_question(text: str) -> bool:
    return bool(QUESTION.search(text) or _INVITES.search(text[-300:]))


def is_open_question(text: str, prompt: str) -> bool:
    return is_worded_as_question(text) and not may_be_prompt(text, prompt, "")


def may_want_input(text: str) -> bool:
    """Whether a line could be waiting for input. Ctrl-C must not break off work in progress."""
    is_open = _ENDS_OPEN.search(text[-300:]) or _STARTS_OPEN.match(text[:300])
    return bool(is_open and not _PROGRESS.search(text[:300]))


def answers_of(given: Mapping[str, object] | None) -> Answers:
    """Check a user's `answers`. YAML reads a bare yes or no as a boolean."""
    if given is None:
        return ()
    if not isinstance(given, Mapping):
        raise UsageError("answers must be a map, such as answers='{Proceed with reload: y}'")
    found = []
    for pattern, reply in given.items():
        try:
            matches_anything = re.search(str(pattern), "")
        except re.error as exc:
            raise UsageError(f"answers: {pattern!r} is no regular expression: {exc}") from None
        if matches_anything:
            raise UsageError(f"answers: {pattern!r} fits any question; give some of its words")
        if isinstance(reply, bool):
            reply = "yes" if reply else "no"
        text = "" if reply is None else str(reply)
        if not isinstance(reply, str | int | None) or not text.isprintable():
            raise UsageError(f"answers: the reply to {pattern!r} must be one line of text")
        found.append((str(pattern), text))
    return tuple(found)
