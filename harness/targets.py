"""`_target_`, the one extension mechanism: a dotted name becomes a function or class."""

import pkgutil
from typing import Any

from harness.errors import InputError


def locate(target: str) -> Any:
    try:
        return pkgutil.resolve_name(target)
    except Exception as error:  # Importing a user's module can raise anything.
        raise InputError(
            f"Cannot load _target_ '{target}': {type(error).__name__}: {error}. Write it as module.name, "
            "with the module installed, in the working directory or in the --config-dir folder."
        ) from error
