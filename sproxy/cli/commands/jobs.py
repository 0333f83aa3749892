"""`sproxyctl jobs`: list, show and compare recorded jobs."""

from __future__ import annotations

import argparse
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sproxy.cli.options import Request
from sproxy.cli.report import Report
from sproxy.cli.report_files import ReportFiles, report_failure
from sproxy.cli.streams import Messages, Stream, reserved_stdout
from sproxy.config.keys import Config, load_config
from sproxy.core import exit_codes
from sproxy.core.data import line_diff
from sproxy.core.errors import UsageError
from sproxy.core.results import Result, Status
from sproxy.jobs.history.reading import History, Record
from sproxy.jobs.observer import Observer
from sproxy.output import Outputter, Style, outputter, usual_outputter
from sproxy.output.text import clean_line

#: Jobs in the default listing. With `--out`, all are listed.
_RECENT = 30
_MAX_COMMAND = 60
#: Outputters that lay out rows, and so get a few flat columns.
_TABULAR = ("table", "csv", "markdown", "html", "junit")
#: What differs between any two runs of the same states.
_VOLATILE = ("start_time", "duration")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="the recorded jobs, newest first")
    listing.add_argument("-n", "--limit", type=int, metavar="N", help="only the newest N")
    listing.add_argument("--here", action="store_true", help="only this config folder's")
    show = actions.add_parser("show", help="a job's results")
    show.add_argument("jid", metavar="JID", help="a job's ID, or 'last'")
    show.add_argument("--wait", action="store_true", help="follow it; exit 1 unless all are ok")
    diff = actions.add_parser("diff", help="what differs between two jobs' results")
    diff.add_argument("jids", metavar="JID", nargs=2, help="the earlier job, then the later")
    rollback = actions.add_parser("rollback", help="take back all of a job's commits")
    rollback.add_argument("--test", action="store_true", help="only show what would go back")
    rollback.add_argument("--save", choices=("true", "false"), help="whether to save afterwards")
    rollback.add_argument("-t", "--timeout", metavar="SECONDS", help="for each device")
    rollback.add_argument("--runner", metavar="NAME", help="such as celery")
    rollback.add_argument("--user", metavar="NAME", help="log in as this user")
    rollback.add_argument("--ask-pass", action="store_true", help="ask for the devices' password")
    accept = actions.add_parser("accept", help="keep what an unfinished job has left")
    for action in (rollback, accept):
        action.add_argument("jid", metavar="JID", help="a job's ID, or 'last' for the last change")
    for action in (listing, show, diff, rollback):
        action.add_argument("--out", "--output", metavar="FORMAT", help="json, table, html, ...")
    for action in (listing, show, diff, rollback, accept):
        action.allow_abbrev = False
        action.add_argument(
            "-c", "--config-dir", metavar="DIR", default=argparse.SUPPRESS, help="the config folder"
        )
    for action in (show, diff):
        action.add_argument(
            "--report", action="append", default=[], metavar="FORMAT:PATH", help="also write a file"
        )


def run(args: argparse.Namespace) -> int:
    report_failure(getattr(args, "report", ()), "no report could be made; standard error says why")
    config, messages = load_config(args.config_dir), Messages()
    if args.action in ("rollback", "accept"):
        from sproxy.cli.commands import journal

        return (journal.rollback if args.action == "rollback" else journal.accept)(args, config)
    with reserved_stdout() as stdout:
        jobs = _Jobs(args, config, stdout, messages)
        code: int = getattr(jobs, f"do_{args.action}")()
    return exit_codes.NOT_OK if messages.tell_problem(stdout) else code


class _Jobs:
    def __init__(
        self, args: argparse.Namespace, config: Config, stdout: Stream, messages: Messages
    ) -> None:
        self._args, self._history, self._config = args, History(config), config
        self._out, self._messages = stdout, messages

    def do_list(self) -> int:
        args = self._args
        name = args.out or "table"
        formatter = self._formatter(name, function="jobs")
        limit = _RECENT if args.limit is None and not args.out else args.limit
        if limit is not None and limit < 1:
            raise UsageError("--limit takes a number from 1 up")
        jobs = self._history.jobs(here=args.here)
        records = list(itertools.islice(jobs, limit and min(limit, 1 << 32)))
        rows = [_row(job, name == "csv") if name in _TABULAR else job.as_dict() for job in records]
        if self._out.width and not args.out:
            rows = _for_terminal(records, self._out.width)
        self._out.write(formatter.document(rows))
        if not records:
            self._messages.say(f"sproxyctl: no jobs are recorded in {self._history.path}")
        elif args.limit is None and next(jobs, None):
            self._messages.say(f"sproxyctl: these are the newest {_RECENT}; --limit N shows more")
        return exit_codes.OK

    def do_show(self) -> int:
        history, wait = self._history, self._args.wait
        job = history.job(self._args.jid)
        names = history.devices(job.jid)
        results: Iterable[Result] = history.follow(job.jid, stop=lambda: not wait)
        about = {"jid": job.jid, "function": job.function, "test": job.test}
        code = self._print(results, names, in_order=not wait, **about)
        job = history.job(job.jid)
        self._messages.say(clean_line(_describe(job)))
        return code or (exit_codes.NOT_OK if wait and job.status != "ok" else exit_codes.OK)

    def do_diff(self) -> int:
        old, new = map(self._history.job, self._args.jids)
        before, after = (
            {result.device: result for result in self._history.results(job.jid)}
            for job in (old, new)
        )
        targeted = self._history.devices(old.jid), self._history.devices(new.jid)
        names = list(dict.fromkeys(targeted[1] + targeted[0]))
        sets = [set(devices) for devices in targeted]
        found = []
        for name in names:
            pair = before.get(name), after.get(name)
            was, now = (
                result.status.value if result else "unfinished" if name in devices else "absent"
                for result, devices in zip(pair, sets, strict=True)
            )
            lines = [list(_side(result)) for result in pair]
            if was != now or lines[0] != lines[1]:
                diff = line_diff(lines[0], lines[1], 2)
                found.append(Result(name, Status.OK, {"before": was, "after": now, "diff": diff}))
        code = self._print(found, [r.device for r in found], jid=new.jid, function="jobs diff")
        if (old.function, old.args, old.kwargs) != (new.function, new.args, new.kwargs):
            self._messages.say(clean_line(f"sproxyctl: {_command(old)} against {_command(new)}"))
        self._messages.say(f"{len(found)} of {len(names)} devices differ")
        return code

    def _print(
        self, results: Iterable[Result], names: Sequence[str], in_order: bool = True, **about: Any
    ) -> int:
        config, is_job = self._config, self._args.action == "show"
        about |= {"state_output": config.state_output, "state_verbose": config.state_verbose}
        usual = usual_outputter(about["function"], self._out.is_terminal and is_job)
        formatter = self._formatter(self._args.out or config.output or usual, **about)
        files = ReportFiles(self._args.report)
        formatter.vet(about["function"])
        files.vet(about["function"])
        report = Report(Request(static=in_order), formatter, self._out, self._messages)
        report.show(_observed(results, files), names)
        return (
            exit_codes.OK
            if files.write(formatter.style, names, self._messages)
            else exit_codes.NOT_OK
        )

    def _formatter(self, name: str, **about: Any) -> Outputter:
        color, ascii_only = self._out.wants_color(None), self._out.encoding != "utf-8"
        return outputter(name)(Style(color, ascii_only=ascii_only, width=self._out.width, **about))


