"""Many requests in flight at once, within a budget."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.errors import HarnessError
from harness.records import Request, Response


@dataclass
class Budget:
    """A request is sent only if its worst case still fits, so a limit is not passed."""

    limit: float | None
    worst_case: Callable[[Request], float]
    spent: float = 0.0


def dispatch(
    requests: Sequence[Request],
    answer: Callable[[Request], Response],
    concurrency: int,
    budget: Budget,
    stopping: threading.Event,
) -> Iterator[tuple[int, Response]]:
    """When something ends the work, the answers in flight are still collected: they have been paid for."""
    to_send: queue.SimpleQueue[int | None] = queue.SimpleQueue()
    done: queue.SimpleQueue[tuple[int, Response | Exception | None]] = queue.SimpleQueue()

    def work() -> None:
        while (place := to_send.get()) is not None:
            try:
                done.put((place, None if stopping.is_set() else answer(requests[place])))
            except Exception as error:
                stopping.set()
                done.put((place, error))

    # Daemon threads, so that Ctrl-C does not wait for a server that hangs.
    workers = [threading.Thread(target=work, daemon=True) for _ in range(min(concurrency, len(requests)))]
    for worker in workers:
        worker.start()
    reserved: dict[int, float] = {}
    sent, fatal = 0, None
    room = 1  # the first request goes alone, so a wrong key or name costs one call
    try:
        while True:
            while not fatal and sent < len(requests) and len(reserved) < room:
                cost = budget.worst_case(requests[sent])
                if budget.limit is not None and budget.spent + sum(reserved.values()) + cost > budget.limit:
                    break
                reserved[sent] = cost
                to_send.put(sent)
                sent += 1
            if not reserved:
                break
            place, outcome = done.get()
            # More are queued than there are threads, so that none waits for this one to hand it the next.
            cost, room = reserved.pop(place), 2 * concurrency
            if isinstance(outcome, Exception):
                fatal = fatal or outcome
            elif outcome is not None:
                budget.spent += 0.0 if outcome.error else cost if outcome.cost is None else outcome.cost
                yield place, outcome
    finally:
        stopping.set()
        for _ in workers:
            to_send.put(None)
    if fatal:
        raise fatal
    if sent < len(requests):
        raise HarnessError(
            f"Stopped at the budget of ${budget.limit:g}, having spent ${budget.spent:.4f} with "
            f"{len(requests) - sent:,} requests left. Run it again, with a higher budget= if need be, to go on."
        )
