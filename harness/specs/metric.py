"""A metric: a function, and what a reader needs to know about its number."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

FAMILIES = ("accuracy", "calibration", "robustness", "fairness", "bias", "toxicity", "efficiency")

Direction = Literal["higher", "lower", "zero", "none"]  # which way is better; "zero" is nearest to 0


@dataclass(frozen=True)
class MetricSpec:
    name: str
    target: str
    family: str = "accuracy"
    title: str = ""
    description: str = ""
    direction: Direction = "higher"
    range: tuple[float | None, float | None] = (None, None)
    # "item": target(prediction, **args) gives one item's value. "cell": target(evidence, **args) sees them all.
    level: Literal["item", "cell"] = "item"
    # "family": runs whenever its family is asked for. "named": only when a scenario or `metric=` names it.
    runs_with: Literal["family", "named"] = "family"
    primary: bool = False  # stands for its family in summaries; accuracy has the scenario's headline instead
    estimate: bool = False
    args: Mapping[str, Any] = field(default_factory=dict)
