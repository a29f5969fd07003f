"""Scores that pool totals over items, so that a long item counts for more than a short one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.stats.aggregates import Statistic, of_sums


def ratio(items: Sequence[Any]) -> Statistic:
    """An item is [numerator, denominator]."""
    return of_sums(items, lambda top, bottom: top / bottom)


def perplexity(items: Sequence[Any]) -> Statistic:
    """An item is [log-probability, the number of tokens or words]."""
    return of_sums(items, lambda logprob, units: np.exp(-logprob / units))
