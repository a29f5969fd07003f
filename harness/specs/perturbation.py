"""A way of rewriting instances, for robustness or fairness."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class PerturbationSpec:
    name: str
    target: str
    family: Literal["robustness", "fairness"]
    description: str = ""
    rate: float | None = None  # unset where the perturbation has no rate
    args: Mapping[str, Any] = field(default_factory=dict)
