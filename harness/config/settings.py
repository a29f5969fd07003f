"""The label that keeps runs with different settings apart."""

import hashlib
from collections.abc import Mapping
from typing import Any

from harness.config.overrides import quote

_LONGEST_VALUE = 48


def settings_label(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={_short(value)}" for key, value in sorted(settings.items()))


def _short(value: Any) -> str:
    text = quote(value).encode("unicode_escape").decode() if "\n" in str(value) else quote(value)
    if len(text) <= _LONGEST_VALUE:
        return text
    return f"{text[: _LONGEST_VALUE - 10]}…{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def changed(before: Any, after: Any, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Of the dotted keys, those whose value differs between two configs, with the new value."""
    return {key: new for key in keys if (new := _at(after, key)) != _at(before, key)}


def _at(config: Any, dotted: str) -> Any:
    for name in dotted.replace("_target_", "target").split("."):
        config = config.get(name) if isinstance(config, Mapping) else getattr(config, name, None)
    return config
