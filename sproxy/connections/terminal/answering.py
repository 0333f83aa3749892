"""The part of a shell that answers a device's questions, or declines them."""

from __future__ import annotations

from sproxy.connections.terminal import questions
from sproxy.connections.terminal.prober import DOUBT, PATIENCE, PAUSE, Prober
from sproxy.connections.terminal.prompts import PASSWORD, QUESTION, unlogged
from sproxy.connections.terminal.questions import Dialogue
from sproxy.connections.terminal.reading import Reading
from sproxy.connections.terminal.screen import Screen
from sproxy.core.errors import AuthFailed, DeviceError

_CTRL_C = "\x03"
#: A device that asks more often than this is asking again for an answer that it does not take.
_MOST_ANSWERS = 1000
_MOST_REPEATS = 3


class Answerer(Prober):
    def _possible_question(self, reading: Reading, dialogue: Dialogue) -> str:
        """The text at which the device has stopped, unless it can be a prompt."""
        screen = reading.screen
        tail = unlogged(screen.tail).strip()
        if not tail:  # a few devices end the question's line
            above = screen.lines[-1].strip() if len(screen.lines) > reading.start else ""
            is_new = len(screen.lines) - 1 > dialogue.last_line
            return above if is_new and QUESTION.search(above) and not dialogue.only_shows else ""
        if self._ending and tail.endswith(self._ending) and not QUESTION.search(tail):
            return ""
        if not QUESTION.search(tail) and self.prompt and tail.endswith(self.prompt):
            return ""
        return "" if questions.may_be_prompt(tail, self.prompt, dialogue.command) else tail

    def _converse(self, reading: Reading, dialogue: Dialogue, question: str) -> bool:
        """Act on a possible question, if it is time to. True leaves it open for the caller."""
        screen, silence = reading.screen, reading.silence
        if len(screen.lines) <= dialogue.last_line:
            if dialogue.declined and silence >= max(PATIENCE, 2 * self._lag):
                self._decline(screen, dialogue, question)
            return False
        if dialogue.secret is not None and PASSWORD.search(question):
            self._give(dialogue.secret, again=dialogue.last_line >= 0)
            dialogue.last_line = len(screen.lines)
            return False
        is_worded = questions.is_worded_as_question(question)
        since = max(reading.start, dialogue.last_line + 1, len(screen.lines) - 5)
        above = " ".join(screen.lines[since:]) if is_worded else ""
        reply = None if dialogue.declined else dialogue.reply_to(question, above)
        if reply is not None and self._is_taken(dialogue, question):
            if silence >= (PAUSE if is_worded else PATIENCE):
                dialogue.last_line = len(screen.lines)
                dialogue.answered[len(screen.lines)] = screen.tail
                self._type_reply(screen, reply)
                reading.silence = 0.0
            return False
        if dialogue.only_shows and not QUESTION.search(question):
            is_due = dialogue.leaves_open and question.endswith("?") and silence >= PATIENCE
        elif is_worded and screen.tail.strip():
            is_due = silence >= PATIENCE
        else:
            is_due = silence >= DOUBT and (is_worded or questions.may_want_input(question))
        if is_due and not dialogue.leaves_open:
            self._decline(screen, dialogue, question)
            reading.silence = 0.0
        return is_due and dialogue.leaves_open

    def _is_taken(self, dialogue: Dialogue, question: str) -> bool:
        """Whether answering still gets anywhere. A password is never tried twice."""
        earlier = [text.strip() for text in dialogue.answered.values()]
        if PASSWORD.search(question):
            return question not in earlier
        in_a_row = list(dialogue.answered)[-_MOST_REPEATS:]
        is_stuck = (
            earlier[-_MOST_REPEATS:] == [question] * _MOST_REPEATS
            and not question.endswith("[confirm]")
            and in_a_row[-1] - in_a_row[0] <= 2 * (_MOST_REPEATS - 1)
        )
        return len(earlier) < _MOST_ANSWERS and not is_stuck

    def _type_reply(self, screen: Screen, reply: str) -> None:
        """Some questions take one key. An Enter after it would answer the next question."""
        if len(reply) != 1:
            self._terminal.write(reply + self.newline)
            return
        self._terminal.write(reply)
        count, wait = len(screen.lines), max(PATIENCE, 2 * self._lag)
        while len(screen.lines) == count and self._listen(screen, wait):
            wait = PAUSE
        if len(screen.lines) == count:
            self._terminal.write(self.newline)

    def _decline(self, screen: Screen, dialogue: Dialogue, question: str) -> None:
        """Ctrl-C comes first, as a no to "Save first?" lets the command go on."""
        dialogue.declined = dialogue.declined or question
        dialogue.attempts += 1
        is_new = len(screen.lines) > dialogue.last_line
        dialogue.last_line = len(screen.lines)
        word = None if dialogue.answered else questions.refusing_word(dialogue.declined)
        if dialogue.attempts == 1:
            self._terminal.write(_CTRL_C)
        elif word is not None and dialogue.attempts <= (_MOST_REPEATS if is_new else 2):
            self._type_reply(screen, questions.refusing_word(question) or word)
        else:
            self._terminal.close()
            raise DeviceError(
                f"the device asks {dialogue.declined!r}, and would not be declined, so the session "
                "was closed; to answer it, pass answers='{PATTERN: REPLY}'"
            )

    def _give(self, secret: str, again: bool) -> None:
        if secret and not again:
            self._terminal.write(secret + self.newline)
            return
        self._terminal.close()
        raise AuthFailed(
            "the device refused the enable secret; check `secret`"
            if again
            else "enable mode needs a secret; set `secret`, or stay in user mode with "
            "`optional_args: {force_no_enable: true}`"
        )
