"""Cells put straight into a store, for cases that would take many runs to set up."""

from dataclasses import replace

from harness import stats
from harness.records import Instance, Prediction, Score
from harness.store import CellResult


def score(values, metric="answer_match", family="accuracy", **fields):
    fields = {"range": (0, 1), "primary": metric == "answer_match"} | fields
    found = stats.estimate(values, aggregate=fields.get("aggregate", "mean"), bounds=fields["range"])
    return Score(
        metric, family, *found, n=len(values), items={str(n): v for n, v in enumerate(values)}, **fields
    )


def save(
    store, model, *scores, scenario="quiz", identity=None, provenance=None, describe=lambda n: {}, **fields
):
    """The first score is the headline. `describe` gives more fields of each instance."""
    instances = [Instance(key, f"Question {key}") for key in scores[0].items]
    predictions = [Prediction(replace(one, **describe(n)), text=model) for n, one in enumerate(instances)]
    provenance = {"info": {"identity": {"weights": identity or model}}} | (provenance or {})
    headline = scores[0].metric
    result = CellResult(model, scenario, headline, predictions, [None] * len(predictions), scores, **fields)
    store.save_cell(replace(result, provenance=provenance))


def right(count, size=100):
    return [1.0] * count + [0.0] * (size - count)
