"""The keys and names that a command line may hold, for shell completion."""

import typing

from harness.config.library import Library
from harness.config.root import RootConfig
from harness.specs.adaptation import Method
from harness.specs.metric import FAMILIES


def top_level_keys() -> list[str]:
    return [*RootConfig(Library(())).values, "experiment"]


def choices_for(key: str) -> list[str]:
    if key == "method":
        return list(typing.get_args(Method))
    names = Library(()).names(key) if key.isidentifier() else []
    return sorted({"holistic", *FAMILIES, *names}) if key == "metric" else names
