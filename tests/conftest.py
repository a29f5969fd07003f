import os
from pathlib import Path

import pytest

from tests.support import SHARED_DATA, Command

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.pop("HARNESS_MIRROR", None)


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """Other people's benchmark rows and recorded outputs, which are not part of the repository."""
    if not (SHARED_DATA / "hub").is_dir():
        pytest.skip("needs the data folder ../shared/data")
    return SHARED_DATA


@pytest.fixture
def harness(tmp_path, monkeypatch, capsys) -> Command:
    """The command line, run in this process in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    return Command(tmp_path, capsys)
