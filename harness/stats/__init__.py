"""Intervals, paired tests and rankings: arrays in, numbers out."""

from harness.stats.intervals import Estimate, estimate, wilson
from harness.stats.multiplicity import fisher, holm
from harness.stats.paired import Difference, paired_difference
from harness.stats.power import detectable_difference, items_needed
from harness.stats.randomisation import mcnemar
from harness.stats.ranking import apart, mean_of_estimates, mean_win_rates, shared_ranks

__all__ = [
    "Difference",
    "Estimate",
    "apart",
    "detectable_difference",
    "estimate",
    "fisher",
    "holm",
    "items_needed",
    "mcnemar",
    "mean_of_estimates",
    "mean_win_rates",
    "paired_difference",
    "shared_ranks",
    "wilson",
]
