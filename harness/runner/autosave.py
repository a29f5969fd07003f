"""Commit responses as they arrive."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_SECONDS_BETWEEN_SAVES = 1.0


@contextmanager
def autosave(save: Callable[[list[T]], None]) -> Iterator[Callable[[T], None]]:
    """Gives a function that queues a value. The queue is saved every second, and on leaving for any reason.

    A thread does it, so that answers already given do not wait, unsaved, while the model works on a slow one.
    """
    waiting: queue.SimpleQueue[T] = queue.SimpleQueue()
    leaving = threading.Event()
    failures: list[Exception] = []

    def keep_saving() -> None:
        last = False
        while not last and not failures:
            last = leaving.wait(_SECONDS_BETWEEN_SAVES)
            try:
                save([waiting.get() for _ in range(waiting.qsize())])
            except Exception as error:
                failures.append(error)

    def add(value: T) -> None:
        if failures:
            raise failures[0]
        waiting.put(value)

    saver = threading.Thread(target=keep_saving, name="autosave")
    saver.start()
    try:
        yield add
    finally:
        leaving.set()
        saver.join()
    if failures:
        raise failures[0]
