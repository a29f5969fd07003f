"""The page of plots that set all models side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.reporting import charts, formats
from harness.reporting.charts import Dot, Point
from harness.reporting.charts.axes import Kind
from harness.reporting.columns import Column
from harness.reporting.families import family
from harness.reporting.figures import (
    DROP_AXIS,
    Figure,
    perturbation_of,
    reliability_figure,
    sweep_figures,
)
from harness.reporting.leaderboard import mean_of, on_one_scale
from harness.reporting.results import Edition
from harness.reporting.site import Site

_TRADE_OFFS = ("robustness", "fairness", "calibration")


@dataclass(frozen=True)
class Basis:
    """Models, and scenarios on which every one of them has a complete score: means over these compare."""

    models: list[str]
    editions: set[Edition]
    left_out: int

    def mean(self, columns: Sequence[Column], model: str, label: str, colour: int = 0) -> Point:
        value, low, high = mean_of([c for c in columns if c.edition in self.editions], model)
        assert value is not None
        return Point(label, value, low, high, colour)

    def __str__(self) -> str:
        names = sorted({edition.scenario for edition in self.editions})
        over = f"On {names[0]}" if len(names) == 1 else f"Mean of {len(names)} scenarios"
        over += f" ({', '.join(names)})" * (1 < len(names) <= 3)
        return over + (
            f"; {formats.count(self.left_out, 'model')} left out for gaps." if self.left_out else "."
        )


def add_to(site: Site) -> None:
    boards = site.leaderboards
    quality = on_one_scale([column for column in boards.front.columns if column.merits])
    headlines = [
        [column for edition in editions for column in boards.headline_columns(edition)]
        for editions in site.results.scenarios.values()
    ]
    wins, met = boards.front.head_to_head()
    calibrated, diagrams = _reliability(site)
    site.add_page(
        "plots.html",
        "plots.html",
        title="Plots",
        trade_offs=list(_trade_offs(site, quality)),
        trends=list(_trends(site, quality)),
        drops=list(_drops(site, quality)),
        sweeps=[figure for columns in headlines for figure in sweep_figures(site.results, columns)],
        calibrated=calibrated,
        diagrams=diagrams,
        places={model: place for place, model in enumerate(site.results.models)},
        wins=wins.tolist(),
        met=met.tolist(),
    )


def common_basis(models: Sequence[str], *axes: Sequence[Column]) -> Basis:
    """The fullest block of models and scenarios that has no gap on any of the axes."""

    def complete(model: str, columns: Sequence[Column]) -> frozenset[Edition]:
        return frozenset(c.edition for c in columns if model in c.entries and c.entries[model].complete)

    has = {model: frozenset.intersection(*(complete(model, axis) for axis in axes)) for model in models}
    sets = [editions for editions in dict.fromkeys(has.values()) if editions]
    blocks = [
        ([model for model in models if editions <= has[model]], editions)
        for editions in ([frozenset.intersection(*sets), *sets] if sets else [])
        if editions
    ]
    # Squared, because a plot gains more from another model than from another scenario.
    kept, editions = max(
        blocks, key=lambda b: (len(b[0]) > 1, len(b[0]) ** 2 * len(b[1])), default=([], frozenset())
    )
    return Basis(kept, set(editions), len(models) - len(kept))


def _trade_offs(site: Site, quality: Sequence[Column]) -> Iterator[Figure]:
    boards = site.leaderboards
    axes = [(family(name).title, on_one_scale(boards.boards[name].columns)) for name in _TRADE_OFFS]
    costs: dict[tuple[str, str], list[Column]] = {}
    for column in [
        *boards.boards["efficiency"].columns,
        *boards.by_metric("efficiency").get("inference_cost", ()),
    ]:
        if column not in (same := costs.setdefault((column.kind.metric, column.kind.scorer), [])):
            same.append(column)
    for name, columns in [*axes, *(("Cost", columns) for columns in costs.values())]:
        if not (quality and columns) or columns[0].kind.direction == "none" or columns[0] in quality:
            continue
        basis = common_basis(list(site.results.models), quality, columns)
        if not basis.models:
            continue
        kind = columns[0].kind
        across = _axis_title(columns, "Calibration error" if name == "Calibration" else name)
        dots = [_dot(site, basis, quality, m, basis.mean(columns, m, across)) for m in basis.models]
        svg = charts.scatter(
            dots,
            f"{across}{', estimated' * kind.estimate}: {columns[0].advice}",
            _quality_title(site, quality),
            "log" if name == "Cost" else "linear",
            better=(_sign(columns), _sign(quality)),
            x_bounds=kind.range,
            y_bounds=quality[0].kind.range,
        )
        measured = f" Measured with {kind.scorer}." if kind.scorer and name == "Cost" else ""
        yield Figure(svg, f"{family(boards.front.family).title} against {name.lower()}", f"{basis}{measured}")


def _trends(site: Site, quality: Sequence[Column]) -> Iterator[Figure]:
    models = site.results.models
    sizes = {
        m: (f.parameters, f"{formats.compact(f.parameters)} parameters")
        for m, f in models.items()
        if f.parameters
    }
    dates = {m: (f.released.toordinal(), f"released {f.released}") for m, f in models.items() if f.released}
    axes: list[tuple[str, Kind, dict[str, tuple[int, str]]]] = [
        ("Parameters", "log", sizes),
        ("Release date", "date", dates),
    ]
    for name, kind, known in axes:
        if (basis := common_basis(list(known), quality)).models:
            dots = [
                _dot(site, basis, quality, m, Point(name, known[m][0]), known[m][1]) for m in basis.models
            ]
            svg = charts.scatter(
                dots, name, _quality_title(site, quality), kind, y_bounds=quality[0].kind.range
            )
            unknown = len(models) - len(known)
            hint = f"{basis}" + f" Not known for {formats.count(unknown, 'model')}." * bool(unknown)
            yield Figure(svg, f"Score against {name.lower()}", hint)


def _drops(site: Site, quality: Sequence[Column]) -> Iterator[Figure]:
    alike = {column.edition for column in quality}
    for name in ("robustness", "fairness"):
        for columns in site.leaderboards.by_metric(name).values():
            if not (perturbation := perturbation_of(columns[0].kind)):
                continue
            # Points of accuracy do not add up with points of perplexity or toxicity.
            columns = [column for column in columns if column.edition in alike] or columns[:1]
            if (basis := common_basis(list(site.results.models), columns)).models:
                facts = [site.results.models[model] for model in basis.models]
                points = [basis.mean(columns, one.label, one.short, one.colour) for one in facts]
                points.sort(key=lambda point: point.value)
                yield Figure(
                    charts.intervals(points, DROP_AXIS, reference=0), f"{perturbation} ({name})", str(basis)
                )


def _reliability(site: Site) -> tuple[Edition | None, list[Figure]]:
    """The diagrams of the scenario with the most evidence. Each scenario's page has its own."""
    columns = site.leaderboards.boards["calibration"].columns
    if not columns:
        return None, []
    edition = max(columns, key=lambda column: (len(column.entries), column.kind.n)).edition
    models = site.results.models
    figures = (reliability_figure(site.results, cell, models[m].short) for m, cell in edition.cells.items())
    return edition, [figure for figure in figures if figure]


def _dot(site: Site, basis: Basis, quality: Sequence[Column], model: str, x: Point, said: str = "") -> Dot:
    facts = site.results.models[model]
    y = basis.mean(quality, model, _quality_title(site, quality))
    return Dot(facts.short, x, y, facts.colour, f"{model}. {y.reading()}. {said or x.reading()}")


def _axis_title(columns: Sequence[Column], otherwise: str) -> str:
    titles = {column.title for column in columns}
    return titles.pop() if len(titles) == 1 else otherwise


def _quality_title(site: Site, quality: Sequence[Column]) -> str:
    title = _axis_title(quality, family(site.leaderboards.front.family).title)
    return title if _sign(quality) > 0 else f"{title}: {quality[0].advice}"


def _sign(columns: Sequence[Column]) -> int:
    return 1 if columns[0].kind.direction == "higher" else -1
