"""From the database to a folder of pages."""

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.reporting.folder import check_folder, rebuilding
from harness.reporting.options import read_options
from harness.reporting.pages import comparisons, items, leaderboards, models, plots, reference, scenarios
from harness.reporting.site import Site
from harness.store import Store

# Modules of this package that add pages and marks for their own findings. Marks must be there first.
FEATURES: tuple[str, ...] = (
    "judging",
    "code",
    "contamination",
)
PAGES = (leaderboards, models, scenarios, plots, comparisons, items, reference)


def build_site(
    store: Store, folder: Path, roots: Sequence[Path] = (), options: Mapping[str, Any] | None = None
) -> Path:
    """Write the site, and return its front page."""
    checked = read_options(options)
    with rebuilding(folder) as draft:
        site = Site(store, draft, checked)
        for name in FEATURES:
            importlib.import_module(f"harness.reporting.{name}").add_to(site)
        for pages in PAGES:
            pages.add_to(site)
        site.write(roots)
    return folder / "index.html"


def check_site(folder: Path, options: Mapping[str, Any] | None = None) -> None:
    """Raise now what would otherwise stop the site from being built after a long run."""
    read_options(options)
    check_folder(folder)
