"""The seeded bootstrap over clusters."""

from collections.abc import Callable, Iterator

import numpy as np

from harness.stats.design import Design
from harness.stats.distributions import Z, t_quantile

SEED = 20231
MOST_RESAMPLES, FEWEST_RESAMPLES = 1000, 100
ITEM_VISITS = 2_000_000  # for one interval; large samples get fewer resamples, and need fewer


def resample_count(size: int) -> int:
    return int(np.clip(ITEM_VISITS // size, FEWEST_RESAMPLES, MOST_RESAMPLES))


def bootstrap_weights(design: Design) -> Iterator[np.ndarray]:
    random = np.random.default_rng(SEED)
    for _ in range(resample_count(design.size)):
        drawn = np.bincount(random.integers(design.units, size=design.units), minlength=design.units)
        yield drawn.astype(float)[design.cluster]


def bootstrap(statistic: Callable[[np.ndarray], float], design: Design) -> np.ndarray:
    """The statistic on each resample where it is defined; nothing if it is undefined on most."""
    values = np.array([statistic(weights) for weights in bootstrap_weights(design)])
    defined = values[~np.isnan(values)]
    return defined if 2 * len(defined) >= len(values) else defined[:0]


def margins(resamples: np.ndarray, design: Design) -> tuple[float, float]:
    """How far a 95% interval reaches below and above the value.

    Percentiles are taken from the resamples' median, since resampling shifts scores such as calibration
    error upwards, and are widened as a t interval would be for this many clusters.
    """
    units = max(design.effective_units, 2.0)
    reach = t_quantile(0.975, units - 1) * np.sqrt(units / (units - 1))
    if resample_count(design.size) < MOST_RESAMPLES:
        margin = float(reach * resamples.std(ddof=1))
        return margin, margin
    tail = 0.025
    low, middle, high = np.quantile(resamples, [tail, 0.5, 1 - tail])
    widen = reach / Z
    # A statistic with few possible values can have its median at an end.
    least = 0.5 * reach * resamples.std(ddof=1)
    return float(max(widen * (middle - low), least)), float(max(widen * (high - middle), least))
