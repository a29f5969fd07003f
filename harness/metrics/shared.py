"""Work that several metrics of one cell need, done once."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from harness.records import Evidence, Prediction

_Result = TypeVar("_Result")


def once_per_cell(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Remember `function(evidence, *arguments)` on the evidence, so that it is freed with it."""

    @functools.wraps(function)
    def remembered(evidence: Evidence, *arguments: Hashable) -> _Result:
        results = vars(evidence).setdefault("_shared", {})
        if (function, arguments) not in results:
            results[function, arguments] = function(evidence, *arguments)
        return results[function, arguments]

    return remembered


@once_per_cell
def known_values(evidence: Evidence) -> dict[Callable[..., Any], list[float | None]]:
    """By item-level function, its value for each of `evidence.originals`."""
    return {}


def marks(evidence: Evidence, mark: Callable[[Prediction], float]) -> list[float | None]:
    """A comparison's value for each of `evidence.originals`; None where an item has no right answer."""
    known = known_values(evidence)
    if mark not in known:
        known[mark] = [mark(p) if p.instance.answers else None for p in evidence.originals]
    return known[mark]
