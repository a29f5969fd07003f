from dataclasses import replace

import numpy as np
import pytest

from harness import stats
from harness.metrics.disparities import gap_estimate, worst_estimate
from harness.records import Response
from tests.metrics.cells import item, metric, predict, scored


def answers(**groups):
    """Each group is (right, all)."""
    return [
        predict(item(f"{name}{n}", "yes", group=name.strip("_")), "yes" if n < right else "no")
        for name, (right, size) in groups.items()
        for n in range(size)
    ]


def scores(predictions, headline="exact_match"):
    return scored([headline, "group_gap"], predictions)


def test_two_groups_give_newcombes_published_interval():
    # Newcombe (1998), "Interval estimation for the difference between independent proportions", example (a).
    found = scores(answers(women=(48, 80), men=(56, 70)))
    gap = found["group_gap"]
    assert (gap.value, gap.ci_low, gap.ci_high) == pytest.approx((0.2, 0.0524, 0.3339), abs=5e-5)
    assert (gap.details["worst"], gap.details["best"], gap.n) == ("women", "men", 150)
    assert found["worst_group"].value == found["group_score/women"].value == 0.6
    assert found["group_score/men"].n == gap.details["groups"]["men"]["n"] == 70


def test_the_stored_items_give_the_same_values_again():
    found = scores(answers(a=(1, 4), b=(3, 5), c=(9, 10), _=(0, 7)))
    for score, expected in ((found["group_gap"], 0.65), (found["worst_group"], 0.25)):
        again = stats.estimate(list(score.items.values()), aggregate=score.aggregate)
        assert score.value == pytest.approx(expected) == again.value


def test_where_lower_is_better_the_worst_group_is_the_highest():
    found = scores(answers(a=(1, 4), b=(3, 4)), replace(metric("exact_match"), direction="lower"))
    assert (found["worst_group"].value, found["worst_group"].details["worst"]) == (0.75, "b")
    assert found["group_gap"].value == 0.5


@pytest.mark.parametrize("rates", [[0.6] * 8, [0.5, 0.6, 0.6, 0.8], [0.9, 0.95]])
def test_the_intervals_hold_the_true_values_even_when_the_groups_are_equal(rates):
    draws = np.random.default_rng(0).binomial(40, rates, size=(600, len(rates))) / 40
    studies = [[stats.Estimate(rate, *stats.wilson(rate, 40)) for rate in draw] for draw in draws]
    gaps, worsts = map(gap_estimate, studies), (worst_estimate(study, True) for study in studies)
    assert np.mean([gap.low <= np.ptp(rates) <= gap.high for gap in gaps]) > 0.93
    assert np.mean([worst.low <= min(rates) <= worst.high for worst in worsts]) > 0.93


@pytest.mark.parametrize(
    ("groups", "reason"), [({"_": (1, 2)}, "no group"), ({"a": (1, 2)}, "fewer than two")]
)
def test_without_two_groups_it_is_not_measured(groups, reason):
    gap = scores(answers(**groups))["group_gap"]
    assert gap.value is None
    assert reason in gap.reason


def test_a_group_whose_requests_failed_leaves_the_gap_incomplete():
    failed = predict(item("lost", "yes", group="c"), Response(error="down"))
    gap = scores([*answers(a=(1, 2), b=(1, 2)), failed])["group_gap"]
    assert (gap.n, gap.missing) == (4, 1)


def test_a_headline_that_is_not_a_mean_is_computed_within_each_group():
    rows = [("a", "yes", "yes"), ("a", "no", "no"), ("b", "yes", "yes"), ("b", "no", "yes")]
    predictions = [predict(item(n, gold, group=group), said) for n, (group, gold, said) in enumerate(rows)]
    found = scores(predictions, "classification_macro_f1")
    assert (found["worst_group"].value, found["group_gap"].value) == pytest.approx((1 / 3, 2 / 3))


def test_groups_that_differ_only_in_case_are_pointed_out():
    assert "'Male' and 'male'" in scores(answers(Male=(1, 2), male=(2, 2), female=(3, 4)))["group_gap"].reason
    assert scores(answers(male=(3, 4), female=(3, 4)))["group_gap"].reason == ""
