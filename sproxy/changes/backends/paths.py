"""A candidate that is edited with whole paths, in which a value may run over several lines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sproxy.changes.backends.cli_candidate import CliCandidate
from sproxy.configtree.effects import Effect
from sproxy.configtree.predict import Prediction

if TYPE_CHECKING:
    from sproxy.changes.options import Intent
    from sproxy.configtree.parser import Line


class Paths(CliCandidate):
    def typeable(self, intent: Intent) -> list[list[Line]]:
        """Such a value cannot be typed, so it passes only if the device has it and keeps it."""
        pieces = super().typeable(intent)
        if not any("\n" in line.text for lines in pieces for line in lines):
            return pieces
        prediction = Prediction({} if intent.replace else self.running().sections, self.platform)
        for lines in pieces:
            for each in prediction.type(lines):
                if "\n" in each.line.text and each.effect is not Effect.SAME:
                    raise each.line.refused("holds a line break; write \\n in its place")
        return [[line for line in lines if "\n" not in line.text] for lines in pieces]
