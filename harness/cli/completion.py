"""`harness completion`."""

import argparse
import importlib
from collections.abc import Sequence

from harness.cli.arguments import command_parser

_BASH = """_harness() {
    local IFS=$'\\n'
    COMPREPLY=($(harness completion --line "${COMP_LINE:0:COMP_POINT} ^" 2>/dev/null))
    if [[ ${COMPREPLY[0]} == *= ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _harness harness"""
_ZSH = f"autoload -U +X bashcompinit && bashcompinit\n{_BASH}"
_MODEL_KEYS = ("judge", "control")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", nargs="?", choices=["bash", "zsh"], default="bash")
    parser.add_argument("--line", help=argparse.SUPPRESS)
    parser.epilog = 'Add this to your shell\'s start-up file:\n  eval "$(harness completion bash)"'


def main(args: argparse.Namespace) -> int:
    if args.line is None:
        print(_BASH if args.shell == "bash" else _ZSH)
    else:
        # The script ends the line with " ^", so that a trailing space survives.
        *before, word = args.line.removesuffix(" ^").split(" ")[1:] or [""]
        print("\n".join(candidates([earlier for earlier in before if earlier], word)))
    return 0


def candidates(before: Sequence[str], word: str) -> list[str]:
    """What may replace the word being typed. The shell starts a new word after `=`."""
    from harness import config
    from harness.cli.main import COMMANDS

    if not before or before[0] not in COMMANDS:
        return [name for name in COMMANDS if name.startswith(word)]
    key, equals, value = word.partition("=")
    if equals:
        swept, comma, last = value.rpartition(",")
        names = config.choices_for("model" if key in _MODEL_KEYS else key)
        return [swept + comma + name for name in names if name.startswith(last)]
    module_name, summary = COMMANDS[before[0]]
    parser = command_parser(
        before[0], summary, importlib.import_module(f"harness.cli.{module_name}").add_arguments
    )
    words = [flag for action in parser._actions for flag in action.option_strings]
    first = [
        choice for action in parser._actions if not action.option_strings for choice in action.choices or ()
    ]
    words += first if first and len(before) == 1 else [f"{key}=" for key in config.top_level_keys()]
    return [name for name in words if name.startswith(word)]
