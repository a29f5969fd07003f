"""Instances become requests, and responses become predictions."""

from harness.prompting.building import build_tasks, next_turn
from harness.prompting.reading import read_prediction
from harness.prompting.task import Task

__all__ = ["Task", "build_tasks", "next_turn", "read_prediction"]
