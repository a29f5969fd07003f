"""Calibration scores. An item is a list of [confidence, 0 or 1], one for each trial; trials weigh alike."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from harness.stats.aggregates import Statistic
from harness.stats.logistic import PlattScaling

# Takes one trial's confidences in rising order, with their correctness.
_OfTrial = Callable[[np.ndarray, np.ndarray], Statistic]


def ece_1_bin(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, lambda p, right: lambda weights: _overall_error(p, right, weights))


def ece_10_bin(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, lambda p, right: lambda weights: _binned_error(p, right, weights))


def coverage_accuracy_area(items: Sequence[Any]) -> Statistic:
    return _over_trials(
        items, _selective(lambda hits: hits.cumsum() @ (1 / np.arange(1, len(hits) + 1)) / len(hits))
    )


def accuracy_of_top_tenth(items: Sequence[Any]) -> Statistic:
    return _over_trials(
        items, _selective(lambda hits: hits[: len(hits) // 10 + 1].sum() / (len(hits) // 10 + 1))
    )


def platt_coef(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, _platt_parameter(0))


def platt_intercept(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, _platt_parameter(1))


def platt_ece_1_bin(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, _after_platt(_overall_error))


def platt_ece_10_bin(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, _after_platt(_binned_error))


def bin_ends(confidence: np.ndarray, weights: np.ndarray, bins: int = 10) -> np.ndarray:
    """Where each bin of equal mass ends among the sorted confidences. Equal ones share a bin."""
    running = weights.cumsum()
    count = min(bins, int(running[-1]))
    each, longer = divmod(int(running[-1]), count)
    filled = np.array([run * each + min(run, longer) for run in range(1, count + 1)], dtype=float)
    last = confidence[running.searchsorted(filled)]
    following = confidence.take(running.searchsorted(filled, side="right"), mode="clip")
    return confidence.searchsorted((last + following) / 2, side="right")


def _over_trials(items: Sequence[Any], of_trial: _OfTrial) -> Statistic:
    trials = []
    for trial in range(max(map(len, items))):
        owners = np.array([place for place, item in enumerate(items) if len(item) > trial])
        confidence, right = np.array([item[trial] for item in items if len(item) > trial], dtype=float).T
        order = np.argsort(confidence, kind="stable")
        trials.append((of_trial(confidence[order], right[order]), owners[order]))

    def statistic(weights: np.ndarray) -> float:
        values = [score(own) for score, owners in trials if np.count_nonzero(own := weights[owners])]
        defined = [value for value in values if not math.isnan(value)]
        return sum(defined) / len(defined) if defined else math.nan

    return statistic


def _overall_error(confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> float:
    return abs(weights @ (confidence - right)) / weights.sum()


def _binned_error(confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> float:
    gaps = (weights * (confidence - right)).cumsum()[bin_ends(confidence, weights) - 1].tolist()
    return sum(abs(end - start) for start, end in pairwise([0.0, *gaps])) / weights.sum()


def _selective(score: Callable[[np.ndarray], float]) -> _OfTrial:
    """`score` gets each answer's correctness, surest first. Ties get their mean, so no order is favoured."""

    def of_trial(confidence: np.ndarray, right: np.ndarray) -> Statistic:
        group = np.unique(-confidence, return_inverse=True)[1]

        def statistic(weights: np.ndarray) -> float:
            sizes = np.bincount(group, weights)
            return score(
                (np.bincount(group, weights * right) / np.maximum(sizes, 1)).repeat(sizes.astype(int))
            )

        return statistic

    return of_trial


def _platt_parameter(which: int) -> _OfTrial:
    def of_trial(confidence: np.ndarray, right: np.ndarray) -> Statistic:
        scaling = PlattScaling(confidence, right)
        return lambda weights: (scaling.fit(weights) or (math.nan, math.nan))[which]

    return of_trial


def _after_platt(error: Callable[[np.ndarray, np.ndarray, np.ndarray], float]) -> _OfTrial:
    def of_trial(confidence: np.ndarray, right: np.ndarray) -> Statistic:
        scaling = PlattScaling(confidence, right)

        def statistic(weights: np.ndarray) -> float:
            if (line := scaling.fit(weights)) is None:
                # The fit then tends to each confidence's own accuracy, which is perfectly calibrated.
                return 0.0
            rising = slice(None, None, 1 if line[0] >= 0 else -1)
            return error(scaling.apply(*line)[rising], right[rising], weights[rising])

        return statistic

    return of_trial
