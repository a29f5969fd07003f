"""A column of a leaderboard: scores that measure the same thing, on the same items, in the same way."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness import stats
from harness.records import Score
from harness.reporting.results import Edition, Results, is_complete
from harness.stats import Estimate
from harness.stats.aggregates import MEANS
from harness.store import StoredCell

DIRECTION_WORDS = {
    "higher": "higher is better",
    "lower": "lower is better",
    "zero": "nearer 0 is better",
    "none": "neither way is better",
}


@dataclass(frozen=True)
class Entry:
    cell: StoredCell
    score: Score

    @property
    def complete(self) -> bool:
        return is_complete(self.cell, self.score)

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.score.value, self.score.ci_low, self.score.ci_high)


@dataclass(frozen=True)
class Gap:
    words: str
    reason: str = ""
    cell: StoredCell | None = None


class Column:
    def __init__(self, results: Results, edition: Edition, entries: dict[str, Entry]) -> None:
        self._results = results
        self.edition = edition
        self.entries = entries  # by model; each has a value
        self.kind = max(entries.values(), key=lambda entry: entry.cell.finished).score
        self.title = title_of(self.kind)
        self.advice = DIRECTION_WORDS[self.kind.direction]

    @cached_property
    def scale(self) -> tuple[float, float]:
        return scale_of((entry.estimate for entry in self.entries.values()), self.kind.range)

    @cached_property
    def merits(self) -> dict[str, Estimate]:
        """The complete scores, turned so that higher is better. The rest could be anything, so are not ranked."""
        direction = self.kind.direction
        if direction == "none":
            return {}
        return {
            model: _merit(entry.estimate, direction)
            for model, entry in self.entries.items()
            if entry.complete
        }

    @cached_property
    def z(self) -> np.ndarray:
        """For each pair of the site's models, how clearly the first is better; NaN unless both have a merit."""
        models = list(self._results.models)
        z = stats.interval_z([self.merits.get(model) for model in models])
        if len(self.merits) > 1 and (paired := self._paired_z()) is not None:
            places = [models.index(model) for model in self.merits]
            z[np.ix_(places, places)] = paired
        return z

    @cached_property
    def ranks(self) -> dict[str, int]:
        if len(self.merits) < 2:
            return {}
        models = list(self._results.models)
        values = [self.merits[model].value if model in self.merits else None for model in models]
        ranks = stats.shared_ranks(values, self.z)
        return {model: rank for model, rank in zip(models, ranks, strict=True) if rank is not None}

    @cached_property
    def leaders(self) -> set[str]:
        """Those that share first place, if anyone is clearly behind them."""
        first = {model for model, rank in self.ranks.items() if rank == 1}
        return first if len(first) < len(self.ranks) else set()

    def order(self, model: str) -> tuple[bool, float]:
        """A key that puts the best first."""
        return (False, -(self.merits[model].value or 0)) if model in self.merits else (True, 0)

    def gap(self, model: str) -> Gap:
        """Why a model has no value here."""
        if (cell := self.edition.cells.get(model)) is None:
            return Gap("not run")
        scores = self._results.scores[cell.id]
        stem = self.kind.metric.partition("/")[0]
        for wanted in (self.kind.metric, stem):
            for score in scores:
                if score.metric == wanted and score.value is None:
                    return Gap("not measured", score.reason, cell)
        if any(score.metric == self.kind.metric for score in scores):
            return Gap("measured another way", "see its own column", cell)
        if absent := [s for s in scores if s.family == self.kind.family and s.value is None and s.primary]:
            return Gap("not measured", absent[0].reason, cell)
        return Gap("not run", "", cell)

    def _paired_z(self) -> np.ndarray | None:
        if self.kind.aggregate not in MEANS or self.kind.direction == "zero":
            return None
        items = self._results.items(self.edition)
        rows = []
        for model in self.merits:
            values = self._results.store.score_items(
                self.entries[model].cell.id, self.kind.metric, self.kind.scorer
            )
            if not values or not values.keys() <= items.keys():
                return None
            rows.append(list(map(values.get, items)))
        subsets = [item.subset for item in items.values()] if self.kind.aggregate == "subset_mean" else None
        z = stats.paired_z(np.array(rows, dtype=float), [item.cluster for item in items.values()], subsets)
        return -z if self.kind.direction == "lower" else z


def columns_of(results: Results, edition: Edition) -> list[Column]:
    """A column for each metric and scorer that gave a value."""
    found: dict[tuple[str, str], dict[str, Entry]] = {}
    for model, cell in edition.cells.items():
        for score in results.scores[cell.id]:
            if score.value is not None:
                found.setdefault((score.metric, score.scorer), {})[model] = Entry(cell, score)
    return [Column(results, edition, entries) for entries in found.values()]


def commonest_caveats(columns: Iterable[Column], most: int = 4) -> list[tuple[str, list[Column]]]:
    """Caveats that stand beside values, each with the column of every score that has it."""
    found: dict[str, list[Column]] = {}
    for column in columns:
        for entry in column.entries.values():
            if entry.score.reason:
                found.setdefault(entry.score.reason, []).append(column)
    return sorted(found.items(), key=lambda caveat: -len(caveat[1]))[:most]


def advice_on(columns: Iterable[Column]) -> str:
    """Which way is better. A worst-case score points the way of each scenario's own headline."""
    scenarios: dict[str, list[str]] = {}
    for column in columns:
        scenarios.setdefault(column.advice, []).append(column.edition.scenario)
    usual, *others = sorted(scenarios, key=lambda advice: -len(scenarios[advice]))
    exceptions = (f", but on {', '.join(dict.fromkeys(scenarios[other]))} {other}" for other in others)
    return f"{usual.capitalize()}{''.join(exceptions)}."


def title_of(score: Score) -> str:
    return score.title or score.metric


def scale_of(estimates: Iterable[Estimate], bounds: tuple[float | None, float | None]) -> tuple[float, float]:
    """The ends of the track on which intervals are drawn: the metric's range, or from zero to the largest."""
    ends = [0.0, *(end for estimate in estimates for end in estimate if end is not None)]
    return (min(ends) if bounds[0] is None else bounds[0], max(ends) if bounds[1] is None else bounds[1])


def _merit(estimate: Estimate, direction: str) -> Estimate:
    value, low, high = estimate
    assert value is not None
    if direction == "higher":
        return estimate
    if low is None or high is None:
        return Estimate(-abs(value) if direction == "zero" else -value)
    if direction == "lower":
        return Estimate(-value, -high, -low)
    nearest = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
    return Estimate(-abs(value), -max(abs(low), abs(high)), -nearest)
