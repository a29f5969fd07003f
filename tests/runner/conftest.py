import pytest

from tests.models.served.mock_server import write_sums
from tests.runner import backends


@pytest.fixture
def folder(harness):
    """A working directory with the `adder` model and eight sums."""
    backends.install(harness.folder)
    write_sums(harness.folder / "sums.csv", 8)
    return harness.folder
