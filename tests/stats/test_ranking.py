import numpy as np
import pytest
from scipy import stats as reference

from harness import stats
from harness.stats import Estimate
from tests.support import helm_cases


@pytest.mark.parametrize("case", helm_cases("mean_win_rate"), ids=lambda case: case["note"])
def test_mean_win_rates_are_helms(case):
    assert stats.mean_win_rates(**case["inputs"]) == pytest.approx(case["expected"])


def test_a_column_swept_twice_can_count_once():
    assert stats.mean_win_rates([[1, 1, 0], [0, 0, 1]], [False] * 3, [0.5, 0.5, 1]) == [0.5, 0.5]


def test_rounding_does_not_break_a_tie():
    assert stats.mean_win_rates([[0.1 + 0.2], [0.3]], [False]) == [0.5, 0.5]


def test_a_win_rate_is_as_uncertain_as_its_scores():
    close, distant = ([[Estimate(v, v - 0.05, v + 0.05)] for v in (0.5, other)] for other in (0.49, 0.1))
    assert stats.win_rate_estimates(close, [False])[0] == (1, 0, 1)
    assert stats.win_rate_estimates([*distant, [None]], [False]) == [(1, 1, 1), (0, 0, 0), Estimate(None)]


def test_the_mean_of_scores_adds_their_variances():
    scores = [Estimate(0.5, 0.47, 0.53), Estimate(0.7, 0.66, 0.74), Estimate(None)]
    assert stats.mean_of_estimates(scores) == pytest.approx((0.6, 0.575, 0.625))
    assert stats.mean_of_estimates([Estimate(0.5), scores[1]]) == Estimate(0.6)


@pytest.mark.parametrize("clusters", [None, np.arange(600) % 300])
def test_the_matrix_agrees_with_the_test_of_one_pair(clusters):
    table = (np.random.default_rng(0).random((3, 600)) < [[0.5], [0.55], [0.6]]).astype(float)
    table[0, :50] = np.nan
    z = stats.paired_z(table, clusters)
    one = stats.paired_difference(
        table[0, 50:], table[2, 50:], clusters=None if clusters is None else clusters[50:]
    )
    assert z[2, 0] == pytest.approx(reference.norm.isf(one.p_value / 2), rel=0.03)
    assert np.array_equal(z, -z.T)


def test_models_share_a_rank_until_one_ahead_is_clearly_better():
    values = [0.80, 0.50, None, 0.78, 0.50, 0.20]
    z = stats.interval_z([None if v is None else Estimate(v, v - 0.03, v + 0.03) for v in values])
    assert stats.shared_ranks(values, z) == [1, 3, None, 1, 3, 5]
    assert stats.shared_ranks(values, z, lower_is_better=True) == [4, 2, None, 4, 2, 1]


def test_many_equal_models_are_seldom_split_into_ranks():
    tables = (np.random.default_rng(0).random((200, 12, 100)) < 0.6).astype(float)
    split = [max(stats.shared_ranks(table.mean(axis=1), stats.paired_z(table))) > 1 for table in tables]
    assert np.mean(split) <= 0.06


def test_small_leads_add_up_over_scenarios_and_a_gap_counts_for_nothing():
    lead, gap = np.array([[0, 1.0], [-1.0, 0]]), np.full((2, 2), np.nan)
    assert stats.combined_z([lead] * 9 + [gap])[0, 1] == pytest.approx(3)
    assert not stats.clearly_above(lead).any()
