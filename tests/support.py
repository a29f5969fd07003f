"""Helpers that tests of every part share."""

import json
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
HARNESS = str(Path(sys.executable).with_name("harness"))


def helm_cases(*metrics):
    """HELM's own values for the named metrics."""
    cases = json.loads((ROOT / "tests/expected/helm_metrics.json").read_text(encoding="utf-8"))
    chosen = [case for case in cases if case["metric"] in metrics]
    assert {case["metric"] for case in chosen} == set(metrics)
    return chosen


def write_jsonl(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def query(db, sql, *parameters):
    with closing(sqlite3.connect(db)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql, parameters)]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Command:
    folder: Path
    capsys: object

    def __call__(self, *arguments, status=0):
        """Run `harness ARGUMENTS` and check its exit status."""
        from harness.cli.main import main

        outcome = Outcome(main([str(argument) for argument in arguments]), *self.capsys.readouterr())
        assert outcome.status == status, outcome.out + outcome.err
        assert "Traceback" not in outcome.err
        return outcome

    def query(self, sql, *parameters):
        return query(self.folder / "results.db", sql, *parameters)
