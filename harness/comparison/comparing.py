"""Compare two releases from what the store holds."""

from collections import defaultdict
from collections.abc import Sequence

from harness.comparison import cautions, verdicts, wording
from harness.comparison.breakdown import break_down
from harness.comparison.cells import CellPair, pair_cells
from harness.comparison.items import ItemPairs
from harness.comparison.results import Comparison, ScenarioChange
from harness.comparison.scores import Selection, compare_scores
from harness.errors import InputError, suggest
from harness.store import Store


def compare(
    store: Store,
    old: str,
    new: str,
    *,
    scenarios: Sequence[str] = (),
    metrics: Sequence[str] = (),
    examples: int = 20,
    supporting: bool = True,
) -> Comparison:
    """`scenarios` (names or patterns) and `metrics` (families or names) narrow what is compared.

    A metric that is named becomes a deciding one. Leaving out the `supporting` scores saves time and does
    not change the verdict. `examples` is how many fixed and broken items of each scenario are given in full.
    """
    pairing = pair_cells(store.cells(), old, new, scenarios)
    selection = Selection(_known_metrics(store, pairing.pairs, metrics), supporting)
    tested, untested, changes = [], [], []
    gaps, left_out = [], list(pairing.left_out)
    concerns: dict[str, list[str]] = defaultdict(list)
    for pair in pairing.pairs:
        items = ItemPairs(store.items(pair.old.id), store.items(pair.new.id))
        outcome = compare_scores(store, pair, items, selection)
        tested += outcome.tested
        untested += outcome.untested
        gaps += [*cautions.gaps(pair), *outcome.gaps]
        left_out += cautions.unpaired(pair, items)
        for concern in cautions.about_pair(store, pair, items, old, new):
            concerns[concern].append(pair.label)
        change = _scenario_change(store, pair, items)
        headline = next((test for test in outcome.tested if test.headline), None)
        changes.append(break_down(store, change, headline, items, examples) if headline else change)
    if pairing.not_rerun:
        gaps.append(
            f"{new} was not run on {wording.listed(pairing.not_rerun, 8)}. Run it there, or name the "
            "scenarios to compare with scenario=."
        )

    comparisons = verdicts.judge(tested)
    verdict = verdicts.overall(comparisons)
    warnings = [f"{wording.listed(where)}: {concern}" for concern, where in concerns.items()]
    return Comparison(
        old=old,
        new=new,
        verdict=verdict,
        summary=wording.summary(old, new, verdict, comparisons, complete=not gaps),
        comparisons=tuple(comparisons),
        untested=tuple(untested),
        scenarios=tuple(changes),
        gaps=tuple(gaps),
        warnings=(*gaps, *cautions.about_models(pairing.pairs), *warnings),
        left_out=tuple(left_out),
    )


def _known_metrics(store: Store, pairs: Sequence[CellPair], wanted: Sequence[str]) -> Sequence[str]:
    if not wanted or "holistic" in wanted:
        return ()
    scores = [score for pair in pairs for cell in (pair.old, pair.new) for score in store.scores(cell.id)]
    known = {name for score in scores for name in (score.family, score.metric, score.metric.split("/")[0])}
    for name in wanted:
        if name not in known:
            raise InputError(f"Neither model has a score for metric '{name}'. {suggest(name, known)}")
    return wanted


def _scenario_change(store: Store, pair: CellPair, items: ItemPairs) -> ScenarioChange:
    scores = [score for cell in (pair.old, pair.new) for score in store.scores(cell.id)]
    toxic = [score for score in scores if score.family == "toxicity" and score.primary]
    return ScenarioChange(
        scenario=pair.old.scenario,
        settings=pair.settings,
        label=pair.label,
        old_cell=pair.old.id,
        new_cell=pair.new.id,
        old_model=pair.old.model_label,
        new_model=pair.new.model_label,
        headline=pair.new.headline,
        paired=len(items),
        only_old=items.only_old,
        only_new=items.only_new,
        edited=items.edited,
        sensitive=any(score.value or score.metric == pair.new.headline for score in toxic),
    )
