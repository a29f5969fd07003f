"""Models behind an OpenAI-compatible server."""

from harness.models.served.backend import ServedModel

__all__ = ["ServedModel"]
