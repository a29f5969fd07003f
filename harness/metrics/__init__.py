"""Predictions in, scores out. `scoring` says how a metric is written; each other module is one family."""

from harness.metrics.measurement import Measurement, NotMeasured
from harness.metrics.scoring import sample_scores, score_cell

__all__ = ["Measurement", "NotMeasured", "sample_scores", "score_cell"]
