"""How fast a job may log in, learnt from the logins that an overloaded server has refused."""

from __future__ import annotations

import mmap
import os

#: The seconds after a refusal for which no login starts, so that the server can catch up.
QUIET = 1.1
#: Each refusal keeps the logins slow for this many seconds more.
SLOW_FOR = 5.0
#: How many of the latest accepted logins are remembered.
_REMEMBERED = 1000
#: The places of the numbers in the shared memory. The times of accepted logins follow them.
_ACCEPTED, _RATE, _NEXT_TURN, _SLOW_UNTIL, _GIVEN_UP, _TIMES = range(6)


class Pace:
    """Its numbers are in memory that forked workers share, so one pace holds for them all.

    There is no lock. At worst a login goes uncounted, or two share a turn.
    """

    def __init__(self) -> None:
        #: Tells this job from others that share a lock-out guard.
        self.job = os.urandom(8)
        self._numbers = memoryview(mmap.mmap(-1, 8 * (_TIMES + _REMEMBERED))).cast("d")

    @property
    def is_limited(self) -> bool:
        return self._numbers[_RATE] > 0

    @property
    def may_retry(self) -> bool:
        """Whether any login has got in, and second tries have not proved useless."""
        return self._numbers[_ACCEPTED] > 0 and not self._numbers[_GIVEN_UP]

    def note_accepted(self, now: float) -> None:
        count = int(self._numbers[_ACCEPTED])
        self._numbers[_ACCEPTED] = count + 1
        self._numbers[_TIMES + count % _REMEMBERED] = now

    def lately_accepted(self, now: float) -> int:
        """How many logins got in during the last second."""
        return sum(time > now - 1 for time in self._numbers[_TIMES:] if time)

    def note_refusal(self, now: float) -> None:
        """Pause, and go on at half the rate that the server has managed."""
        numbers = self._numbers
        rate = max(self.lately_accepted(now) / 2, 1)
        is_same_burst = now < numbers[_NEXT_TURN]
        numbers[_RATE] = max(rate, numbers[_RATE]) if is_same_burst else rate
        numbers[_NEXT_TURN] = now + QUIET
        numbers[_SLOW_UNTIL] = max(numbers[_SLOW_UNTIL], now) + SLOW_FOR

    def note_meant(self) -> None:
        """A refusal was repeated, so it says nothing about the server's load."""
        self._numbers[_SLOW_UNTIL] -= SLOW_FOR

    def give_up(self) -> None:
        self._numbers[_GIVEN_UP] = 1
        self._numbers[_SLOW_UNTIL] = 0

    def take_turn(self, now: float) -> float:
        """Return 0 if a login may start now, or else the seconds after which to ask again."""
        numbers = self._numbers
        if now >= numbers[_SLOW_UNTIL]:
            return 0.0
        if now < numbers[_NEXT_TURN]:
            return max(numbers[_NEXT_TURN] - now, 0.1)
        # Those who wait ask only now and then, so a tenth of a second's turns can be saved up.
        numbers[_NEXT_TURN] = max(numbers[_NEXT_TURN], now - 0.1) + 1 / numbers[_RATE]
        return 0.0