def _cut(text: str, width: float) -> str:
    return text if len(text) <= width else text[: int(width) - 3] + "..."


def _command(job: Record, width: float = _MAX_COMMAND) -> str:
    words = [*map(_word, job.args), *(f"{key}={_word(item)}" for key, item in job.kwargs.items())]
    return _cut(" ".join([job.function, *words]), width) + " --test" * job.test


def _word(value: Any) -> str:
    is_bare = isinstance(value, str) and value.isprintable() and value and " " not in value
    return value if is_bare else json.dumps(value, ensure_ascii=False)


def _target(job: Record, width: float = _MAX_COMMAND) -> str:
    text = job.target if isinstance(job.target, str) else ",".join(map(str, job.target))
    text = _cut(text, width / 2)
    return text if job.tgt_type == "glob" else f"{text} ({job.tgt_type})"


def _for_terminal(jobs: list[Record], width: int) -> list[dict[str, Any]]:
    """Fewer columns, so that a job takes one line. Its ID starts with its time."""
    rows = [
        {
            "jid": job.jid,
            "status": job.status,
            "ok": f"{job.counts['ok']}/{job.total}",
            "user": _cut(job.user, width / 6),
            "target": _cut(_target(job), width / 6),
        }
        for job in jobs
    ]
    used = sum(max(len(key), *(len(row[key]) for row in rows)) + 2 for key in next(iter(rows), ()))
    for row, job in zip(rows, jobs, strict=True):
        comment = f"[{job.comment}] " if job.comment else ""
        ending = " --test" * job.test
        command = comment + _command(job, math.inf).removesuffix(ending)
        row["command"] = _cut(command, max(width - used - len(ending), 12)) + ending
    return list(rows)


def _row(job: Record, whole: bool) -> dict[str, Any]:
    """A column that is named as a key of the record holds the same kind of thing."""
    width = math.inf if whole else _MAX_COMMAND
    return {
        "jid": job.jid,
        "started": job.started,
        "status": job.status,
        "ok": job.counts["ok"],
        "total": job.total,
        "duration": round(job.duration, 1),
        "user": job.user,
        "target": _target(job, width),
        "command": _command(job, width),
        **({"comment": job.comment} if job.comment else {}),
    }


def _describe(job: Record) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in job.counts.items() if count)
    comment = f"; {job.comment}" if job.comment else ""
    where = f" as process {job.pid} on {job.host}" if job.status == "running" else ""
    return (
        f"job {job.jid}: {_command(job)} on {_target(job)}, by {job.user} at {job.started}: "
        f"{job.status}{where} after {job.duration:.1f} s ({counts}){comment}"
    )


def _side(result: Result | None) -> Iterator[str]:
    if result:
        yield f"status: {result.status}"
        yield from _lines(result.error, "error") if result.error else ()
        yield from _lines(result.value, "") if result.ok or result.value is not None else ()


def _lines(value: Any, path: str) -> Iterator[str]:
    """A line for each leaf or table row, led by its keys, so that a diff needs no context."""
    lead = f"{path}: " if path else ""
    if isinstance(value, dict) and value:
        for key in sorted(value):
            if not (key in _VOLATILE and "__run_num__" in value):
                yield from _lines(value[key], f"{path}:{key}" if path else key)
    elif isinstance(value, list) and value:
        for item in value:
            yield lead + "- " + json.dumps(item, ensure_ascii=False, sort_keys=True)
    elif isinstance(value, str) and "\n" in value:
        yield f"{lead}|"
        yield from (f"  {line}" for line in value.split("\n"))
    else:
        yield lead + json.dumps(value, ensure_ascii=False)


def _observed(results: Iterable[Result], observer: Observer) -> Iterator[Result]:
    for result in results:
        observer.on_result(result)
        yield result
