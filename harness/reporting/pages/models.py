"""A page for each model."""

from harness.reporting import addresses, provenance
from harness.reporting.pages.leaderboards import legend
from harness.reporting.site import Site


def add_to(site: Site) -> None:
    site.add_page("models/index.html", "models.html", title="Models")
    boards = site.leaderboards
    main = {
        edition: {family: boards.main_columns(edition, family) for family in boards.families}
        for edition in site.results.editions
    }
    for name, model in site.results.models.items():
        rows = {edition: columns for edition, columns in main.items() if name in edition.cells}
        columns = [column for row in rows.values() for own in row.values() for column in own]
        stored = {score.family for cell in model.cells for score in site.results.scores[cell.id]}
        site.add_page(
            addresses.model_path(name),
            "model.html",
            title=name,
            model=model,
            rows=rows,
            families=[family for family in boards.families if family in stored],
            reasons={
                family: next(filter(None, (boards.absence(cell, family).reason for cell in model.cells)), "")
                for family in boards.families
            },
            legend=legend(site, columns, name),
            about=provenance.about_model(model),
            origin=provenance.model_provenance(model.latest),
        )
