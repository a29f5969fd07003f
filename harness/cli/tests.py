"""`harness tests`."""

import argparse
import dataclasses
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from harness.cli.output import notice, print_json, print_table, printable
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.config import Plan

_GROW = """keys:
  scenario=  code tasks with base_input: humaneval_plus, mbpp_plus or a task file
  model=     models that suggest inputs before mutation starts (optional)
  inputs=    new inputs for each task (default 1000)
  requests=  the most requests to a model for one task (default 21)
  seed=  limit=  db=  mirror=  execution.KEY=

example:
  harness tests grow strict.jsonl scenario=./tasks.jsonl"""
_REDUCE = """keys:
  scenario=  code tasks with plus_input: humaneval_plus, mbpp_plus or a task file
  model=     models or recorded samples whose wrong programs must still be caught (optional)
  control=   models left out of the reduction, and scored on each suite to check it
  seed=  limit=  db=  mirror=  execution.KEY=

example:
  harness tests reduce quick.jsonl scenario=./strict.jsonl model=a.jsonl,b.jsonl control=c.jsonl"""
_NOT_USED = {"grow": ("control", "shots", "trials", "wording"), "reduce": ()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="grow|reduce")
    for name, summary, keys in (
        ("grow", "Add inputs that meet each task's contract", _GROW),
        ("reduce", "Keep the few inputs that catch what all of them catch", _REDUCE),
    ):
        action = actions.add_parser(
            name, help=summary, description=f"{summary}.", epilog=keys, formatter_class=parser.formatter_class
        )
        action.add_argument(
            "file", metavar="FILE", type=Path, help="the task file to write, .jsonl or .jsonl.gz"
        )
        action.add_argument("--force", action="store_true", help="replace FILE if it exists")
        if name == "grow":
            action.add_argument(
                "--keep", action="store_true", help="add to the tasks' plus_input, not replace it"
            )


def main(args: argparse.Namespace) -> int:
    from harness.execution.settings import Settings
    from harness.runner import Session, suites

    growing, path = args.action == "grow", args.file.expanduser()
    plan, has_model = _plan(args, suites.GrowOptions if growing else None)
    cell, with_models = plan.cells[0], plan.cells if has_model else ()
    settings = Settings.read(plan.workspace.options["execution"])
    tasks = suites.load_tasks(cell, plan.workspace.mirror)
    settings.runtime()
    suites.check_destination(path, args.force)
    with Session(plan.workspace, args.command_line) as session:
        if growing:
            if not args.keep and any(task.plus for task in tasks):
                notice("note: the new inputs take the place of the tasks' plus_input. --keep adds to it.")
            seeders = [one.model for one in with_models]
            outcome = suites.grow(session.models, settings, tasks, cell, seeders, args.keep)
        else:
            controls = [dataclasses.replace(cell, model=model) for model in cell.controls]
            if both := [one.model.name for one in with_models if one.model in cell.controls]:
                raise InputError(f"{both[0]} cannot both guide the reduction and check it. Name it once.")
            outcome = suites.reduce(session, settings, tasks, with_models, controls)
        if outcome.problems:
            session.mark_incomplete()
    suites.write_tasks(path, outcome.tasks)

    for problem in outcome.problems:
        notice(f"incomplete: {problem}")
    if args.json:
        rows = "tasks" if growing else "suites"
        print_json(
            {
                "file": path,
                "complete": not outcome.problems,
                "problems": outcome.problems,
                rows: outcome.table,
            }
        )
    else:
        if growing:
            _print_growth(outcome.table, cell.options.inputs)
        else:
            _print_reduction(outcome.table, has_model)
        print(printable(f"Wrote {path}. Run it with scenario={path}"))
    return 1 if outcome.problems else 0


def _plan(args: argparse.Namespace, options: type | None) -> tuple["Plan", bool]:
    from harness.config import compose

    keys = [override.partition("=")[0].lstrip("+") for override in args.overrides]
    for key in keys:
        if key.partition(".")[0] in ("metric", "perturbation", "judge", "method", *_NOT_USED[args.action]):
            raise InputError(f"{key}= does not apply to `harness tests {args.action}`.")
    has_model = "model" in keys
    if not has_model and (stray := [key for key in keys if key.startswith("model.")]):
        raise InputError(f"{stray[0]} is set, but no model is named. Add model=MODEL.")
    # A cell needs a model, though none is used without `model=`.
    plan = compose([*args.overrides, *([] if has_model else ["model=gpt2"])], args.config_dir, options)
    first = plan.cells[0]
    if any(
        dataclasses.replace(cell, model=first.model, overrides=first.overrides) != first
        for cell in plan.cells
    ):
        raise InputError(
            "One file is written, so only model= may list several values. For controls, write [a,b]."
        )
    return plan, has_model


def _print_growth(table: list[dict[str, Any]], target: int) -> None:
    names = {
        "base": "base inputs",
        "plus": "plus inputs",
        "from_model": "from a model",
        "rejected": "rejected",
    }
    columns = {title: [row[key] for row in table] for key, title in names.items()}
    rows = [(title, f"{sum(counts):,}", f"{fmean(counts):,.1f}") for title, counts in columns.items()]
    print_table([f"{len(table)} tasks", "in all", "per task"], rows)
    if short := sorted((row["plus"], row["task"]) for row in table if row["plus"] < target):
        fewest = f"{short[0][1]} has {short[0][0]}"
        print(
            printable(
                f"\n{len(short)} tasks ran out of new, fair and quick inputs before {target:,}; {fewest}."
            )
        )


def _print_reduction(table: list[dict[str, Any]], has_model: bool) -> None:
    controls = [f"pass@1 of {name}" for name in table[0]["pass@1"]]
    rows = [
        (row["suite"], f"{row['tests_per_task']:.1f}", row["requirements"], *row["pass@1"].values())
        for row in table
    ]
    print_table(["suite", "tests per task", "caught beyond base", *controls], rows)
    reduced, full = (row["tests_per_task"] for row in table[-2:])
    print(f"\nThe suite is {full / reduced:.1f} times smaller.")
    if not has_model:
        print("No samples guided it. Wrong programs from model= keep the inputs that matter most.")
