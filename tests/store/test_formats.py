"""A database written by each released format must open whole."""

import shutil
from pathlib import Path

from harness.store import Store
from tests.models.served.mock_server import write_sums
from tests.runner import backends

FIXTURES = Path(__file__).parent / "fixtures"


def test_the_first_format_keeps_its_results_and_its_cache(harness):
    """The file holds the `adder` backend with weights 1 (old) and 2 (new) on 12 sums, with robustness."""
    shutil.copy(FIXTURES / "format_1.db", "results.db")
    headline = harness.query("select model, value, n, complete from results where headline order by model")
    assert [tuple(row.values()) for row in headline] == [("new", 0.0, 12, 1), ("old", 0.75, 12, 1)]
    assert harness.query("select count(*) as n from samples where prompt like '%+%1?%'") == [{"n": 48}]
    assert harness("compare", "old", "new", "--json").json["verdict"] == "worse"
    harness("report")
    with Store.open("results.db") as store:
        assert len(store.runs()) == 2
    backends.install(harness.folder)
    write_sums(harness.folder / "sums.csv", 12)
    assert (
        harness("run", "model=adder", "scenario=sums.csv", "site=null", "--json").json["requests"]["sent"]
        == 0
    )
