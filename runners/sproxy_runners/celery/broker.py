"""What callers and workers keep in Redis. Any of it may vanish or come back at any moment.

All but the addresses, the workers' queues and capacities, and the locks is encrypted.
"""

from __future__ import annotations

import logging
import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import kombu
import redis
from kombu.exceptions import KombuError
from redis.backoff import NoBackoff
from redis.retry import Retry

from sproxy.core.errors import SproxyError
from sproxy_runners.celery.cipher import Identity
from sproxy_runners.celery.wire import FORMAT, decode, encode

if TYPE_CHECKING:
    from sproxy_runners.celery.options import Address

log = logging.getLogger("sproxy")
TASK = "sproxy.chunk"
FAULTS = (redis.RedisError, KombuError, OSError)
#: Seconds for any one call, between signs of life, and for which one counts.
TIMEOUT, BEAT, ALIVE = 5, 0.5, 5
#: Seconds for which a worker waits for leave to start a chunk. It starts nothing later.
CLAIM_WAIT = 4
#: Seconds for which a worker must be missing from a working broker to count as gone.
#: No less than CLAIM_WAIT, so that nothing starts after it was given up.
GRACE = 4
_KEEP = 600
PREFIX = f"sproxy{FORMAT}"


def celery_queue(queue: str) -> str:
    return f"{PREFIX}.{queue}"


def url_of(address: Address) -> str:
    """For kombu, which takes TLS settings apart from the URL."""
    login = ":".join(quote(part or "", safe="") for part in (address.username, address.password))
    return f"redis://{login}@{address}" if login != ":" else f"redis://{address}"


def transport_options() -> dict[str, Any]:
    return {
        "socket_timeout": TIMEOUT,
        "socket_connect_timeout": TIMEOUT,
        "socket_keepalive": True,
        "health_check_interval": TIMEOUT,  # a wait for work on a line that went dead ends by this
        "ack_emulation": False,  # the caller offers a lost chunk again, and far sooner
    }


