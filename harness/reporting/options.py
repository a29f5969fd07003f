"""The `report.*` settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harness.config.structure import structure


@dataclass(frozen=True)
class ReportOptions:
    title: str = "Language model leaderboard"
    description: str = ""
    items: bool = True
    max_items: int = 1000
    compare: tuple[tuple[str, ...], ...] = ()

    def __post_init__(self) -> None:
        if self.max_items < 1:
            raise ValueError("max_items must be at least 1. To leave items out, set report.items=false")
        if any(len(pair) != 2 for pair in self.compare):
            raise ValueError("compare takes pairs of models, such as report.compare=[[old,new]]")


def read_options(options: Mapping[str, Any] | None) -> ReportOptions:
    return structure(ReportOptions, options or {}, "report")
