"""The routes."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Path, Query, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from fastapi.security import APIKeyHeader, HTTPBearer
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from sproxy import __version__
from sproxy.core.errors import SproxyError, UsageError
from sproxy.core.results import printed
from sproxy.jobs.execution import describe
from sproxy.jobs.history.reading import NoSuchJob
from sproxy.jobs.redaction import as_asked, masked
from sproxy.server.api import schemas
from sproxy.server.api.caller import Caller, shown_job, shown_result
from sproxy.server.api.gate import Gate, encode, refusal, reply
from sproxy.server.api.tokens import Forbidden, Tokens
from sproxy.server.bus import Subscription
from sproxy.server.jobs import Busy, ServerJob
from sproxy.server.process import Server

MAX_REQUESTS = 100
#: Seconds between an event stream's signs of life, and its checks that the token still holds.
_HEARTBEAT = 5.0
#: Seconds between looks at a job that another process runs.
_POLL = 0.5
_STATUSES = ((Forbidden, 403), (NoSuchJob, 404), (Busy, 429), (UsageError, 400), (Exception, 500))
_ERRORS = (
    ("4XX", "400: a bad request, or no device matched. 401: no valid token. 403: beyond the "
     "token's or the API's limits. 404: no such job. 413: too large. 429: the queue is full."),
    ("5XX", "500: a roster, pillar or extension is broken. 503: the config or a token is."),
)  # fmt: skip


async def _caller(request: Request) -> Caller:
    return Caller(request.app.state.server, request.scope["sproxy.token"])


async def _known_query(request: Request) -> None:
    """`POST /run?test=true` must not pass for a dry run, and make a real change."""
    known = [field.alias for field in request.scope["route"].dependant.query_params]
    for key in request.query_params:
        if key not in known:
            hint = f"it takes only {', '.join(known)}" if known else "it takes none"
            hint += ", so put it in the body" * (request.method == "POST")
            raise UsageError(f"this route has no query parameter {key[:50]!r}; {hint}")


Who = Annotated[Caller, Depends(_caller)]
Jid = Annotated[str, Path(pattern="^[0-9]{20}$")]
Requests = Annotated[list[schemas.JobRequest], Field(min_length=1, max_length=MAX_REQUESTS)]


def build_app(server: Server, tokens: Tokens) -> Gate:
    app = FastAPI(
        title="sproxy",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Generated clients name their methods after these.
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.server, app.state.tokens = server, tokens
    app.get("/health", response_model=schemas.Health)(health)
    routes = APIRouter(
        # The gate checks the token. These only describe it.
        dependencies=[
            Security(HTTPBearer(auto_error=False)),
            Security(APIKeyHeader(name="X-Auth-Token", auto_error=False)),
            Depends(_known_query),
        ],
        responses={code: {"model": schemas.Error, "description": text} for code, text in _ERRORS},
    )
    queued: Any = {202: {"model": schemas.Job, "description": "The job is queued."}}
    routes.post("/run", response_model=schemas.Job | schemas.SaltReply, responses=queued)(run)
    routes.post("/preview", response_model=schemas.Preview)(preview)
    routes.get("/jobs", response_model=schemas.JobList)(list_jobs)
    routes.get("/jobs/{jid}", response_model=schemas.Job)(read_job)
    routes.delete("/jobs/{jid}", response_model=schemas.Job)(cancel_job)
    result = {"$ref": "#/components/schemas/DeviceResult"}
    for path, route, kind, item in (
        ("/jobs/{jid}/results", stream_results, _Lines, result),
        ("/events", follow_events, _ServerSent, schemas.Event.model_json_schema()),
    ):
        # With the stream's own class, its errors would be described as streams too.
        each: Any = {200: {"content": {kind.media_type: {"schema": item}}}}
        routes.get(path, response_class=Response, responses=each)(route)
    app.include_router(routes)
    for error in (SproxyError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(error, _explain)
    return Gate(app, tokens)


class _Lines(StreamingResponse):
    media_type = "application/x-ndjson"


class _ServerSent(StreamingResponse):
    media_type = "text/event-stream"
    subscription: Subscription

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.subscription:
            await super().__call__(scope, receive, send)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        headers = dict(error.headers or {})
        path = getattr(request.scope.get("route"), "path", "")
        if error.status_code == 405 and (methods := request.app.openapi()["paths"].get(path)):
            headers["Allow"] = ", ".join(methods).upper()  # Starlette names only the first route's
        text = f"{error.detail}; /openapi.json lists the routes"
        return refusal(error.status_code, text, **headers)
    if isinstance(error, RequestValidationError):
        return refusal(400, _faults(error))
    status = next(status for kind, status in _STATUSES if isinstance(error, kind))
    headers = {"retry_after": "1"} if status == 429 else {}
    return refusal(status, request.app.state.server.mask(describe(error)), **headers)


def _faults(error: RequestValidationError) -> str:
    """Name the fields and never their values. Of a union's complaints, the deepest are meant."""
    faults = []
    for fault in error.errors():
        names = [part for part in fault["loc"][1:] if str(part).isidentifier()]
        names = [name for name in names if name not in ("JobRequest", "str", "int")]
        faults.append(f"{names[-1]}: {fault['msg']}" if names else f"the body: {fault['msg']}")
    named = [text for text in faults if not text.startswith("the body")]
    return "; ".join(list(dict.fromkeys(named or faults))[:5])[:1000]


