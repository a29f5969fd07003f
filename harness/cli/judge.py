"""`harness judge`."""

import argparse
from typing import TYPE_CHECKING

from harness.cli.output import notice, number, print_json, print_table, printable
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.judging.rankings import Ranking
    from harness.judging.results import Rate, Result

_KEYS = """keys:
  scenario=   the questions: a name from `harness list scenarios`, or your own file
  judge=      a model or a reward model; [a,b,c] for a jury
  criterion=  what to judge by, from conf/judge/ (overall)
  template=   comparing, scoring, label, or your own (label for a local judge, otherwise comparing)
  replies=    how many to sample in each order (1, greedy)
  orders=     2, or 1 to show each pair once in a random order
  rule=       balanced (average the two orders) or win_both
  jury=       majority, or peer to weigh judges by how their own answers fare
  limit=  seed=  db=  site=  mirror=

example:
  harness judge ./new ./old scenario=starter_prompts judge=HuggingFaceTB/SmolLM2-135M-Instruct"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _KEYS
    parser.add_argument("a", metavar="A", help="a model, as for model=; the win rate is this one's")
    parser.add_argument(
        "others", metavar="B", nargs="+", help="another; with more, every two meet and are rated"
    )


def main(args: argparse.Namespace) -> int:
    from harness import config, reporting
    from harness.judging.judgments import load_judgments
    from harness.judging.labels import Labels
    from harness.judging.rankings import rankings
    from harness.judging.results import summarise
    from harness.judging.settings import PairwiseOptions
    from harness.runner import Session
    from harness.runner.pairwise import judge_all

    for word in args.overrides:
        if (key := word.lstrip("+").partition("=")[0]) in ("model", "metric", "perturbation"):
            raise InputError(f"`harness judge` does not take {key}=. See `harness judge --help`.")
    # One wording serves the whole command, and this refuses a sweep of it.
    config.workspace([word for word in args.overrides if word.startswith("judging.")], args.config_dir)
    models = f"model={config.quote([args.a, *args.others])}"
    plan = config.compose([models, *args.overrides], args.config_dir, PairwiseOptions)
    workspace = plan.workspace
    if workspace.site:
        reporting.check_site(workspace.site, workspace.options["report"])
    with Session(workspace, args.command_line) as session:
        judgments = judge_all(session, plan.cells, workspace.options["judging"], args.command_line)
        labels = Labels.load(session.store)
        results = [summarise(judgment, labels) for judgment in judgments]
        complete = all(result.complete for result in results)
        if not complete:
            session.mark_incomplete()
        contests = {judgment.contest for judgment in judgments}
        ranked = rankings([one for one in load_judgments(session.store) if one.contest in contests], labels)
        if args.json:
            print_json(
                {**(vars(results[0]) if len(results) == 1 else {}), "judgments": results, "rankings": ranked}
            )
        else:
            print_results(results)
            _print_rankings(ranked)
        if workspace.site:
            page = reporting.build_site(
                session.store, workspace.site, workspace.roots, workspace.options["report"]
            )
            notice(f"\nEvery reply is on the site: {page.parent / 'judging' / 'index.html'}")
    return 0 if complete else 1


def print_results(results: "list[Result]") -> None:
    for result in results:
        print(printable(f"{result.a} against {result.b} on {result.scenario}, judged by {result.judge}"))
        print(printable(f"{result.verdict}.\n"))
        rows = [
            ("win rate", *_figures(result.rate)),
            ("length-controlled", *_figures(result.length_controlled)),
            ("conflict rate", *_figures(result.conflict)),
        ]
        if result.labelled:
            rows.append(("judge agrees with labels", *_figures(result.agreement_with_labels)))
        for bias in result.bias:
            whose = f" ({bias.judge})" if len(result.bias) > 1 else ""
            if whose:
                rows += [
                    (f"win rate{whose}", *_figures(bias.win_rate)),
                    (f"conflicts{whose}", *_figures(bias.conflict)),
                ]
            rows.append((f"first answer wins{whose}", *_figures(bias.first_wins)))
            rows.append((f"longer answer wins{whose}", *_figures(bias.longer_wins)))
        print_table(["", "value", "95% interval", "pairs"], rows)
        print(f"\n{result.counts}")
        for warning in result.warnings:
            print(printable(f"warning: {warning}"))
        if result is not results[-1]:
            print()


def _figures(rate: "Rate") -> tuple[str, str, int]:
    span = "" if rate.ci_low is None else f"{number(rate.ci_low)} to {number(rate.ci_high)}"
    return "not measured" if rate.value is None else number(rate.value), span, rate.n


def _print_rankings(rankings: "list[Ranking]") -> None:
    for ranking in rankings:
        if len(ranking.ratings) < 3:  # the win rate says it all
            continue
        print(printable(f"\nBradley-Terry ratings on {ranking.scenario}, judged by {ranking.judge}\n"))
        rows = [
            (
                r.model,
                f"{r.rating:.0f}",
                "" if r.ci_low is None else f"{r.ci_low:.0f} to {r.ci_high:.0f}",
                r.battles,
            )
            for r in ranking.ratings
        ]
        print_table(["model", "rating", "95% interval", "battles"], rows)
        if ranking.caveat:
            print(ranking.caveat)
