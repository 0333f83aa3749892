"""`--retry-failed JID`: which devices of an earlier job get another try."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sproxy.cli.grammar import FUNCTION
from sproxy.config.arguments import parse_words
from sproxy.core.effect import Effect
from sproxy.core.errors import UsageError, first_few
from sproxy.jobs.history.reading import History

if TYPE_CHECKING:
    from sproxy.cli.options import Request
    from sproxy.context import Context
    from sproxy.core.results import Result

_MAX_NAMES = 10


class Retry:
    """The function is always typed again: recorded arguments are masked, and so cannot be run."""

    def __init__(self, ctx: Context, request: Request) -> None:
        self._ctx = ctx
        self._job = job = History(ctx.config).job(request.retry_failed or "")
        if job.status == "running":
            raise UsageError(f"job {job.jid} is still running; `sproxyctl jobs show --wait` waits")
        words = request.words
        self._narrowed = request.tgt_type != "glob" or self._starts_with_target(words)
        #: The command line's words, with a target in front.
        self.words = words if self._narrowed else ["*", *words]
        if len(self.words) < 2 and request.action == "run":
            raise UsageError(
                "give the function and its arguments again, as in: "
                f"sproxy --retry-failed {job.jid} {job.function}"
            )
        self.failed = self._find_failed()
        if request.action == "run":
            self._check_change(request)

    def _starts_with_target(self, words: list[str]) -> bool:
        """A name such as `core1.ams` looks like a function, so the modules decide."""
        if not words or not FUNCTION.fullmatch(words[0]):
            return bool(words)
        if words[0] in self._ctx.inventory.devices:
            return True
        second_too = len(words) > 1 and bool(FUNCTION.fullmatch(words[1]))
        return second_too and words[0].partition(".")[0] not in self._ctx.loader.names()

    def _find_failed(self) -> dict[str, Result]:
        ctx, job = self._ctx, self._job
        failed = {r.device: r for r in History(ctx.config).follow(job.jid) if not r.ok}
        if not failed:
            raise UsageError(f"every device of job {job.jid} was ok, so there is nothing to retry")
        if job.folder != (ctx.config.folder and str(ctx.config.folder)):
            ctx.notice(f"job {job.jid} ran with another config folder: {job.folder}")
        if gone := [name for name in failed if name not in ctx.inventory.devices]:
            ctx.notice(
                f"no longer in the roster, and so not retried: {first_few(gone, _MAX_NAMES)}"
            )
        return failed

    def _check_change(self, request: Request) -> None:
        ctx, job, failed = self._ctx, self._job, self.failed
        target, function, *words = self.words
        call = ctx.loader.function(function).bind(*parse_words(words, request.no_parse))
        if not (call.test or ctx.config.test or call.function.trait("read_only")):
            if job.test:
                ctx.notice(f"job {job.jid} was a dry run, and this one is not")
            elif not job.read_only:
                found = ctx.inventory.partition(target, request.tgt_type, request.delimiter)
                possible = {device.name for device in (*found.matched, *found.undecided)}
                unknown = [name for name in failed if failed[name].effect is Effect.UNKNOWN]
                self._doubt([name for name in unknown if name in possible])

    def _doubt(self, names: list[str]) -> None:
        problem = f"job {self._job.jid} may already have changed {first_few(names, _MAX_NAMES)}"
        if names and not self._narrowed:
            raise UsageError(
                f"{problem}: the outcome is unknown. Look first, with --test; then put a target "
                "before the function ('*' for all) to run it again"
            )
        if names:
            self._ctx.notice(f"{problem}; running again, as the target asks")
