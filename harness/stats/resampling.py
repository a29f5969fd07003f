"""The seeded bootstrap over clusters."""

from collections.abc import Callable, Iterator

import numpy as np

from harness.stats.design import Design
from harness.stats.distributions import t_quantile

SEED = 20231
RESAMPLES = 200  # enough, since only their standard deviation is used
ITEM_VISITS = 4_000_000  # for one interval or test, which bounds the time that a large sample takes
FEWEST_DRAWS = 100


def affordable(draws: int, size: int) -> int:
    return min(draws, max(ITEM_VISITS // size, FEWEST_DRAWS))


def bootstrap_weights(design: Design) -> Iterator[np.ndarray]:
    """How many times each item counts, in each resample of whole clusters.

    Over all resamples every cluster is drawn equally often, so that their mean shows bias and not luck.
    """
    draws = np.tile(np.arange(design.units, dtype=np.int32), affordable(RESAMPLES, design.size))
    np.random.default_rng(SEED).shuffle(draws)
    for drawn in draws.reshape(-1, design.units):
        yield np.bincount(drawn, minlength=design.units).astype(float)[design.cluster]


def bootstrap(statistic: Callable[[np.ndarray], float], design: Design) -> np.ndarray:
    """The statistic on each resample where it is defined; nothing if it is undefined on most."""
    values = np.array([statistic(weights) for weights in bootstrap_weights(design)])
    defined = values[~np.isnan(values)]
    return defined if 2 * len(defined) >= len(values) else defined[:0]


def bootstrap_error(statistic: Callable[[np.ndarray], float], design: Design) -> float | None:
    resamples = bootstrap(statistic, design)
    if len(resamples) == 0:
        return None
    return 0.0 if is_constant(resamples) else float(resamples.std(ddof=1))


def is_constant(values: np.ndarray) -> bool:
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def widening(design: Design) -> float:
    """How many bootstrap standard errors make a 95% margin: more than 1.96 when clusters are few."""
    units = max(design.effective_units, 2.0)
    return t_quantile(0.975, units - 1) * (units / (units - 1)) ** 0.5
