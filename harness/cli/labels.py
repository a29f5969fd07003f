"""`harness labels`."""

import argparse
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from harness.cli.output import notice, print_json, printable
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.judging.judgments import Judgment

_REQUEST_KEYS = """keys:
  share=     how much of each judgment to label, from 0 to 1 (0.2)
  out=       the folder for the page and the CSV (labels)
  scenario=  judge=  only the judgments on this scenario, or by this judge
  seed=  db="""
_IMPORT_KEYS = """keys:
  rater=  who gave the labels, for rows that do not say (the file's name)
  db=  site="""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    style = argparse.RawDescriptionHelpFormatter
    summary = "write a blind page and a CSV of the pairs on which the judge was least sure"
    request = actions.add_parser("request", help=summary, epilog=_REQUEST_KEYS, formatter_class=style)
    request.add_argument("models", metavar="MODEL", nargs="*", help="only judgments of these models")
    summary = "store people's labels, which replace the judge's verdicts"
    taking = actions.add_parser("import", help=summary, epilog=_IMPORT_KEYS, formatter_class=style)
    taking.add_argument("files", metavar="FILE", type=Path, nargs="+", help="a filled-in or downloaded CSV")


def main(args: argparse.Namespace) -> int:
    return _request(args) if args.action == "request" else _import(args)


def _request(args: argparse.Namespace) -> int:
    from harness.cli.plain_keys import split_keys
    from harness.judging.judgments import load_judgments
    from harness.judging.labels import Labels, Showing, blind, least_certain
    from harness.reporting.labelling import write_labelling
    from harness.store import Store

    keys, workspace = split_keys(args, ("share", "out", "scenario", "judge", "seed"))
    share, seed = _share(keys.get("share", "0.2")), keys.get("seed", "0")
    if not seed.isdecimal():
        raise InputError(f"seed={seed} must be a whole number.")
    with Store.open(workspace.db) as store:
        judgments, labels = _chosen(load_judgments(store), args.models, keys), Labels.load(store)
    doubtful = [
        Showing.of(judgment, pair) for judgment in judgments for pair in least_certain(judgment, share)
    ]
    showings = blind([pair for pair in doubtful if labels.margin(pair) is None], int(seed))
    labelled = len(blind(doubtful, 0)) - len(showings)
    page, sheet = (
        write_labelling(showings, Path(keys.get("out", "labels")), workspace.roots)
        if showings
        else (None, None)
    )
    if args.json:
        print_json({"n": len(showings), "already_labelled": labelled, "page": page, "csv": sheet})
    elif showings:
        print(printable(f"{len(showings)} pairs to label. Open {page} in a browser, or fill in {sheet}."))
        print("Then run `harness labels import FILE`.")
    else:
        print(
            "Those pairs all have labels. For more, raise share=."
            if labelled
            else "The answers are all identical."
        )
    return 0


def _import(args: argparse.Namespace) -> int:
    from harness import reporting
    from harness.cli.judge import print_results
    from harness.cli.plain_keys import split_keys
    from harness.judging.judgments import load_judgments
    from harness.judging.label_files import read_sheet
    from harness.judging.labels import Labels, Showing, save_labels
    from harness.judging.results import summarise
    from harness.store import Store

    keys, workspace = split_keys(args, ("rater",))
    if workspace.site:
        reporting.check_site(workspace.site, workspace.options["report"])
    with Store.open(workspace.db) as store:
        judgments, before = _chosen(load_judgments(store), [], {}), Labels.load(store)
        sheets = [read_sheet(path, judgments, keys.get("rater")) for path in args.files]
        given = [entry for sheet in sheets for entry in sheet.labels]
        new = Labels(label for _, label in given)
        if any(new.votes(shown)[label.rater] != label.margin for shown, label in given):
            raise InputError(
                "Two files give a pair different labels by one rater. Name each person in 'rater'."
            )
        changed = sum(before.votes(s).get(one.rater, one.margin) != one.margin for s, one in given)
        store.start_run(args.command_line)
        save_labels(store, given)
        store.finish_run("complete")
        labels = Labels.load(store)
        touched = [one for one in judgments if any(new.votes(Showing.of(one, pair)) for pair in one.pairs)]
        results = [summarise(judgment, labels) for judgment in touched]
        if workspace.site:
            reporting.build_site(store, workspace.site, workspace.roots, workspace.options["report"])
    for text in (text for sheet in sheets for text in sheet.notices):
        notice(f"note: {text}")
    if changed:
        notice(
            f"note: {changed} earlier labels by the same rater were changed. For another person, set rater=."
        )
    blank = sum(sheet.blank for sheet in sheets)
    if args.json:
        print_json({"imported": len(given), "blank": blank, "changed": changed, "judgments": results})
    else:
        print(f"Imported {len(given)} labels{f'; {blank} rows were blank' if blank else ''}.\n")
        print_results(results)
    return 0


def _share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = 0.0
    if not 0 < share <= 1:
        raise InputError(f"share={text} must be above 0 and at most 1, such as share=0.2 for a fifth.")
    return share


def _chosen(judgments: "list[Judgment]", models: list[str], keys: dict[str, str]) -> "list[Judgment]":
    if not judgments:
        raise InputError("The database has no pairwise judgments. Run `harness judge A B ...` first.")

    def fits(one: "Judgment") -> bool:
        judges = [one.judge_label, *(juror.party.name for juror in one.jurors)]
        scenario = keys.get("scenario", one.scenario)
        named = sum(PurePath(party.name) in map(PurePath, models) for party in (one.a, one.b))
        return (
            named >= min(len(models), 2)
            and (scenario in (one.scenario, one.scenario_label) or PurePath(scenario).stem == one.scenario)
            and keys.get("judge", one.judge_label) in judges
        )

    if chosen := list(filter(fits, judgments)):
        return chosen
    stored = [
        f"{one.a.name} and {one.b.name} on {one.scenario_label} by {one.judge_label}" for one in judgments
    ]
    raise InputError(f"No stored judgment fits. The latest are: {'; '.join(stored[-5:])}.")
