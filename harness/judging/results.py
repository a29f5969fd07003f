"""What a pairwise judgment comes to: the win rate, the conflict rate, and each judge's biases."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from harness.judging.judgments import Judgment, Juror, Pair
from harness.judging.labels import Labels, Showing
from harness.judging.parties import kinship_warnings
from harness.judging.votes import FAILED, TOO_LONG, UNREADABLE, Vote, by_judge, chance, conflicted, sign
from harness.stats import Estimate, estimate
from harness.stats.aggregates import name_of, win_rates

RATE = (0, 1)


@dataclass(frozen=True)
class Rate:
    value: float | None
    ci_low: float | None
    ci_high: float | None
    n: int

    def above(self, level: float) -> bool:
        return self.ci_low is not None and self.ci_low > level

    def below(self, level: float) -> bool:
        return self.ci_high is not None and self.ci_high < level


@dataclass(frozen=True)
class Bias:
    """One judge's habits."""

    judge: str
    method: str
    weight: float
    win_rate: Rate  # A's, by this judge alone
    conflict: Rate
    first_wins: Rate  # how often the answer shown first wins a single reply; 0.5 is fair
    longer_wins: Rate  # among the verdicts that are not ties
    replies: int
    unparsed: int
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Result:
    """Rates are A's, from 0 to 1, with a tie as half a win. People's labels replace the judges' verdicts."""

    a: str
    b: str
    scenario: str
    judge: str
    win_rate: float | None
    ci_low: float | None
    ci_high: float | None
    n: int
    wins: int
    ties: int
    losses: int
    identical: int  # of the ties; the judge was not asked
    length_controlled: Rate
    conflict_rate: float | None
    conflict: Rate
    unparsed: int  # replies
    too_long: int
    failed: int
    missing: int  # pairs without a verdict
    complete: bool
    labelled: int
    agreement_with_labels: Rate
    bias: tuple[Bias, ...]
    warnings: tuple[str, ...]
    verdict: str

    @property
    def rate(self) -> Rate:
        return Rate(self.win_rate, self.ci_low, self.ci_high, self.n)

    @property
    def counts(self) -> str:
        identical = f" ({self.identical} with identical answers)" if self.identical else ""
        labelled = f" People's labels decide {self.labelled} of the pairs." if self.labelled else ""
        return (
            f"Wins {self.wins}, ties {self.ties}{identical}, losses {self.losses}, no verdict {self.missing}. "
            f"Unreadable replies: {self.unparsed}.{labelled}"
        )


def final_margin(judgment: Judgment, pair: Pair, labels: Labels) -> float | None:
    by_people = labels.margin(Showing.of(judgment, pair))
    return judgment.margin(pair) if by_people is None else by_people


def summarise(judgment: Judgment, labels: Labels) -> Result:
    pairs = judgment.pairs
    decided = [(pair, m) for pair in pairs if (m := final_margin(judgment, pair, labels)) is not None]
    rate = _rate((pair, chance(margin)) for pair, margin in decided)
    outcomes = Counter(sign(margin) for _, margin in decided)
    conflict = _rate((pair, conflict_share(pair)) for pair in pairs)
    problems = Counter(vote.problem for pair in pairs for vote in pair.votes)
    missing = len(pairs) - len(decided) + len(judgment.failed)
    labelled = [
        (pair, judgment.margin(pair), m)
        for pair in pairs
        if (m := labels.margin(Showing.of(judgment, pair))) is not None
    ]
    bias = tuple(_bias(judgment, juror) for juror in judgment.jurors)
    return Result(
        a=judgment.a.name,
        b=judgment.b.name,
        scenario=judgment.scenario_label,
        judge=judgment.judge_label,
        win_rate=rate.value,
        ci_low=rate.ci_low,
        ci_high=rate.ci_high,
        n=rate.n,
        wins=outcomes[1.0],
        ties=outcomes[0.0],
        losses=outcomes[-1.0],
        identical=sum(pair.identical for pair in pairs),
        length_controlled=_length_controlled(decided),
        conflict_rate=conflict.value,
        conflict=conflict,
        unparsed=problems[UNREADABLE],
        too_long=problems[TOO_LONG],
        failed=problems[FAILED],
        missing=missing,
        complete=not missing and not problems[FAILED],
        labelled=len(labelled),
        agreement_with_labels=_rate(
            (p, None if m is None else sign(m) == theirs) for p, m, theirs in labelled
        ),
        bias=bias,
        warnings=(*_gaps(judgment, missing, problems), *(text for one in bias for text in one.warnings)),
        verdict=_verdict(judgment, rate),
    )


def length_gap(pair: Pair) -> int:
    return len(pair.b.answer) - len(pair.a.answer)


