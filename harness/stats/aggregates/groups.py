"""Scores made of the groups' means. An item is [group, value]."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from harness.stats.aggregates import Statistic


def lowest(items: Sequence[Any]) -> Statistic:
    return _of_means(items, np.min)


def highest(items: Sequence[Any]) -> Statistic:
    return _of_means(items, np.max)


def gap(items: Sequence[Any]) -> Statistic:
    return _of_means(items, lambda means: np.ptp(means) if len(means) > 1 else np.nan)


def _of_means(items: Sequence[Any], summary: Callable[[np.ndarray], Any]) -> Statistic:
    _, group = np.unique([name for name, _ in items], return_inverse=True)
    values = np.array([value for _, value in items], dtype=float)

    def statistic(weights: np.ndarray) -> float:
        sizes = np.bincount(group, weights)
        means = np.bincount(group, weights * values)[sizes > 0] / sizes[sizes > 0]
        return float(summary(means)) if len(means) else float("nan")

    return statistic
