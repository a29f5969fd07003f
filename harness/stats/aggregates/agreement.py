"""How well two sets of scores or labels agree, and how well raters agree with each other."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from harness.stats.aggregates import Statistic, of_sums


def pearson(items: Sequence[Any]) -> Statistic:
    """Each item is [x, y]."""
    return _mean_correlation([("", *item) for item in items], ranked=False)


def spearman(items: Sequence[Any]) -> Statistic:
    """Each item is [x, y]. Equal values share their average rank."""
    return _mean_correlation([("", *item) for item in items], ranked=True)


def spearman_per_group(items: Sequence[Any]) -> Statistic:
    """Each item is [group, x, y]. The mean over the groups in which neither side is constant."""
    return _mean_correlation(items, ranked=True)


def kendall(items: Sequence[Any]) -> Statistic:
    """Tau-b. Each item is [x, y]."""
    from scipy.stats import kendalltau

    table = np.asarray(items, dtype=float)

    def statistic(weights: np.ndarray) -> float:
        x, y = np.repeat(table, weights.astype(int), axis=0).T
        return kendalltau(x, y, method="asymptotic").statistic if len(x) > 2 else _sign(x, y)

    return statistic


def kappa(items: Sequence[Any]) -> Statistic:
    """Cohen's kappa. Each item is [one label, the other]."""
    labels, codes = _encode([label for item in items for label in item])
    return _kappa(codes.reshape(-1, 2), 1 - np.eye(len(labels)))


def quadratic_kappa(items: Sequence[Any]) -> Statistic:
    """Cohen's kappa for ratings [x, y], where a disagreement costs the square of its size."""
    ratings, codes = np.unique(np.asarray(items, dtype=float).ravel(), return_inverse=True)
    return _kappa(codes.reshape(-1, 2), np.subtract.outer(ratings, ratings) ** 2)


def fleiss_kappa(items: Sequence[Any]) -> Statistic:
    """Each item is the list of its raters' labels, two or more."""
    labels, codes = _encode([label for item in items for label in item])
    raters = np.array([len(item) for item in items])
    counts = np.zeros((len(items), len(labels)))
    np.add.at(counts, (np.repeat(np.arange(len(items)), raters), codes), 1)
    agreeing = (counts * (counts - 1)).sum(axis=1) / (raters * (raters - 1))

    def statistic(weights: np.ndarray) -> float:
        chance = np.sum((weights @ counts / (weights @ raters)) ** 2)
        return (weights @ agreeing / weights.sum() - chance) / (1 - chance)

    return statistic


def interval_alpha(items: Sequence[Any]) -> Statistic:
    """Krippendorff's alpha. Each item is the list of its raters' scores, two or more."""
    origin = items[0][0]  # so that equal scores have no spread at all, whatever the rounding
    shifted = [np.asarray(item, dtype=float) - origin for item in items]
    rows = [(len(s), s.sum(), s @ s, len(s) * s.var(ddof=1)) for s in shifted]
    return of_sums(
        rows, lambda n, total, squares, within: 1 - within / n * (n - 1) / (squares - total**2 / n)
    )


def pair_agreement(items: Sequence[Any]) -> Statistic:
    """Each item is [pairs of votes that agree, pairs of votes]."""
    return of_sums(items, lambda agreeing, pairs: agreeing / pairs)


def _sign(x: np.ndarray, y: np.ndarray) -> float:
    product = np.diff(x) @ np.diff(y)
    return float(np.sign(product)) if product else np.nan


def _encode(labels: Sequence[Hashable]) -> tuple[list[Hashable], np.ndarray]:
    known: dict[Hashable, int] = {}
    codes = np.array([known.setdefault(label, len(known)) for label in labels])
    return list(known), codes


def _kappa(codes: np.ndarray, cost: np.ndarray) -> Statistic:
    first, second = codes.T
    observed = cost[first, second]

    def statistic(weights: np.ndarray) -> float:
        rows, columns = (np.bincount(side, weights, len(cost)) for side in (first, second))
        return 1 - weights @ observed / (rows @ cost @ columns / weights.sum())

    return statistic


def _mean_correlation(items: Sequence[Any], ranked: bool) -> Statistic:
    _, group = _encode([item[0] for item in items])
    centre_x, centre_y = (
        _centring(group, np.array([item[k] for item in items], float), ranked) for k in (1, 2)
    )

    def statistic(weights: np.ndarray) -> float:
        (x, x_varies), (y, y_varies) = centre_x(weights), centre_y(weights)
        xy, xx, yy = (np.bincount(group, weights * product) for product in (x * y, x * x, y * y))
        usable = x_varies & y_varies
        # A group that a resample draws twice counts twice.
        draws = np.bincount(group, weights)[usable] / np.bincount(group, weights > 0)[usable]
        return np.clip(xy[usable] / np.sqrt(xx * yy)[usable], -1, 1) @ draws / draws.sum()

    return statistic


def _centring(
    group: np.ndarray, values: np.ndarray, ranked: bool
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """From weights to each value (or rank) less its group's mean, and whether each group's values differ."""
    distinct, block = np.unique(np.column_stack([group, values]), axis=0, return_inverse=True)
    block, block_group = block.ravel(), distinct[:, 0].astype(int)

    def centre(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.bincount(block, weights)
        # Ranks run on from one group to the next; taking off the group's mean removes the offset.
        x = (np.cumsum(sizes) - sizes / 2)[block] if ranked else values
        means = np.bincount(group, weights * x) / np.maximum(np.bincount(group, weights), 1)
        return x - means[group], np.bincount(block_group, sizes > 0) > 1

    return centre
