"""Keeps an earlier run's report from passing for that of a run which has no results."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise, takewhile

from sproxy.cli.options import Request

NOT_RUN = "nothing was run; standard error says why"
_REPORT_FORMATS = ("junit", "markdown", "html")


def fail_reports(request: Request, cause: str) -> None:
    """Write `cause` as the one failure in each of the request's reports."""
    wanted, output = list(request.reports), request.settings.get("output")
    if request.action == "run" and request.out_file and output in _REPORT_FORMATS:
        wanted += [] if request.append else [f"{output}:{request.out_file}"]
    if wanted:
        from sproxy.cli.report_files import report_failure

        report_failure(wanted, cause)


def reports_in(argv: Sequence[str]) -> list[str]:
    """The reports on a command line that cannot be read as a whole."""
    words = list(takewhile(lambda word: word != "--", argv))
    attached = [word.removeprefix("--report=") for word in words if word.startswith("--report=")]
    return attached + [value for flag, value in pairwise(words) if flag == "--report"]
