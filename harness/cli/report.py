"""harness report: build the static site from the database."""

import argparse

from harness.cli.output import print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Settings: db=FILE site=DIR report.title=TEXT report.items=false"


def main(args: argparse.Namespace) -> int:
    from harness import api

    front = api.report(*args.overrides, config_dir=args.config_dir)
    if args.json:
        print_json({"site": str(front)})
    else:
        print(printable(f"Site: {front}"))
    return 0
