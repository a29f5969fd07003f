"""One module for each kind of page. Each has `add_to(site)`, and leaves the wording to its templates."""
