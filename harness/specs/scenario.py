"""A benchmark: where its rows are, how a row becomes an instance, and how it is scored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from harness.specs.adaptation import Adaptation, Wording


@dataclass(frozen=True)
class Source:
    """One of `hub`, `url`, `path` or `_target_`."""

    hub: str | None = None
    config: str | None = None
    revision: str | None = None
    url: str | None = None
    path: str | None = None  # a relative one is looked for beside the YAML file, then in the working directory
    target: str | None = None
    args: Mapping[str, Any] = field(default_factory=dict)
    split: str = "test"
    examples: str | None = None  # the split that in-context examples come from


@dataclass(frozen=True)
class Taxonomy:
    task: str = ""
    domain: str = ""
    language: str = ""


@dataclass(frozen=True)
class ScenarioSpec:
    name: str
    source: Source
    folder: str = "."  # of the YAML file; filled in by the config stage
    description: str = ""
    citation: str = ""
    license: str = ""
    version: int = 1
    taxonomy: Taxonomy = Taxonomy()
    caveat: str = ""  # shown wherever the scores are
    subsets: tuple[str, ...] = ()
    average: Literal["items", "subsets"] = "items"

    # Jinja templates over one row. Without `prompt`, the columns are recognised by name.
    prompt: str | None = None
    answer: str | None = None
    choices: str | None = None
    id: str | None = None
    group: str | None = None
    cluster: str | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)  # corrects a guess: role -> column

    adaptation: Adaptation = field(default_factory=Adaptation)
    wordings: Mapping[str, Wording] = field(default_factory=dict)
    metrics: tuple[str, ...] = ("answer_match",)  # the first is the headline