class Broker:
    """Each method may raise one of FAULTS. Only `offer` is for one thread alone."""

    def __init__(self, address: Address, prefix: str) -> None:
        self.address = address
        self._identity = Identity(prefix)
        #: The address of this job or worker, which starts with `prefix`.
        self.me = self._identity.address
        self._kombu: Any = None
        self.redis: Any = redis.Redis(
            address.host,
            address.port,
            address.db,
            address.password,
            username=address.username,
            socket_timeout=TIMEOUT,
            socket_connect_timeout=TIMEOUT,
            retry=Retry(NoBackoff(), 0),
            ssl=address.tls is not None,
            **(address.tls or {}),
        )

    def explain(self, error: BaseException) -> str:
        cause = str(error).rstrip(".") or type(error).__name__
        if self.address.password:
            cause = cause.replace(self.address.password, "********")
        return f"the broker at {self.address} cannot be used ({cause})"

    def require(self) -> None:
        try:
            self.redis.ping()
        except FAULTS as error:
            raise SproxyError(f"{self.explain(error)}; check `celery: broker`") from None

    def send(self, to: str, kind: str, *details: Any) -> None:
        """Encrypt a message of plain data for a job or a worker, and add it to its inbox."""
        self._post(to, self._identity.write(to, [kind, *details]))

    def wake(self) -> None:
        """End the wait in our own `receive`."""
        self._post(self.me, "")

    def _post(self, to: str, letter: str) -> None:
        inbox = f"{PREFIX}:inbox:{to}"
        self.redis.pipeline(transaction=False).rpush(inbox, letter).expire(inbox, _KEEP).execute()

    def receive(self) -> list[Any]:
        """The next message, as `[kind, sender, *details]`, if one comes within a moment."""
        found = self.redis.blpop([f"{PREFIX}:inbox:{self.me}"], 0.25)
        if not (found and found[1]):
            return []
        try:
            sender, (kind, *details) = self._identity.read(found[1])
        except (ValueError, TypeError):
            log.warning("the broker held a message that is not sproxy's; it is ignored")
            return []
        return [[kind, sender, *details]]

    def keep_job(self, workers: Iterable[str], parts: dict[str, Any]) -> None:
        """Leave each worker its own encrypted copy of the job's parts.

        Workers touch a chunk only while these live, which is seconds beyond their caller.
        """
        key = f"{PREFIX}:job:{self.me}"
        kept = {name.decode() for name in self.redis.hkeys(key)}
        pipe = self.redis.pipeline().hset(key, "alive", "")
        for worker in workers:
            for part, data in parts.items():
                if f"{part}:{worker}" not in kept:
                    pipe.hset(key, f"{part}:{worker}", self._identity.write(worker, data))
        pipe.expire(key, 2 * ALIVE).execute()

    def job_part(self, job: str, part: str) -> Any:
        """None if the job has ended, or has not yet seen this worker. May raise ValueError."""
        letter = self.redis.hget(f"{PREFIX}:job:{job}", f"{part}:{self.me}")
        if not letter:
            return None
        sender, data = self._identity.read(letter)
        return data if sender == job else None

    def has_job(self, job: str) -> bool:
        return bool(self.redis.exists(f"{PREFIX}:job:{job}"))

    def end_job(self, job: str) -> None:
        self.redis.delete(f"{PREFIX}:job:{job}", f"{PREFIX}:inbox:{job}")

    def announce(self, worker: str, queues: Iterable[str], capacity: int) -> None:
        pipe = self.redis.pipeline(transaction=False)
        about = encode({"queues": list(queues), "capacity": capacity})
        pipe.set(f"{PREFIX}:worker:{worker}", about, ex=ALIVE)
        pipe.sadd(f"{PREFIX}:workers", worker).expire(f"{PREFIX}:workers", _KEEP)
        pipe.execute()

    def has_worker(self, worker: str) -> bool:
        return bool(self.redis.exists(f"{PREFIX}:worker:{worker}"))

    def retire(self, worker: str) -> None:
        self.redis.delete(f"{PREFIX}:worker:{worker}", f"{PREFIX}:inbox:{worker}")

    def workers(self) -> dict[str, dict[str, Any]]:
        """The `queues` and `capacity` of each living worker."""
        names = [name.decode() for name in self.redis.smembers(f"{PREFIX}:workers")]
        texts = self.redis.mget([f"{PREFIX}:worker:{name}" for name in names]) if names else []
        found = {name: decode(text) for name, text in zip(names, texts, strict=True) if text}
        if gone := set(names) - found.keys():
            self.redis.srem(f"{PREFIX}:workers", *gone)
        return found

    def empty(self, queues: list[str]) -> set[str]:
        pipe = self.redis.pipeline(transaction=False)
        for queue in queues:
            pipe.llen(celery_queue(queue))
        return {queue for queue, length in zip(queues, pipe.execute(), strict=True) if not length}

    def offer(self, queue: str, chunk: str) -> None:
        """Publish a task in Celery's protocol 2, so that no CELERY_* variable can divert it."""
        if self._kombu is None:
            options = transport_options() | {"max_retries": 0}
            self._kombu = kombu.Connection(
                url_of(self.address), ssl=self.address.tls, transport_options=options
            )
        try:
            kombu.Producer(self._kombu.default_channel).publish(
                [[chunk], {}, {}],
                routing_key=celery_queue(queue),
                serializer="json",
                headers={"lang": "py", "task": TASK, "id": str(uuid.uuid4())},
            )
        except FAULTS:
            self._hang_up()
            raise

    def _hang_up(self) -> None:
        connection, self._kombu = self._kombu, None
        if connection is not None:
            try:
                connection.release()
            except FAULTS:
                connection.collect()

    def close(self) -> None:
        self._hang_up()
        self.redis.close()
