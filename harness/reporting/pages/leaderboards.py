"""A leaderboard for each family, and one for each of its metrics."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from harness.records import Score
from harness.reporting.addresses import slug
from harness.reporting.columns import Column, title_of
from harness.reporting.families import family
from harness.reporting.leaderboard import Board
from harness.reporting.marks import Mark
from harness.reporting.site import Site


@dataclass(frozen=True)
class Absence:
    """Why a family has no value somewhere."""

    reason: str
    scenarios: list[str]
    models: list[str]  # empty when it is so for all


def add_to(site: Site) -> None:
    for name, board in site.leaderboards.boards.items():
        by_metric = site.leaderboards.by_metric(name)
        menu = {metric_path(name, metric): title_of(columns[0].kind) for metric, columns in by_metric.items()}
        shared = {"board": board, "menu": menu}
        site.add_page(
            site.leaderboards.path(name),
            "leaderboard.html",
            title=site.options.title if board is site.leaderboards.front else family(name).title,
            **_table(site, board.columns),
            absences=_absences(site, board),
            ranked=True,
            **shared,
        )
        for metric, columns in by_metric.items():
            path = metric_path(name, metric)
            table = _table(site, columns)
            site.add_page(
                path, "leaderboard.html", title=menu[path], **table, absences=[], ranked=False, **shared
            )


def metric_path(family_name: str, metric: str) -> str:
    return f"leaderboard/{slug(family_name)}/{slug(metric)}.html"


def legend(site: Site, columns: Iterable[Column], model: str | None = None) -> list[Mark]:
    """One mark of each kind that the columns hold, for one model or for all."""
    entries = (entry for column in columns for own, entry in column.entries.items() if model in (None, own))
    return list({mark.label: mark for e in entries for mark in site.marks(e.cell, e.score)}.values())


def _table(site: Site, columns: list[Column]) -> dict[str, object]:
    kinds: dict[tuple[str, str], Score] = {(c.title, c.kind.scorer): c.kind for c in columns}
    titles = Counter(title for title, _ in kinds)
    return {
        "columns": columns,
        "kinds": list(kinds.values()),
        "rivalled": {kind for kind in kinds if titles[kind[0]] > 1},  # one metric, several scorers
        "legend": legend(site, columns),
        "split": list(dict.fromkeys(c.edition.scenario for c in columns if c.edition.difference)),
    }


def _absences(site: Site, board: Board) -> list[Absence]:
    """For the scenarios that have no column on this board. A gap in a column gives its reason in place."""
    shown = {column.edition for column in board.columns}
    found: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for edition in site.results.editions:
        if edition in shown:
            continue
        models: dict[str, list[str]] = {}
        for model, cell in edition.cells.items():
            if reason := site.leaderboards.absence(cell, board.family).reason:
                models.setdefault(reason, []).append(model)
        for reason, names in models.items():
            who = tuple(names) if len(names) < len(edition.cells) else ()
            found.setdefault((reason, who), []).append(edition.label)
    return [Absence(reason, scenarios, list(who)) for (reason, who), scenarios in found.items()]
