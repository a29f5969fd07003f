"""Progress and notices. They go to stderr, which leaves stdout to the result."""

import sys
from typing import Any

from tqdm import tqdm

from harness.terminal import printable

_SECONDS_BETWEEN_LOG_LINES = 20


def announce(message: str) -> None:
    tqdm.write(printable(message), file=sys.stderr)


def progress_bar(label: str, total: int) -> Any:
    interval = 0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES
    # Answers come in bursts, so the estimate uses the mean rate rather than the recent one.
    return tqdm(
        desc=printable(label),
        total=total,
        unit="req",
        file=sys.stderr,
        mininterval=interval,
        smoothing=0,
        delay=0.5,
    )
