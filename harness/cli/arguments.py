"""What every command's arguments have in common."""

import argparse
import os
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from harness.errors import InputError, suggest

_SETTING = re.compile(r"\+{0,2}[A-Za-z_][\w@.-]*=")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def command_parser(
    name: str, summary: str, add_arguments: Callable[[argparse.ArgumentParser], None]
) -> Parser:
    parser = Parser(
        prog=f"harness {name}",
        description=f"{summary}.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add_arguments(parser)
    _add_common_flags(parser)
    if parser.usage is None:
        parser.usage = (
            parser.format_usage().removeprefix("usage: ").rstrip().replace("%", "%%") + " [key=value ...]"
        )
    return parser


def parse_command(
    words: Sequence[str], summary: str, add_arguments: Callable[[argparse.ArgumentParser], None]
) -> argparse.Namespace:
    """Adds `overrides` (the key=value words, wherever they stand), `json`, `config_dir` and `command_line`."""
    parser = command_parser(words[0], summary, add_arguments)
    # A name that really is a folder, such as lr=3e-4, is an argument and not a setting.
    is_setting = [bool(_SETTING.match(word)) and not os.path.exists(word) for word in words]  # noqa: PTH110
    args, unknown = parser.parse_known_args(
        [w for w, setting in zip(words, is_setting, strict=True) if not setting][1:]
    )
    for word in unknown:
        flags = [
            flag for action in parser._actions for flag in action.option_strings if flag.startswith("--")
        ]
        hint = (
            suggest(word, flags)
            if word.startswith("-")
            else "Settings are written key=value, with no spaces."
        )
        raise InputError(f"`harness {words[0]}` does not take '{word}'. {hint}")
    args.overrides = [word for word, setting in zip(words, is_setting, strict=True) if setting]
    args.command_line = shlex.join(["harness", *words])
    return args


def _add_common_flags(parser: argparse.ArgumentParser, nested: bool = False) -> None:
    # A subcommand's defaults would overwrite what was given before its name.
    parser.add_argument(
        "--json",
        action="store_true",
        default=argparse.SUPPRESS if nested else False,
        help="print one JSON object",
    )
    parser.add_argument(
        "--config-dir",
        type=Path,
        metavar="DIR",
        default=argparse.SUPPRESS if nested else None,
        help="a folder with conf/, scenarios/ or reports/templates/ of your own",
    )
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                _add_common_flags(subparser, nested=True)
