"""The seeded bootstrap over clusters."""

from collections.abc import Callable

import numpy as np

from harness.stats.design import Design
from harness.stats.distributions import Z, t_quantile

SEED = 20231
MOST_RESAMPLES, FEWEST_RESAMPLES = 1000, 100
ITEM_VISITS = 2_000_000  # for one interval; large samples get fewer resamples, and need fewer


def resample_count(size: int) -> int:
    return int(np.clip(ITEM_VISITS // size, FEWEST_RESAMPLES, MOST_RESAMPLES))


def bootstrap(
    statistic: Callable[[np.ndarray], float], design: Design, most: int = MOST_RESAMPLES
) -> np.ndarray:
    """The statistic on each resample where it is defined; nothing if it is undefined on most."""
    random = np.random.default_rng(SEED)
    values = np.empty(min(most, resample_count(design.size)))
    for place in range(len(values)):
        drawn = np.bincount(random.integers(design.units, size=design.units), minlength=design.units)
        values[place] = statistic(drawn.astype(float)[design.cluster])
    defined = values[~np.isnan(values)]
    return defined if 2 * len(defined) >= len(values) else defined[:0]


def widening(design: Design) -> float:
    """How many bootstrap standard errors make a 95% margin: more than 1.96 when clusters are few."""
    units = max(design.effective_units, 2.0)
    return t_quantile(0.975, units - 1) * (units / (units - 1)) ** 0.5


def margins(resamples: np.ndarray, design: Design) -> tuple[float, float]:
    """How far a 95% interval reaches below and above the value.

    Percentiles are measured from the resamples' median, not from the value, since resampling shifts scores
    such as calibration error upwards.
    """
    reach = widening(design)
    margin = float(reach * resamples.std(ddof=1))
    if resample_count(design.size) < MOST_RESAMPLES:
        return margin, margin
    low, middle, high = np.quantile(resamples, [0.025, 0.5, 0.975]) * reach / Z
    # A statistic with few possible values can have its median at an end.
    return float(max(middle - low, margin / 2)), float(max(high - middle, margin / 2))
