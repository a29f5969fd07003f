"""Ordering models: mean win rates, and ranks that do not claim more than the evidence shows."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from harness.stats.intervals import Estimate

Table = Sequence[Sequence[float | None]]


def mean_win_rates(rows: Table, lower_is_better: Sequence[bool | None]) -> list[float | None]:
    """HELM's mean win rate of each row (model). A column with no direction, or one value, is skipped."""
    if not rows:
        return []
    table = np.array(rows, dtype=float).reshape(len(rows), len(lower_is_better))
    rates: list[list[float]] = [[] for _ in rows]
    for column, lower in zip(table.T, lower_is_better, strict=True):
        present = np.flatnonzero(~np.isnan(column))
        if lower is None or len(present) < 2:
            continue
        values = -column[present] if lower else column[present]
        # Equal scores that were summed in another order differ in their last digits.
        ties = np.isclose(values[:, None], values, rtol=1e-12, atol=0)
        wins = np.where(ties, 0.5, values[:, None] > values).sum(axis=1) - 0.5
        for row, count in zip(present, wins, strict=True):
            rates[row].append(count / (len(present) - 1))
    return [float(np.mean(own)) if own else None for own in rates]


def mean_of_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """The plain mean of independent scores, such as one model's on several scenarios, with its interval."""
    measured = [estimate for estimate in estimates if estimate.value is not None]
    if not measured:
        return Estimate(None)
    value, low, high = np.array(measured, dtype=float).T
    mean = float(value.mean())
    if np.isnan(low).any() or np.isnan(high).any():
        return Estimate(mean)
    below, above = (math.hypot(*side) / len(value) for side in (value - low, high - value))
    return Estimate(mean, mean - below, mean + above)


def apart(first: Estimate, second: Estimate) -> bool:
    """Whether two scores differ at the 5% level, judged from their intervals alone (Newcombe's method).

    A paired test on the items is sharper; this needs none.
    """
    if first.value is None or second.value is None:
        return False
    (small, _, small_high), (large, large_low, _) = sorted((first, second), key=lambda e: e.value or 0.0)
    if small is None or large is None or small_high is None or large_low is None:
        return False
    return large - small > math.hypot(small_high - small, large - large_low)


def shared_ranks(
    values: Sequence[float | None], differ: Callable[[int, int], bool], lower_is_better: bool = False
) -> list[int | None]:
    """Ranks in which a model shares the rank of those above it until one of them is clearly better.

    No two models of one rank can be told apart, and the ranks never contradict the order of `values`.
    `differ(i, j)` says whether model i is clearly better than model j, which has the poorer value.
    """
    sign = 1 if lower_is_better else -1
    order = sorted((sign * value, place) for place, value in enumerate(values) if value is not None)
    ranks: list[int | None] = [None] * len(values)
    start = 0
    for value in dict.fromkeys(value for value, _ in order):
        tied = [position for position, entry in enumerate(order) if entry[0] == value]
        above = [place for _, place in order[start : tied[0]]]
        if any(differ(better, order[position][1]) for better in above for position in tied):
            start = tied[0]
        for position in tied:
            ranks[order[position][1]] = start + 1
    return ranks
