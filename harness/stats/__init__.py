"""Intervals, paired tests and rankings: arrays in, numbers out."""

from harness.stats.intervals import Estimate, estimate, wilson

__all__ = ["Estimate", "estimate", "wilson"]