def _rate(values: Iterable[tuple[Pair, float | None]]) -> Rate:
    known = [(pair.unit, float(value)) for pair, value in values if value is not None]
    return Rate(
        *estimate([v for _, v in known], clusters=[unit for unit, _ in known], bounds=RATE), len(known)
    )


def _length_controlled(decided: Sequence[tuple[Pair, float]]) -> Rate:
    items = [(chance(margin), length_gap(pair)) for pair, margin in decided]
    result = Estimate(None)
    if len(items) >= win_rates.FEWEST_ITEMS:
        units = [pair.unit for pair, _ in decided]
        result = estimate(items, aggregate=name_of(win_rates.length_controlled), clusters=units, bounds=RATE)
    return Rate(*result, len(items))


def conflict_share(pair: Pair) -> float | None:
    """The share of the judges whose verdict changed with the order."""
    known = [answer for votes in by_judge(pair.votes).values() if (answer := conflicted(votes)) is not None]
    return fmean(known) if known else None


def _bias(judgment: Judgment, juror: Juror) -> Bias:
    name = juror.party.name
    votes = [(pair, [vote for vote in pair.votes if vote.judge == name]) for pair in judgment.pairs]
    margins = [(pair, m) for pair in judgment.pairs if (m := judgment.juror_margins(pair)[name]) is not None]
    first = _rate((pair, _first_wins(cast)) for pair, cast in votes)
    longer = _rate((p, sign(m) != sign(length_gap(p))) for p, m in margins if sign(m) and length_gap(p))
    warnings = kinship_warnings(juror.party, [judgment.a, judgment.b])
    if first.value is not None and (first.above(0.55) or first.below(0.45)):
        place, share = ("first", first.value) if first.value > 0.5 else ("second", 1 - first.value)
        warnings.append(f"{name} favours the answer shown {place}, which wins {share:.0%} of its replies.")
    if longer.value is not None and (longer.above(0.55) or longer.below(0.45)):
        kind, share = ("longer", longer.value) if longer.value > 0.5 else ("shorter", 1 - longer.value)
        warnings.append(
            f"{name} picks the {kind} answer {share:.0%} of the time. That may be bias, or they may be better: "
            "see the length-controlled win rate."
        )
    return Bias(
        judge=name,
        method=juror.method,
        weight=juror.weight,
        win_rate=_rate((pair, chance(margin)) for pair, margin in margins),
        conflict=_rate((pair, conflicted(cast)) for pair, cast in votes),
        first_wins=first,
        longer_wins=longer,
        replies=sum(len(cast) for _, cast in votes),
        unparsed=sum(vote.problem == UNREADABLE for _, cast in votes for vote in cast),
        warnings=tuple(warnings),
    )


def _first_wins(votes: Sequence[Vote]) -> float | None:
    """Each order weighs alike, so that a better answer cannot pass for a favoured place."""
    orders: dict[str, list[float]] = {vote.first: [] for vote in votes if vote.first}
    for vote in votes:
        if vote.first and vote.margin is not None:
            orders[vote.first].append(chance(sign(vote.margin if vote.first == "a" else -vote.margin)))
    return fmean(map(fmean, orders.values())) if orders and all(orders.values()) else None


def _gaps(judgment: Judgment, missing: int, problems: Counter[str]) -> list[str]:
    notes = []
    if missing:
        total = len(judgment.pairs) + len(judgment.failed)
        notes.append(f"{missing} of {total} pairs have no verdict and are left out.")
    if judgment.failed:
        item, error = next(iter(judgment.failed.items()))
        notes.append(f"A model gave no answer to {len(judgment.failed)} items. For item {item}: {error}")
    if judgment.out_of_tokens:
        notes.append(
            f"{judgment.out_of_tokens} answers ran out of tokens and were judged unfinished. "
            "To let them finish, raise scenario.adaptation.max_tokens."
        )
    if problems[UNREADABLE]:
        notes.append(
            f"{problems[UNREADABLE]} of the judges' replies could not be read. If they were cut short, raise "
            "judging.TEMPLATE.max_tokens; if a local judge ignores the format, use template=label."
        )
    if problems[TOO_LONG]:
        notes.append(f"{problems[TOO_LONG]} prompts did not fit in a judge's context window.")
    if problems[FAILED]:
        error = next(vote.reply for pair in judgment.pairs for vote in pair.votes if vote.problem == FAILED)
        notes.append(
            f"{problems[FAILED]} requests to a judge failed; run again to retry them. The first: {error}"
        )
    return notes


def _verdict(judgment: Judgment, rate: Rate) -> str:
    if rate.value is None:
        return "No verdict"
    if rate.above(0.5) or rate.below(0.5):
        return f"{(judgment.a if rate.value > 0.5 else judgment.b).name} is preferred"
    return "No clear preference"
