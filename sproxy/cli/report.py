"""Showing a job while it runs: results on their stream, and everything else on standard error."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack

from sproxy.cli.options import Request
from sproxy.cli.progress import Progress
from sproxy.cli.streams import Messages, Stream
from sproxy.core.drift import changed
from sproxy.core.errors import first_few
from sproxy.core.results import Result, Status
from sproxy.output import Outputter
from sproxy.output.text import clean_line

_MAX_NAMES = 10


class Report:
    """One job's output. Unless it must print in order, it keeps no device's value."""

    def __init__(
        self, request: Request, outputter: Outputter, out: Stream, messages: Messages
    ) -> None:
        self._request, self._outputter = request, outputter
        self._out, self._messages = out, messages
        self._names: dict[Status, list[str]] = {status: [] for status in Status}
        #: With --fail-on-change, the devices that were changed or have a change pending.
        self.changed: list[str] = []
        self._fallbacks: dict[str, list[str]] = {}

    def show(self, results: Iterable[Result], devices: Sequence[str]) -> bool:
        """Print every result, even if the stream fails. Return whether all devices are ok."""
        request, outputter, out = self._request, self._outputter, self._out
        started = time.monotonic()
        held: dict[str, Result] = {}
        in_order = request.static or outputter.collects
        bar = self._progress(len(devices))
        write = bar.write if bar else out.write
        # However the loop ends, what has finished is printed and the document is closed.
        with ExitStack() as finish:
            finish.callback(lambda: out.write(outputter.end()))
            finish.callback(self._write_in_order, held, devices)
            if bar:
                finish.callback(bar.close)
            for done, result in enumerate(results, start=1):
                self._names[result.status].append(result.device)
                if result.fallback:
                    self._fallbacks.setdefault(result.fallback, []).append(result.device)
                if request.fail_on_change and changed(result.value, request.words[:2]):
                    self.changed.append(result.device)
                if not (request.hide_timeout and result.status is Status.TIMEOUT):
                    if in_order:
                        held[result.device] = result
                    else:
                        self._write(result, write, len(devices) - done)
                    if not result.ok and self._is_unseen():
                        self._tell(result)
                if bar:
                    bar.update(done, done - len(self._names[Status.OK]))
        self._conclude(len(devices), time.monotonic() - started)
        return len(self._names[Status.OK]) == len(devices)

    def _progress(self, total: int) -> Progress | None:
        # The reader of a pipe may print on the same terminal, through the bar.
        wanted = self._request.progress or (total > 1 and not self._out.is_pipe)
        if not (wanted and self._messages.obeys_escapes):
            return None
        color = self._messages.wants_color(self._request.color)
        return Progress(total, self._out, self._messages, color)

    def _write(self, result: Result, write: Callable[[str], None], remaining: int) -> None:
        if self._out.error:
            return
        write(self._outputter.add(result))
        if self._out.error and remaining:
            self._messages.say(
                f"sproxy: {self._out.name} takes no more; the job goes on (Ctrl-C stops it)"
            )

    def _write_in_order(self, held: dict[str, Result], devices: Sequence[str]) -> None:
        for name in sorted(held) if self._outputter.sorts else devices:
            if name in held:
                self._write(held.pop(name), self._out.write, 0)

    def _is_unseen(self) -> bool:
        """Whether a failure would pass unnoticed if it were only among the results."""
        return bool(self._request.out_file or self._out.error) or not self._outputter.shows_failures

    def _tell(self, result: Result) -> None:
        cause = " ".join((result.error or "").split())
        self._messages.say(clean_line(f"sproxy: {result.device}: {result.status}: {cause}"))

    def _conclude(self, total: int, seconds: float) -> None:
        request = self._request
        for login, devices in sorted(self._fallbacks.items()):
            where = f"{len(devices)} of {total}: {first_few(sorted(devices), _MAX_NAMES)}"
            self._messages.say(clean_line(f"sproxy: fell back to {login} on {where}"))
        if self.changed:
            names = sorted(self.changed)
            listed = ", ".join(names[:_MAX_NAMES]) + ", ..." * (len(names) > _MAX_NAMES)
            self._messages.say(clean_line(f"sproxy: changes on {len(names)} of {total}: {listed}"))
        lost = self._out.error and len(self._names[Status.OK]) < total
        if request.summary or request.verbose or lost:
            self._messages.say(self._summary(total, seconds))
        elif request.hide_timeout and (hidden := len(self._names[Status.TIMEOUT])):
            self._messages.say(f"sproxy: {hidden} of {total} timed out, hidden by --hide-timeout")

    def _summary(self, total: int, seconds: float) -> str:
        lines = [f"Summary: {total} device{'s' * (total != 1)} in {seconds:.1f} s"]
        for status, names in self._names.items():
            if not names and status is not Status.OK:
                continue
            shown = sorted(names)
            if not self._request.verbose:
                shown = [] if status is Status.OK else shown[:_MAX_NAMES]
            more = f" and {len(names) - len(shown)} more" if 0 < len(shown) < len(names) else ""
            line = f"  {status.value:<12}{len(names):>{len(str(total))}}  {', '.join(shown)}{more}"
            lines.append(clean_line(line.rstrip()))
        return "\n".join(lines)
