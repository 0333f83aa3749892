"""Waiting on a queue, around a fault in Python's SimpleQueue."""

from __future__ import annotations

import queue
from typing import TypeVar

T = TypeVar("T")


def take(inbox: queue.SimpleQueue[T], wait: float | None) -> T:
    """`inbox.get(timeout=wait)`, which blocks for ever if it restarts after its time is up.

    A signal handler restarts it too, so code that may run in the main thread uses `queue.Queue`.
    """
    try:
        return inbox.get_nowait()  # leaves the queue's lock held, so that the wait starts once
    except queue.Empty:
        if wait is not None and wait <= 0:
            raise
        return inbox.get(timeout=wait)
