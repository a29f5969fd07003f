"""How items were sampled: which belong together, and how much each weighs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

Labels = Sequence[Hashable] | np.ndarray | None


@dataclass(frozen=True)
class Spread:
    mean: float
    variance: float  # of the mean
    freedom: float  # degrees of freedom; 0 when there is nothing to judge the variance by


class Design:
    """Items of one cluster are not independent; an empty label means that an item stands alone.

    Subsets, where given, weigh alike whatever their sizes.
    """

    def __init__(self, size: int, clusters: Labels = None, subsets: Labels = None) -> None:
        self.size = size
        self.cluster = np.arange(size) if clusters is None else _number(clusters, size, blank_alone=True)
        self.subset = np.zeros(size, int) if subsets is None else _number(subsets, size, blank_alone=False)
        self.units = int(self.cluster.max()) + 1
        self._subset_sizes = np.bincount(self.subset)
        self.weights = 1 / (len(self._subset_sizes) * self._subset_sizes[self.subset])

    @property
    def clustered(self) -> bool:
        return self.units < self.size

    @property
    def plain(self) -> bool:
        """Independent items of equal weight."""
        return not self.clustered and bool(np.ptp(self._subset_sizes) == 0)

    @property
    def effective_items(self) -> float:
        """Kish's count: this many independent items of equal weight would be as precise."""
        return float(1 / np.sum(self.weights**2))

    @property
    def effective_units(self) -> float:
        """The same, if the items of a cluster always agreed."""
        return float(1 / np.sum(self.totals(np.ones(self.size)) ** 2))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """What each cluster adds to the mean."""
        return np.bincount(self.cluster, self.weights * values)

    def mean(self, values: np.ndarray) -> float:
        return float(np.mean(self._subset_means(values)))

    def spread(self, values: np.ndarray) -> Spread:
        """The stratified, cluster-robust variance, with Bell and McCaffrey's small-sample correction."""
        mean = self.mean(values)
        if self.units < 2:
            return Spread(mean, 0.0, 0.0)
        _, part, part_sizes = np.unique(
            self.subset * self.units + self.cluster, return_inverse=True, return_counts=True
        )
        leverage = part_sizes[part] / self._subset_sizes[self.subset]
        # A subset with one cluster shows no spread of its own, so it is measured against the overall mean.
        alone = leverage == 1
        centre = np.where(alone, mean, self._subset_means(values)[self.subset])
        leverage = np.where(alone, 1 / len(self._subset_sizes), leverage)
        variance = float(np.sum(self.totals((values - centre) / np.sqrt(1 - leverage)) ** 2))

        means_fitted = len(np.unique(self.subset[~alone])) + bool(alone.any())
        shares = self.totals(self.weights)
        freedom = shares.sum() ** 2 / np.sum(shares**2) * (1 - means_fitted / self.units)
        return Spread(mean, variance, max(float(freedom), 1.0))

    def _subset_means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.subset, values) / self._subset_sizes


def _number(labels: Sequence[Hashable] | np.ndarray, size: int, blank_alone: bool) -> np.ndarray:
    if len(labels) != size:
        raise ValueError(f"{len(labels)} labels for {size} values")
    numbers: dict[Hashable, int] = {}
    keys = (object() if blank_alone and label in ("", None) else label for label in labels)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
