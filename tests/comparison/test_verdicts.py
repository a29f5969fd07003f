"""benchmarks/false_verdicts.py does the same through the whole product, with every metric."""

from types import SimpleNamespace

import numpy as np

from harness import stats
from harness.comparison import scores, verdicts
from harness.records import Score

SWEEPS, ITEMS = 300, 100
PASSAGES = np.arange(ITEMS) // 4


def sweep(random, gain=0.0):
    """Ten scenarios, half of them clustered, each with two deciding scores and a supporting one."""
    tests = []
    for scenario in range(10):
        clusters = PASSAGES if scenario % 2 else None
        skill = random.normal(0.3, 1, ITEMS) + random.normal(0, 1, (2, ITEMS)) + [[0], [gain]]
        skill += random.normal(0, 1, (2, ITEMS // 4))[:, PASSAGES] * (scenario % 2)
        pair = SimpleNamespace(old=SimpleNamespace(scenario=str(scenario)), settings="")
        for place, values in enumerate((skill > 0, random.beta(0.5, 3, (2, ITEMS)), skill > 0.5)):
            found = stats.paired_difference(*values, clusters=clusters, bounds=(0, 1))
            tests.append(
                scores.Tested(pair, Score(str(place), "accuracy"), place == 0, place < 2, object(), found)
            )
    return verdicts.judge(tests)


def test_equal_models_get_a_verdict_on_any_score_in_at_most_six_percent_of_sweeps():
    random = np.random.default_rng(0)
    sweeps = [sweep(random) for _ in range(SWEEPS)]
    assert np.mean([any(change.verdict != "unclear" for change in one) for one in sweeps]) <= 0.06
    assert np.mean([any(change.p_value < 0.05 for change in one) for one in sweeps]) > 0.5


def test_a_really_better_model_is_found():
    random = np.random.default_rng(0)
    assert np.mean([verdicts.overall(sweep(random, gain=0.6)) == "better" for _ in range(20)]) >= 0.8
