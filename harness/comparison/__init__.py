"""Comparing two releases on the items that both answered."""

from harness.comparison.comparing import EXAMPLES, compare
from harness.comparison.results import (
    VERDICT_WORDS,
    ChangedItem,
    Comparison,
    MetricChange,
    ScenarioChange,
    Slice,
    Untested,
)

__all__ = [
    "EXAMPLES",
    "VERDICT_WORDS",
    "ChangedItem",
    "Comparison",
    "MetricChange",
    "ScenarioChange",
    "Slice",
    "Untested",
    "compare",
]
