"""HTTP connections that are closed when no request comes."""

from __future__ import annotations

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

#: Seconds in which a request's headers must arrive, from the connection or the last response.
HEADER_SECONDS = 10.0


class ImpatientProtocol(H11Protocol):
    """uvicorn limits only the wait after a response, and any byte ends that wait for good."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()

    def on_response_complete(self) -> None:
        self._expect_request()  # first, as a request that is waiting begins in the call below
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def _expect_request(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(HEADER_SECONDS, self._close_if_idle, self.cycle)

    def _close_if_idle(self, last_request: object) -> None:
        if self.cycle is last_request:
            self.transport.close()
