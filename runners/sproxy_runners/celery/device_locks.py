"""One change at a time on a device, among all the workers of a broker.

A worker lists a device in its own set, and then looks for it in the others' sets. If two do so at
once, at least one sees the other and steps back. Each beat writes the set anew from memory, which
repairs whatever the broker has lost or restored.

A set counts while its worker lives. A worker that is suspended or busy misses its beats, so it
also keeps a subscription open, which the broker sees for as long as the process exists.
"""

from __future__ import annotations

import contextlib
import threading
from typing import Any

import redis

from sproxy.changes.journal.locks import digest_of
from sproxy_runners.celery.broker import FAULTS, PREFIX, Broker

_HOLDERS = f"{PREFIX}:holders"
#: Seconds that workers get to list their devices again, after the broker has started.
_SETTLING = 3


def _set_of(worker: str) -> str:
    return f"{PREFIX}:holds:{worker}"


class DeviceLocks:
    """Any thread may use it."""

    def __init__(self, broker: Broker) -> None:
        self._broker, self._redis, self._me = broker, broker.redis, broker.me
        self._turn = threading.Lock()
        #: The owner of each device that this worker has, by the digest of its address.
        self._owners: dict[str, str] = {}
        self._presence: Any = self._redis.pubsub()

    def try_lock(self, address: str, owner: str) -> bool:
        """False also while the broker cannot say."""
        device = digest_of(address)
        if self._owners.setdefault(device, owner) != owner:
            return False
        with contextlib.suppress(*FAULTS):
            with self._turn:
                pipe = self._redis.pipeline()
                pipe.sadd(_HOLDERS, self._me).sadd(_set_of(self._me), device).execute()
            if not self.is_held_elsewhere(address):
                return True
        self.unlock(address, owner)
        return False

    def unlock(self, address: str, owner: str) -> None:
        device = digest_of(address)
        with self._turn:
            if self._owners.get(device) == owner:
                del self._owners[device]
                with contextlib.suppress(*FAULTS):  # the next beat puts it right
                    self._redis.srem(_set_of(self._me), device)

    def is_held_elsewhere(self, address: str) -> bool:
        """May raise one of FAULTS."""
        if self._has_just_started():
            return True
        others = [name.decode() for name in self._redis.smembers(_HOLDERS) - {self._me.encode()}]
        pipe = self._redis.pipeline(transaction=False)
        for worker in others:
            pipe.sismember(_set_of(worker), digest_of(address))
        for worker, holds in zip(others, pipe.execute(), strict=True):
            if holds and self._lives(worker):
                return True
            if holds:
                self._redis.pipeline().srem(_HOLDERS, worker).delete(_set_of(worker)).execute()
        return False

    def beat(self) -> None:
        """For one thread alone. May raise one of FAULTS."""
        with self._turn:
            pipe = self._redis.pipeline().delete(_set_of(self._me))
            if devices := list(self._owners):
                pipe.sadd(_HOLDERS, self._me).sadd(_set_of(self._me), *devices)
            else:
                pipe.srem(_HOLDERS, self._me)
            pipe.execute()
        with contextlib.suppress(redis.ResponseError):  # the broker's ACL may allow no channels
            if not self._is_subscribed(self._me):
                self._presence.reset()
                self._presence.subscribe(_set_of(self._me))

    def _lives(self, worker: str) -> bool:
        with contextlib.suppress(redis.ResponseError):
            if self._is_subscribed(worker):
                return True
        return self._broker.has_worker(worker)

    def _is_subscribed(self, worker: str) -> bool:
        return bool(self._redis.pubsub_numsub(_set_of(worker))[0][1])

    def _has_just_started(self) -> bool:
        try:
            return bool(self._redis.info("server")["uptime_in_seconds"] < _SETTLING)
        except redis.ResponseError:  # the broker's ACL may not allow the question
            return False
