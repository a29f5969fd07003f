"""A score and its 95% interval."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from harness.stats import aggregates
from harness.stats.design import Design, Labels
from harness.stats.distributions import Z, t_quantile
from harness.stats.resampling import bootstrap, is_constant, widening

Bounds = tuple[float | None, float | None]

# The absolute value of pure noise is biased by this many times what resampling shows.
WORST_BIAS = 1 / (math.sqrt(2) - 1)
CONSTANT_FROM = 20  # an unbounded value that is the same on this many independent items is taken as fixed


class Estimate(NamedTuple):
    value: float | None  # None: there were no items, or the score is undefined on them
    low: float | None = None  # None: too few items to say
    high: float | None = None


def estimate(
    values: Sequence[Any] | np.ndarray,
    *,
    aggregate: str = "mean",
    clusters: Labels = None,
    subsets: Labels = None,
    bounds: Bounds = (None, None),
) -> Estimate:
    """Aggregate one value per item. `subsets` matters only to "subset_mean"."""
    if len(values) == 0:
        return Estimate(None)
    design = Design(len(values), clusters, subsets if aggregate == "subset_mean" else None)
    if aggregate in aggregates.MEANS:
        return mean_interval(np.asarray(values, dtype=float), design, bounds)
    statistic = partial(aggregates.evaluate, aggregates.find(aggregate)(list(values)))
    value = statistic(np.ones(len(values)))
    if math.isnan(value):
        return Estimate(None)
    return bootstrap_interval(value, bootstrap(statistic, design), design, bounds)


def bootstrap_interval(value: float, resamples: np.ndarray, design: Design, bounds: Bounds) -> Estimate:
    """The value with a margin of bootstrap standard errors, and room for the statistic's bias.

    Noise alone gives a calibration error or a gap between groups some size, so the truth may lie well
    below the value. A percentile interval would move the wrong way.
    """
    if len(resamples) == 0:
        return Estimate(value)
    if is_constant(resamples):
        return without_spread(value, design, bounds)
    margin = widening(design) * float(resamples.std(ddof=1))
    bias = WORST_BIAS * (float(resamples.mean()) - value)
    return clip(Estimate(value, value - margin - max(bias, 0), value + margin - min(bias, 0)), bounds)


def wilson(rate: float, size: float, z: float = Z) -> tuple[float, float]:
    centre = (rate + z**2 / (2 * size)) / (1 + z**2 / size)
    margin = z * math.sqrt(rate * (1 - rate) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return (0.0 if rate == 0 else centre - margin), (1.0 if rate == 1 else centre + margin)


def mean_interval(values: np.ndarray, design: Design, bounds: Bounds, rates: bool = True) -> Estimate:
    if not np.isfinite(values).all():
        return Estimate(None)
    binary = rates and is_binary(values, bounds)
    if binary:
        bounds = (0.0, 1.0)
    spread = design.spread(values)
    mean = spread.mean
    if is_constant(values):
        return without_spread(float(values[0]) if np.ptp(values) == 0 else mean, design, bounds)
    if binary and not design.clustered:
        size = design.effective_items
        if design.subset.any() and not design.plain and spread.variance:
            size = min(size, mean * (1 - mean) / spread.variance)
        return Estimate(mean, *wilson(mean, size))
    if spread.variance <= 1e-24 * np.mean(values**2):
        return without_spread(mean, design, bounds)

    t = t_quantile(0.975, spread.freedom)
    if tuple(bounds) == (0, 1) and 0 < mean < 1:
        # Shares are skewed near either end, as rates are: use Wilson on the number of items they are worth.
        size = mean * (1 - mean) / spread.variance
        low, high = wilson(mean, min(size, design.effective_items) if binary else size, t)
    else:
        low, high = mean - t * math.sqrt(spread.variance), mean + t * math.sqrt(spread.variance)
    if not binary and None not in bounds and np.mean(values == np.median(values)) > 0.5:
        # When most values are equal, the few others say little about the spread.
        least_low, least_high = _unseen(mean, design.effective_items, bounds)
        low, high = min(low, least_low), max(high, least_high)
    return clip(Estimate(mean, low, high), bounds)


def without_spread(value: float, design: Design, bounds: Bounds) -> Estimate:
    """The interval of a score on which all items agree."""
    if None not in bounds:
        return clip(Estimate(value, *_unseen(value, design.effective_units, bounds)), bounds)
    return Estimate(value, value, value) if design.units >= CONSTANT_FROM else Estimate(value)


def _unseen(value: float, size: float, bounds: Any) -> tuple[float, float]:
    """A kind of item that is this rare may not have been drawn, and could score anything in range."""
    share = wilson(0.0, size)[1]
    return value - share * (value - bounds[0]), value + share * (bounds[1] - value)


def is_binary(values: np.ndarray, bounds: Bounds) -> bool:
    return tuple(bounds) in ((0, 1), (None, None)) and bool(np.all((values == 0) | (values == 1)))


def clip(estimate: Estimate, bounds: Bounds) -> Estimate:
    value, low, high = estimate
    if value is None or low is None or high is None:
        return estimate
    low = low if bounds[0] is None else max(low, bounds[0])
    high = high if bounds[1] is None else min(high, bounds[1])
    return Estimate(value, float(min(low, value)), float(max(high, value)))
