import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    """Reference outputs are worked out afresh, and the user's cache is left alone."""
    monkeypatch.setattr("harness.execution.references.cache_folder", lambda: tmp_path / "expected")
