"""Let a run stop for a missing optional library before any model has loaded."""

import importlib.util
from collections.abc import Callable
from typing import Any, TypeVar

from harness.errors import import_extra

_Metric = TypeVar("_Metric", bound=Callable[..., Any])


def needs_text_extra(*modules: str) -> Callable[[_Metric], _Metric]:
    """Give a metric the `check` that the runner calls first."""

    def check(cell: object, **args: Any) -> None:
        for module in modules:
            if importlib.util.find_spec(module) is None:
                import_extra(module, "text")

    def attach(metric: _Metric) -> _Metric:
        vars(metric)["check"] = check
        return metric

    return attach
