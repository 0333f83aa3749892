"""What `sproxy` does with a request: run a job, or answer a question about the config."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sproxy.cli import about, process
from sproxy.cli.grammar import FUNCTION
from sproxy.cli.logs import Logs, logging_for
from sproxy.cli.options import Request
from sproxy.cli.stale_reports import fail_reports
from sproxy.cli.streams import Messages, Stream, opened
from sproxy.core import exit_codes
from sproxy.core.errors import NoFunction, SproxyError, UsageError
from sproxy.output import Outputter, Style, outputter, usual_outputter
from sproxy.output.text import clean_block

if TYPE_CHECKING:
    from sproxy.cli.report_files import ReportFiles
    from sproxy.cli.returners import Returners
    from sproxy.context import Context
    from sproxy.jobs.client import Client
    from sproxy.jobs.events import Publish
    from sproxy.jobs.observer import Observer
    from sproxy.jobs.request import Request as JobRequest
    from sproxy.jobs.run import Run


class Command:
    """One invocation. Each action of the option table is the method of that name."""

    def __init__(
        self, request: Request, stdout: Stream, messages: Messages, interrupts: process.Interrupts
    ) -> None:
        self._request, self._interrupts = request, interrupts
        self._out, self._messages = stdout, messages
        self._stdout = stdout
        self._stack = ExitStack()
        self._logs: Logs
        self._code = exit_codes.OK
        #: The exit code of an error: once a job has started, "nothing was run" would be untrue.
        self._error_code = exit_codes.NOTHING_RUN

    def execute(self, detach: Callable[[], None] | None = None) -> int:
        """With --async, `detach` lets go of the caller once the job has been accepted."""
        self._detach = detach
        with logging_for(self._request, self._messages) as self._logs:
            try:
                with self._stack:
                    getattr(self, self._request.action)()
            except Exception as error:  # even a fault of ours must not print a secret
                cause = self._logs.shown(self._explain(error))
                self._messages.say(cause)
                self._code = self._error_code
                if self._code == exit_codes.NOTHING_RUN:
                    fail_reports(self._request, self._logs.stored(cause))
        if self._request.out_file == self._out.name and self._messages.tell_problem(self._out):
            self._code = self._code or exit_codes.NOT_OK
        if self._interrupts.seen:
            self._messages.say("sproxy: interrupted")
            return exit_codes.INTERRUPTED
        return self._code

    def _explain(self, error: Exception) -> str:
        if self._request.hard_crash:
            import traceback

            return traceback.format_exc().rstrip()
        if isinstance(error, UsageError):
            from sproxy.cli.hints import hint

            return f"sproxy: {error}\n{hint(error, self._request)}".rstrip()
        if isinstance(error, SproxyError):
            return f"sproxy: {error}"
        return f"sproxy: unexpected {type(error).__name__}: {error}; --hard-crash shows where"

    def run(self) -> None:
        request = self._request
        fail_reports(request, "the run has not finished")  # in case it is killed
        if len(request.words) < 2 and not (request.retry_failed or request.apply_plan):
            missing = f"a function after {request.words[0]!r}" if request.words else "a target"
            raise NoFunction(f"expected {missing}, as in: sproxy 'router*' net.arp")
        client = self._client()
        ctx, asked = self._job(client)
        if request.confirm:
            self._confirm(client, ctx, asked)
        elif request.save_plan:
            from sproxy.jobs.saved_plan import Saving

            self._run(client, ctx, asked, Saving(ctx, request.save_plan))
        else:
            self._run(client, ctx, asked)

    def _job(self, client: Client) -> tuple[Context, JobRequest]:
        from sproxy.cli.plans import delivery_of
        from sproxy.config.arguments import parse_words
        from sproxy.jobs.request import Request as JobRequest

        request = self._request
        delivery = delivery_of(request)
        if request.apply_plan:
            from sproxy.jobs import saved_plan

            plan = saved_plan.read(request.apply_plan)
            plan.refuse_others(request.settings)
            ctx = client.context(**plan.settings)
            return ctx, plan.as_request(ctx, delivery)
        ctx = client.context()
        (target, function, *words), among = self._words(ctx)
        args, kwargs = parse_words(words, request.no_parse)
        asked = JobRequest(target, function, args, kwargs, request.tgt_type, request.delimiter)
        return ctx, replace(asked, among=among, delivery=delivery)

    def _confirm(self, client: Client, ctx: Context, asked: JobRequest) -> None:
        from sproxy.cli.plans import Review

        review = Review(self._stdout.is_terminal)
        self._run(client, ctx, asked, review, is_last=False)
        if self._code == exit_codes.NOT_OK or self._interrupts.seen:
            self._messages.say("sproxy: nothing was sent, as not every device has a plan")
        elif not review.changing:
            self._messages.say("sproxy: there is nothing to apply")
        elif review.is_approved(self._messages):
            self._code = exit_codes.OK
            self._run(client, client.context(), review.applying(asked))
        else:
            self._messages.say("sproxy: nothing was sent")
            self._code = exit_codes.NOT_OK

    def _run(
        self,
        client: Client,
        ctx: Context,
        asked: JobRequest,
        observer: Observer | None = None,
        is_last: bool = True,
    ) -> None:
        """Only the command's last job goes to report files and returners."""
        from sproxy.changes.journal.unfinished import give_notice
        from sproxy.cli.report import Report
        from sproxy.jobs.run import start

        request, function = self._request, str(asked.function)
        kind = outputter(client.config.output or usual_outputter(function, self._is_for_a_person()))
        kind.vet(function)
        query = None
        if request.where or request.columns or request.sort:
            from sproxy.cli.questions import query_of

            query = query_of(request, ctx, function, kind)
        resident = request.resident
        publish = self._salt_bus(client) if request.events else resident and resident.publish
        files, returners = self._destinations(ctx) if is_last else (None, None)
        if files:
            files.vet(function)
        events = None
        if publish:
            from sproxy.jobs.events import Events

            events = Events(publish, summary=request.summary or bool(resident))
        observers = [each for each in (returners, events, files, observer) if each]
        if asked.delivery.has_phases:
            from sproxy.cli.plans import Announcing

            observers.append(Announcing(self._messages, self._logs))
        run = self._stack.enter_context(start(ctx, asked, observers))
        if function != "net.rollback":
            give_notice(ctx, run.devices)
        formatter = self._open(kind, run.jid)
        formatter.style = replace(
            formatter.style,
            function=run.function,
            test=run.test,
            fail_on_change=request.fail_on_change,
            state_output=client.config.state_output,
            state_verbose=client.config.state_verbose,
        )
        if query:
            from sproxy.cli.questions import answering

            formatter = self._stack.enter_context(answering(formatter, query, self._messages))
        if request.show_jid or request.verbose:
            self._messages.say(f"jid: {run.jid}")
        self._interrupts.cancel, self._error_code = run.cancel, exit_codes.NOT_OK
        self._interrupts.abandon = run.abandon
        if self._detach:
            self._hand_over(run, kind)
            self._detach()
        if returners:
            self._stack.callback(returners.wait)
        if files:
            self._stack.callback(self._write_reports, files, formatter.style, run.devices)
        run.begin()  # the returners fork, which must come before any thread
        report = Report(request, formatter, self._out, self._messages)
        if not report.show(run, run.devices):
            self._code = exit_codes.NOT_OK
        elif report.changed:
            self._code = exit_codes.CHANGED
        if not is_last:
            self._interrupts.cancel = None  # so that Ctrl-C at the question ends the command

    def _is_for_a_person(self) -> bool:
        """An option that only `nested` or `highstate` obeys asks for that outputter."""
        request = self._request
        if request.indent is not None or request.settings.keys() & {
            "state_output",
            "state_verbose",
        }:
            return False
        return self._stdout.is_terminal and not (request.out_file or request.background)

    def _words(self, ctx: Context) -> tuple[list[str], list[str] | None]:
        """The target, function and arguments; and the only devices that may be chosen, if any."""
        if not self._request.retry_failed:
            return self._request.words, None
        from sproxy.cli.retry import Retry

        retry = Retry(ctx, self._request)
        return retry.words, list(retry.failed)

    def _destinations(self, ctx: Context) -> tuple[ReportFiles | None, Returners | None]:
        """Where results go, beside the normal output."""
        request, files, returners = self._request, None, None
        if request.returners:
            from sproxy.cli.returners import Returners

            returners = Returners(ctx, request)
        if request.reports:
            from sproxy.cli.report_files import ReportFiles

            files = ReportFiles(request.reports, request.out_file)
        recorded = ctx.config.job_history and not request.lab
        if request.background and not (recorded or files or returners or request.out_file):
            why = "--lab keeps no history" if request.lab else "job_history is off"
            raise UsageError(f"--async would lose the results, as {why}; add --out-file PATH")
        return files, returners

    def _hand_over(self, run: Run, kind: type[Outputter]) -> None:
        if "output" in self._request.settings and not self._request.out_file:
            self._stdout.write(kind(Style()).document({"jid": run.jid}))
        else:
            self._stdout.write(f"Executed command with job ID: {run.jid}\n")

    def _write_reports(self, files: ReportFiles, style: Style, devices: list[str]) -> None:
        if not files.write(style, devices, self._messages):
            self._code = exit_codes.NOT_OK

    def _salt_bus(self, client: Client) -> Publish:
        from sproxy.hosts.salt.bus import master_options, open_bus

        return self._stack.enter_context(open_bus(master_options(client.config.folder)))

    def preview(self) -> None:
        request = self._request
        if not (request.words or request.retry_failed):
            raise UsageError("expected a target, as in: sproxy 'router*' --preview-target")
        client = self._client()
        (target, *rest), among = self._words(client.context())
        # The rest of a command may follow, but not the rest of an unquoted expression.
        if rest and not FUNCTION.fullmatch(rest[0]):
            raise UsageError(f"{rest[0]!r} is not a function; put the whole target in quotes")
        names = client.preview(target, tgt_type=request.tgt_type, delimiter=request.delimiter)
        if among is not None:
            names = list(filter(set(among).__contains__, names))
        self._print(names, client.config.output or "nested")

    def hosts(self) -> None:
        if self._request.words:
            raise UsageError("--hosts takes no target; use --preview-target to try one")
        client = self._client()
        self._print(client.preview("*"), client.config.output or "nested")

    def doc(self) -> None:
        # As in salt-sproxy, a target may come first; it makes no difference.
        name = self._request.words[:2][-1] if self._request.words else "*"
        docs = about.described(self._client().context(), "" if name == "*" else name)
        if "output" in self._request.settings:
            self._print(docs, "")
            return
        from textwrap import indent

        entries = (f"{name}:\n{indent(text.rstrip(), '    ')}\n" for name, text in docs.items())
        self._open(Outputter)
        self._out.write(clean_block("\n".join(entries)))

    def config_dump(self) -> None:
        ctx = self._client().context()
        self._print(ctx.secrets.mask_data(ctx.config.raw), "yaml")

    def versions(self) -> None:
        self._print(about.versions(), "txt")

    def _print(self, data: Any, default: str) -> None:
        formatter = self._open(outputter(self._request.settings.get("output", default)))
        self._out.write(formatter.document(data))

    def _open(self, kind: type[Outputter], jid: str = "") -> Outputter:
        """Called as late as can be, so that a mistyped command leaves the output file alone."""
        request = self._request
        if request.out_file:
            self._out = self._stack.enter_context(opened(request.out_file, append=request.append))
        color, ascii_only = self._out.wants_color(request.color), self._out.encoding != "utf-8"
        return kind(Style(color, request.indent, ascii_only, jid, width=self._out.width))

    def _client(self) -> Client:
        from sproxy.cli.setup import open_client

        return self._stack.enter_context(open_client(self._request, self._logs, self._messages))
