"""For commands whose own keys are plain text, such as names of columns, and are never swept."""

import argparse
from collections.abc import Sequence

from harness import config
from harness.config.root import WORKSPACE_KEYS
from harness.errors import InputError, suggest
from harness.specs.cell import Workspace


def split_keys(args: argparse.Namespace, own: Sequence[str]) -> tuple[dict[str, str], Workspace]:
    keys: dict[str, str] = {}
    others = []
    for word in args.overrides:
        key, _, value = word.lstrip("+").partition("=")
        if key in keys:
            raise InputError(f"{key}= is given twice. Give it once.")
        if key in own:
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            keys[key] = value[1:-1] if quoted else value
        elif key.partition(".")[0] in (*WORKSPACE_KEYS, "report"):
            others.append(word)
        else:
            raise InputError(f"This command has no key '{key}'. {suggest(key, [*own, 'db', 'site'])}")
    return keys, config.workspace(others, args.config_dir)
