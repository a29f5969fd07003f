"""Models that run in this process through transformers."""

from harness.models.local.backend import LocalModel

__all__ = ["LocalModel"]