class _Bell:
    """Lets another thread wake a coroutine."""

    def __init__(self) -> None:
        self._loop, self._rung = asyncio.get_running_loop(), asyncio.Event()

    def ring(self) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._rung.set)

    async def wait(self, seconds: float | None = None) -> None:
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._rung.wait(), seconds)
        self._rung.clear()


@contextlib.contextmanager
def _watching(job: ServerJob, when: Callable[[], bool] = lambda: True) -> Iterator[_Bell]:
    bell = _Bell()

    def watcher() -> None:
        if when():
            bell.ring()

    job.watchers.add(watcher)
    try:
        yield bell
    finally:
        job.watchers.discard(watcher)


async def _finish(job: ServerJob, seconds: float | None = None) -> None:
    with _watching(job, lambda: job.finished) as bell:
        if not job.finished:
            await bell.wait(seconds)


async def _show(caller: Caller, job: ServerJob, status: int = 200) -> Response:
    return await run_in_threadpool(
        lambda: reply(shown_job(job, whole=caller.reads_whole(job)), status)
    )


def _finished_elsewhere(caller: Caller, jid: str) -> dict[str, Any]:
    stored = caller.stored(jid)
    if stored["state"] != "finished":
        raise UsageError(f"job {jid} was not started by this server; poll GET /jobs/{jid}")
    return stored


async def health() -> Response:
    """Whether the server is up. This is the only route that needs no token."""
    return reply({"status": "ok"})


async def run(caller: Who, asked: Annotated[schemas.JobRequest | Requests, Body()]) -> Response:
    """Run a function. The status says whether the job ran; `ok` says how its devices did.

    With `client`, the request is salt-sapi's: it may be a form or a list, and the reply is
    `{"return": [...]}`. A list runs in order, and a refused item gives `{"error": ...}`.
    """
    if not isinstance(asked, list) and asked.client is None:
        job = await run_in_threadpool(caller.submit, asked)
        if asked.waits:
            await _finish(job)
        return await _show(caller, job, 200 if asked.waits else 202)
    items, returned = asked if isinstance(asked, list) else [asked], []
    if not all(item.client for item in items):
        raise UsageError("each request of a list needs `client`: sproxy or sproxy_async")
    for item in items:
        try:
            returned.append(await _run_as_salt(caller, item))
        except SproxyError as exc:
            if len(items) == 1:
                raise
            returned.append({"error": caller.mask(str(exc))})
    return await run_in_threadpool(reply, {"return": returned})


async def _run_as_salt(caller: Caller, asked: schemas.JobRequest) -> dict[str, Any]:
    job = await run_in_threadpool(caller.submit, asked)
    if not asked.waits:
        return {"jid": job.jid, "tag": f"proxy/runner/{job.jid}", "minions": job.devices}
    await _finish(job)
    shown = as_asked if caller.reads_whole(job) else masked
    return {result.device: printed(shown(result)) for result in job.results}


