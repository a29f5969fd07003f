import pytest


@pytest.fixture(autouse=True)
def _own_digest_notes(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.models.local.digests._notes_folder", lambda: tmp_path / "digest notes")
