"""The loop that takes cells through the stages, and the executors that it hands model work to."""

from harness.runner.outcomes import CellOutcome
from harness.runner.session import Session

__all__ = ["CellOutcome", "Session"]