def preview(caller: Who, asked: schemas.TargetRequest) -> Response:
    """List the devices that a target selects, among those that the token may use."""
    return reply({"devices": caller.preview(asked)})


def list_jobs(caller: Who, limit: Annotated[int, Query(ge=1)] = 100) -> Response:
    """List the server's latest jobs, newest first."""
    return reply({"jobs": [shown_job(job, details=False) for job in caller.jobs()[:limit]]})


async def read_job(
    caller: Who,
    jid: Jid,
    wait: Annotated[
        float, Query(ge=0, le=schemas.MAX_TIMEOUT, description="Seconds to wait for its end.")
    ] = 0,
) -> Response:
    """Give a job and its results so far. One that the server no longer holds is read from disk."""
    try:
        job = await run_in_threadpool(caller.job, jid)
    except NoSuchJob:
        limit = time.monotonic() + wait
        while True:
            stored = await run_in_threadpool(caller.stored, jid)
            if stored["state"] == "finished" or (left := limit - time.monotonic()) <= 0:
                return await run_in_threadpool(reply, stored)
            await asyncio.sleep(min(left, _POLL))
    if wait:
        await _finish(job, wait)
    return await _show(caller, job)


async def cancel_job(caller: Who, jid: Jid) -> Response:
    """Stop a job as Ctrl-C would, and give it once every device has a result."""
    try:
        job = await run_in_threadpool(caller.cancel, jid)
    except NoSuchJob:
        return await run_in_threadpool(lambda: reply(_finished_elsewhere(caller, jid)))
    await _finish(job)
    return await _show(caller, job)


async def stream_results(caller: Who, jid: Jid) -> Response:
    """Give each device's result as a line of JSON, from the first, until the job has finished."""
    try:
        job = await run_in_threadpool(caller.job, jid)
    except NoSuchJob:
        stored = await run_in_threadpool(_finished_elsewhere, caller, jid)
        return _Lines(encode(result) + "\n" for result in stored["results"].values())

    async def lines() -> AsyncIterator[str]:
        sent, whole = 0, caller.reads_whole(job)
        with _watching(job) as bell:
            while not job.finished or sent < len(job.results):
                if fresh := job.results[sent : sent + 100]:
                    sent += len(fresh)
                    yield "".join(encode(shown_result(result, whole)) + "\n" for result in fresh)
                else:
                    await bell.wait()

    return _Lines(lines())


async def follow_events(
    request: Request,
    tag: Annotated[str, Query(max_length=256, description="A glob on the tag.")] = "*",
) -> Response:
    """Follow events from now on, as server-sent events. Each `data:` line is one envelope."""
    server, tokens = request.app.state.server, request.app.state.tokens

    def admitted() -> Caller | None:
        token = tokens.owner(request.scope["sproxy.secret"])
        return token and Caller(server, token).prepared()

    first = await run_in_threadpool(admitted)
    bell = _Bell()
    subscription = server.bus.subscribe(tag, bell.ring)

    async def events() -> AsyncIterator[str]:
        caller, checked, told = first, time.monotonic(), 0
        yield ": following\n\n"
        while caller:
            if event := subscription.get(0):
                if caller.sees_event(event):
                    yield f"data: {encode(event.envelope())}\n\n"
                await asyncio.sleep(0)
            elif subscription.closed:
                return
            else:
                await bell.wait(_HEARTBEAT)
            if lost := subscription.lost - told:
                told += lost
                yield f"event: lost\ndata: {lost}\n\n"
            if time.monotonic() - checked >= _HEARTBEAT:
                try:
                    caller, checked = await run_in_threadpool(admitted), time.monotonic()
                except SproxyError:
                    return
                yield ": alive\n\n"

    headers = {"cache-control": "no-store", "x-accel-buffering": "no"}
    response = _ServerSent(events(), headers=headers)
    response.subscription = subscription
    return response
