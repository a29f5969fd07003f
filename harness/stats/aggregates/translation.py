"""Corpus scores from sacreBLEU's counts for each segment, with its default settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.stats.aggregates import Statistic, of_sums


def bleu(items: Sequence[Any]) -> Statistic:
    """An item is the output's length, the reference's, the matching 1- to 4-grams, and all 1- to 4-grams."""

    def formula(length: float, reference_length: float, *counts: float) -> float:
        matching, total = np.array(counts).reshape(2, -1)
        if not matching.any() or not total.all():
            return 0.0
        # Exponential smoothing: the orders that have no match get a half, a quarter, ... of one.
        smoothed = np.where(matching == 0, 0.5 ** np.cumsum(matching == 0), matching)
        return 100 * np.exp(min(0.0, 1 - reference_length / length) + np.log(smoothed / total).mean())

    return of_sums(items, formula)


def chrf(items: Sequence[Any]) -> Statistic:
    """An item is, for each order of character n-gram, the output's count, the reference's and the matches."""

    def formula(*counts: float) -> float:
        written, wanted, matching = np.array(counts).reshape(-1, 3).T
        used = (written > 0) & (wanted > 0)
        if not matching.any():
            return 0.0
        precision, recall = (np.mean(matching[used] / total[used]) for total in (written, wanted))
        return 100 * 5 * precision * recall / (4 * precision + recall)

    return of_sums(items, formula)
