"""Slows a job's logins down when a bastion or a TACACS server turns them away for their number."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from sproxy.connections.transport.logins import credential
from sproxy.core.errors import LoginRefused, Unreachable

if TYPE_CHECKING:
    from sproxy.connections.link import Link
    from sproxy.connections.transport.endpoint import Endpoint

T = TypeVar("T")

#: Fewer logins at a time than this overload nothing, so a refusal among them is meant.
CROWD = 10
#: The seconds between redials at one gateway, and the most redials for one device.
_REDIAL_INTERVAL = 0.1
_MOST_REDIALS = 6
#: After this many hang-ups in a row on redials, the gateway is broken and not busy.
_HOPELESS = 20


class PasswordRefused(LoginRefused):
    """The device was sent its password, and did not take it."""


class HungUp(Unreachable):
    """The connection was closed before any password was sent, as sshd does past MaxStartups."""


@dataclass
class _Gateway:
    """What several devices' connections pass through: a ProxyCommand's bastion, or one address."""

    dialling: int = 0
    was_shared: bool = False
    failed_redials: int = 0
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass
class _Logins:
    """A job's logins in one process. Only the event loop uses this."""

    under_way: int = 0
    gateways: dict[Hashable, _Gateway] = field(default_factory=dict)


async def log_in(link: Link, endpoint: Endpoint, attempt: Callable[[], Awaitable[T]]) -> T:
    """Log in. If a password that other devices take is refused in a crowd, try it once more."""
    if link.main is not None or link.changing:  # a revert timer may be running
        return await _redialling(link, endpoint, attempt)
    pace, logins = link.loop.pace, link.loop.once("logins", _Logins)
    logins.under_way += 1
    crowd = logins.under_way
    try:
        try:
            return await _at_pace(link, endpoint, attempt)
        except PasswordRefused:
            accepted = pace.lately_accepted(time.monotonic())
            key = credential(endpoint.username, endpoint.password or "")
            is_crowded = max(crowd, logins.under_way) + accepted >= CROWD or pace.is_limited
            if not (is_crowded and pace.may_retry and link.loop.guard.proven(key)):
                raise
            pace.note_refusal(time.monotonic())
            if not await _may_retry(link, key + pace.job):
                pace.give_up()
                raise
        return await _retry(link, endpoint, attempt, key + pace.job)
    finally:
        logins.under_way -= 1


async def _may_retry(link: Link, key: bytes) -> bool:
    """Second tries have a lock-out guard's record of their own: few go until one has got in."""
    turn: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

    def settle(allowed: bool) -> None:
        if not turn.done():
            turn.set_result(allowed)
        elif allowed:  # the device's work has ended meanwhile
            link.loop.guard.tell(key, None, True)

    link.loop.guard.ask(key, lambda allowed: link.loop.soon(settle, allowed))
    try:
        while not turn.done():
            await _pause(link, 0.1)
    except asyncio.CancelledError:
        if not turn.cancel() and turn.result():
            link.loop.guard.tell(key, None, True)
        raise
    return turn.result()


async def _retry(
    link: Link, endpoint: Endpoint, attempt: Callable[[], Awaitable[T]], key: bytes
) -> T:
    accepted = None
    try:
        connection = await _at_pace(link, endpoint, attempt)
        accepted = True
    except PasswordRefused:
        accepted = False
        link.loop.pace.note_meant()
        raise
    finally:
        link.loop.guard.tell(key, accepted, True)
    return connection


async def _at_pace(link: Link, endpoint: Endpoint, attempt: Callable[[], Awaitable[T]]) -> T:
    pace = link.loop.pace
    while delay := pace.take_turn(time.monotonic()):
        link.phase = "waiting to log in, as other logins were refused"
        await _pause(link, delay)
    connection = await _redialling(link, endpoint, attempt)
    pace.note_accepted(time.monotonic())
    return connection


async def _redialling(link: Link, endpoint: Endpoint, attempt: Callable[[], Awaitable[T]]) -> T:
    """Dial again, in turn, if a gateway hangs up that other devices have been using as well."""
    gateways = link.loop.once("logins", _Logins).gateways
    name = "command" if endpoint.proxy_command else (endpoint.via, endpoint.host, endpoint.port)
    gateway = gateways.setdefault(name, _Gateway())
    gateway.dialling += 1
    gateway.was_shared |= gateway.dialling > 1
    redials = 0
    try:
        while True:
            try:
                connection = await attempt()
            except HungUp:
                gateway.failed_redials += redials > 0
                redials += 1
                may_redial = gateway.was_shared and redials <= _MOST_REDIALS
                if not (may_redial and await _wait_to_redial(link, gateway, redials)):
                    raise
            else:
                gateway.failed_redials = 0
                return connection
    finally:
        gateway.dialling -= 1
        if not gateway.dialling:
            del gateways[name]


async def _wait_to_redial(link: Link, gateway: _Gateway, redials: int) -> bool:
    """Return False if there is no point."""

    async def take_turn() -> bool:
        async with gateway.queue:
            if gateway.failed_redials >= _HOPELESS:
                return False
            await asyncio.sleep(_REDIAL_INTERVAL * link.loop.share * redials)
            return True

    turn = asyncio.ensure_future(take_turn())
    try:
        while not turn.done():
            began = time.monotonic()
            await asyncio.wait([turn], timeout=0.1)
            link.deadline += time.monotonic() - began
    finally:
        turn.cancel()
    return turn.result()


async def _pause(link: Link, seconds: float) -> None:
    """Wait without using up the device's time."""
    link.deadline += seconds
    await asyncio.sleep(seconds)
