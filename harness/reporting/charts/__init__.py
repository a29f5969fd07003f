"""Plots as inline SVG. Colours come from the style sheet, so they follow the theme."""

from harness.reporting.charts.axes import Point, track
from harness.reporting.charts.rows import intervals, spreads
from harness.reporting.charts.xy import Bin, Dot, pareto_front, reliability, scatter

__all__ = [
    "Bin",
    "Dot",
    "Point",
    "intervals",
    "pareto_front",
    "reliability",
    "scatter",
    "spreads",
    "track",
]
