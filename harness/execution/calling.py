"""Call a program on a list of inputs, in the sandbox."""

from collections.abc import Generator, Sequence

from harness.execution.sandbox import RETURNED, Job, Launcher, Process, Stopped

MOST_BYTES = 256 << 20


def call_each(
    launcher: Launcher,
    job: Job,
    inputs: str,
    seconds: Sequence[float],
    most_bytes: int = MOST_BYTES,
    timed: bool = False,
) -> Generator[bytes | Stopped, None, None]:
    """For each input in turn, the encoded value or what went wrong. Close the generator to stop early.

    One process takes them all, unless an input ends it. Raises Stopped if the program does not load.
    """
    done = 0
    while done < len(seconds):
        with Process(launcher, job) as process:
            process.wait_loaded()
            process.call(inputs, seconds[done:], start=done, timed=timed)
            for limit in seconds[done:]:
                done += 1
                try:
                    reply = process.reply(limit, most_bytes)
                except Stopped as stopped:
                    process.end()
                    yield stopped
                    break
                yield reply[1:] if reply[:1] == RETURNED else Stopped.from_reply(reply)


def split_time(reply: bytes) -> tuple[bytes, float]:
    """A timed reply's value and CPU time."""
    value, _, seconds = reply.rpartition(b"\t")
    return value, float(seconds)
