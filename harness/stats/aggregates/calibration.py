"""Calibration scores. An item is a list of [confidence, 0 or 1], one for each trial; trials weigh alike."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from harness.stats.aggregates import Statistic

# Takes confidences in rising order, with their correctness and their weights.
_Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], float]

_CLIP = 1e-12
_NEWTON_STEPS = 100


def ece_1_bin(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, _overall_error)


def ece_10_bin(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, _binned_error)


def coverage_accuracy_area(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, lambda *trial: float(_accuracy_by_coverage(*trial).mean()))


def accuracy_of_top_tenth(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, lambda p, right, w: _accuracy_by_coverage(p, right, w)[int(w.sum()) // 10])


def platt_coef(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, partial(_platt_parameter, 0))


def platt_intercept(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, partial(_platt_parameter, 1))


def platt_ece_1_bin(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, partial(_after_platt, _overall_error))


def platt_ece_10_bin(items: Sequence[Any]) -> Statistic:
    return _over_trials(items, partial(_after_platt, _binned_error))


def bin_ends(confidence: np.ndarray, weights: np.ndarray, bins: int = 10) -> np.ndarray:
    """Where each bin of equal mass ends among the sorted confidences. Equal ones share a bin."""
    running = weights.cumsum()
    size = int(running[-1])
    count = min(bins, size)
    runs = np.arange(1, count)
    filled = runs * (size // count) + np.minimum(runs, size % count)
    last, following = confidence[running.searchsorted(filled)], confidence[running.searchsorted(filled + 1)]
    return np.append(confidence.searchsorted((last + following) / 2, side="right"), len(confidence))


def _over_trials(items: Sequence[Any], formula: _Formula) -> Statistic:
    trials = []
    for trial in range(max(map(len, items))):
        owners = np.array([place for place, item in enumerate(items) if len(item) > trial])
        confidence, right = np.array([item[trial] for item in items if len(item) > trial], dtype=float).T
        order = np.argsort(confidence, kind="stable")
        trials.append((confidence[order], right[order], owners[order]))

    def statistic(weights: np.ndarray) -> float:
        values = [formula(p, right, w) for p, right, owners in trials if (w := weights[owners]).any()]
        defined = [value for value in values if not np.isnan(value)]
        return sum(defined) / len(defined) if defined else np.nan

    return statistic


def _overall_error(confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> float:
    return abs(weights @ (confidence - right)) / weights.sum()


def _binned_error(confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> float:
    gaps = (weights * (confidence - right)).cumsum()[bin_ends(confidence, weights) - 1]
    return (abs(gaps[0]) + np.abs(gaps[1:] - gaps[:-1]).sum()) / weights.sum()


def _accuracy_by_coverage(confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The accuracy of the 1, 2, ... surest items, averaged over every order of the ties."""
    if (tied := confidence[1:] == confidence[:-1]).any():
        group = np.append(0, (~tied).cumsum())
        sizes = np.bincount(group, weights)
        right, weights = np.bincount(group, weights * right) / np.maximum(sizes, 1), sizes
    hits = right[::-1].repeat(weights[::-1].astype(int)).cumsum()
    return hits / np.arange(1, len(hits) + 1)


def _logit(confidence: np.ndarray) -> np.ndarray:
    clipped = confidence.clip(_CLIP, 1 - _CLIP)
    return np.log(clipped / (1 - clipped))


def _platt_parameter(which: int, confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> float:
    used = weights > 0
    x, right = _logit(confidence[used]), right[used]
    return _fit(x, right, weights[used])[which] if _overlap(x, right) else np.nan


def _after_platt(error: _Formula, confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> float:
    used = weights > 0
    x, right, weights = _logit(confidence[used]), right[used], weights[used]
    if not _overlap(x, right):
        # The fit then tends to each confidence's own accuracy, which is perfectly calibrated.
        return 0.0
    slope, intercept = _fit(x, right, weights)
    rising = slice(None, None, 1 if slope >= 0 else -1)
    return error(_sigmoid(slope * x + intercept)[rising], right[rising], weights[rising])


def _overlap(x: np.ndarray, right: np.ndarray) -> bool:
    """Whether no threshold parts right from wrong. Only then has the logistic fit a finite optimum."""
    hits, misses = x[right == 1], x[right == 0]
    return bool(len(hits) and len(misses) and hits[0] < misses[-1] and misses[0] < hits[-1])


def _sigmoid(z: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -z))


def _fit(x: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slope and intercept of unregularised logistic regression, by Newton's method with step halving."""
    centre, scale = x.mean(), x.std()
    design = np.stack([(x - centre) / scale, np.ones_like(x)])

    def loss(at: np.ndarray) -> float:
        return weights @ np.logaddexp(0, (1 - 2 * right) * (at @ design))

    theta = np.zeros(2)
    current = loss(theta)
    for _ in range(_NEWTON_STEPS):
        fitted = _sigmoid(theta @ design)
        curvature = (design * (weights * fitted * (1 - fitted))) @ design.T + 1e-12 * np.eye(2)
        step = np.linalg.solve(curvature, design @ (weights * (right - fitted)))
        while (after := loss(theta + step)) > current + 1e-9 and np.abs(step).max() > 1e-9:
            step /= 2
        theta, current = theta + step, after
        if np.abs(step).max() < 1e-5:
            break
    return np.array([theta[0] / scale, theta[1] - theta[0] * centre / scale])
