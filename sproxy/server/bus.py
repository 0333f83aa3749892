"""The event bus. Every event has one envelope, whoever made it."""

from __future__ import annotations

import fnmatch
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from sproxy.core.errors import UsageError

#: The `id` of an event that is about no device.
SERVER_ID = "sproxy"
MAX_TAG = 4096
#: How many events a subscriber may fall behind by.
BACKLOG = 50_000


def _now() -> str:
    return datetime.now(timezone.utc).replace(tzinfo=None).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Event:
    """Subscribers share it, so none may change its data."""

    tag: str
    #: The device that it is about, or `SERVER_ID`.
    id: str
    data: Mapping[str, Any]
    stamp: str = field(default_factory=_now)
    #: Not in the envelope: the `cause` of the job that made it, for tracing chains of reactions.
    cause: Any = None
    #: Not in the envelope: the function and the devices of the job that it reports on.
    job: tuple[str, tuple[str, ...]] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.tag, str) or not 0 < len(self.tag) <= MAX_TAG:
            raise UsageError(f"an event's tag must be text of 1 to {MAX_TAG} characters")
        if not isinstance(self.data, Mapping):
            raise UsageError("an event's data must be a map, such as {state: down}")

    def envelope(self) -> dict[str, Any]:
        return {"tag": self.tag, "id": self.id, "data": self.data, "_stamp": self.stamp}


class Subscription:
    """The events since it was made, in order. A slow reader never holds up a publisher."""

    def __init__(self, bus: Bus, pattern: str, wake: Callable[[], object] | None) -> None:
        self.pattern = pattern
        self.closed = False
        #: How many events were dropped because the backlog was full.
        self.lost = 0
        self._bus, self._wake = bus, wake
        self._events: deque[Event] = deque()
        self._changed = threading.Condition()

    def get(self, timeout: float | None = None) -> Event | None:
        """The next event; None after `timeout` seconds, or once it is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._events or self.closed, timeout)
            return self._events.popleft() if self._events else None

    def put(self, event: Event) -> None:
        with self._changed:
            first = not self._events
            if len(self._events) < BACKLOG:
                self._events.append(event)
            else:
                self.lost += 1
            self._changed.notify()
        if first and self._wake:
            self._wake()

    def close(self) -> None:
        self._bus.forget(self)
        with self._changed:
            self.closed = True
            self._changed.notify_all()
        if self._wake:
            self._wake()

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *exc: object) -> None:
        self.close()


class Bus:
    """Safe to use from any thread."""

    def __init__(self) -> None:
        self._subscriptions: list[Subscription] = []
        self._lock = threading.Lock()

    @property
    def has_listeners(self) -> bool:
        return bool(self._subscriptions)

    def publish(
        self, tag: str, data: Mapping[str, Any], id: str = SERVER_ID, cause: Any = None
    ) -> Event:
        """`data` must be plain data, with its secrets masked."""
        return self.deliver(Event(tag, id, data, cause=cause))

    def deliver(self, event: Event) -> Event:
        with self._lock:
            for subscription in self._subscriptions:
                if fnmatch.fnmatchcase(event.tag, subscription.pattern):
                    subscription.put(event)
        return event

    def subscribe(
        self, pattern: str = "*", wake: Callable[[], object] | None = None
    ) -> Subscription:
        """Follow the tags that match a glob. `wake` is called when there is something to get."""
        subscription = Subscription(self, pattern, wake)
        with self._lock:
            self._subscriptions.append(subscription)
        return subscription

    def forget(self, subscription: Subscription) -> None:
        with self._lock:
            if subscription in self._subscriptions:
                self._subscriptions.remove(subscription)

    def close(self) -> None:
        for subscription in list(self._subscriptions):
            subscription.close()


class JobEvents:
    """Puts one job's announcements into the envelope."""

    def __init__(self, bus: Bus, cause: Any = None) -> None:
        self._bus, self._cause = bus, cause
        self._devices: tuple[str, ...] = ()
        #: The first announcement does not name the function, so it waits for the second.
        self._first: tuple[str, dict[str, Any]] | None = None

    def __call__(self, tag: str, data: dict[str, Any]) -> None:
        if "fun" not in data:
            self._first, self._devices = (tag, data), tuple(data["minions"])
            return
        device = data.get("id")
        job = (data["fun"], (device,) if device else self._devices)
        first, self._first = self._first, None
        if first:
            self._bus.deliver(Event(first[0], SERVER_ID, first[1], cause=self._cause, job=job))
        self._bus.deliver(Event(tag, device or SERVER_ID, data, cause=self._cause, job=job))
