"""HELM's own prompts, draws and predictions."""

import pytest

from harness.metrics import accuracy
from harness.models.local import LocalModel
from harness.prompting import read_prediction
from harness.records import ChoiceRequest, Instance, Response
from tests.models.tiny import tiny_checkpoint
from tests.prompting.asking import build, choice_item, read, scored, task_for
from tests.support import helm_cases

METHODS = {
    "generation": "generate",
    "multiple_choice_joint": "choice_generate",
    "multiple_choice_separate_original": "choice_text_per_token",
    "multiple_choice_separate_calibrated": "choice_calibrated",
    "ranking_binary": "ranking",
}


def instance_of(row, method, id):
    item = choice_item(row["input"], row["references"], *row["correct"], id=id)
    return Instance(id, item.input, item.answers) if method == "generate" else item


def task_of(inputs):
    spec = inputs["spec"]
    method = METHODS[spec["method"]]
    kept = ("instructions", "input_prefix", "input_suffix", "output_prefix", "output_suffix")
    return task_for(
        instance_of(inputs["eval"], method, "eval"),
        [instance_of(row, method, f"train{place}") for place, row in enumerate(inputs["train"])],
        method=method,
        sample_examples=False,
        separator=spec.get("instance_prefix", "\n"),
        max_tokens=spec["max_tokens"] or None,
        **{key: spec[key] for key in kept if key in spec},
    )


def answers(model, requests):
    return [response for _, response in sorted(model.answer(requests), key=lambda pair: pair[0])]


@pytest.mark.parametrize("case", [c for c in helm_cases("prompt") if "window_chars" not in c["inputs"]])
def test_prompts(case):
    texts = [
        request.prompt.text() + ending
        for request in task_of(case["inputs"]).requests
        for ending in (request.continuations if isinstance(request, ChoiceRequest) else [""])
    ]
    assert sorted(texts) == sorted(expected["prompt"] for expected in case["expected"])


@pytest.mark.parametrize("case", [c for c in helm_cases("prompt") if "window_chars" in c["inputs"]])
def test_prompts_fitted_to_a_window(case, tmp_path):
    window, [expected] = case["inputs"]["window_chars"], case["expected"]
    model = LocalModel(repo=str(tiny_checkpoint(tmp_path, window=window)))
    [response] = answers(model, task_of(case["inputs"]).requests)
    assert len(case["inputs"]["train"]) - response.examples_dropped == expected["num_train_instances"]
    assert response.truncated == expected["truncated"]
    if case["note"].startswith("BUG"):
        assert response.prompt.startswith("Add.\n\nQ: ") and response.prompt.endswith("\nA:")
        assert len(response.prompt) < window
    else:
        assert response.prompt == expected["prompt"]


@pytest.mark.parametrize("case", helm_cases("sample_examples"))
def test_example_draws(case):
    inputs = case["inputs"]
    pool = [Instance(f"id{place}", str(place), (label,)) for place, label in enumerate(inputs["labels"])]
    tasks, _ = build(
        [Instance("eval", "?")],
        pool,
        shots=inputs["k"],
        trials=inputs["trial"] + 1,
        sample_examples=inputs.get("sample_train", True),
    )
    shown = tasks[inputs["trial"]].requests[0].prompt.examples
    assert [int(example.question.split()[0]) for example in shown] == case["expected"]


def assert_choice(prediction, expected, tolerance):
    assert prediction.confidence == pytest.approx(expected["max_prob"], rel=tolerance)
    assert accuracy.exact_match(prediction) == expected["exact_match"]
    assert prediction.picked[0] == expected["predicted_index"]


@pytest.mark.parametrize(
    "case", helm_cases("multiple_choice_separate_original", "multiple_choice_separate_calibrated")
)
def test_scored_choices(case):
    inputs = case["inputs"]
    task = task_for(choice_item("?", "xyz", *inputs["correct"]), method=METHODS[case["metric"]])
    responses = [
        scored(*inputs[key]) for key in ("token_logprobs", "calibration_token_logprobs") if key in inputs
    ]
    assert_choice(read_prediction(task, responses), case["expected"], 1e-9)


def test_scored_choices_with_a_real_model():
    cases = helm_cases("model_multiple_choice")
    model = LocalModel(repo=cases[0]["inputs"]["model"], dtype="float32")
    for case in cases:
        inputs = case["inputs"]
        item = choice_item(inputs["input"], inputs["choices"], *inputs["correct"])
        task = task_for(item, method=METHODS[inputs["method"]], input_suffix="", output_prefix=" ")
        assert_choice(read_prediction(task, answers(model, task.requests)), case["expected"], 1e-4)


@pytest.mark.parametrize("case", helm_cases("generation_scores"))
def test_generated_predictions(case):
    inputs, expected = case["inputs"], case["expected"]
    method = "choice_generate" if inputs.get("letters") else "generate"
    outputs = [Response(text=one["text"], logprob=one["logprob"]) for one in inputs["completions"]]
    prediction = read(instance_of({"input": "?", **inputs}, method, "q"), *outputs, method=method)
    assert prediction.confidence == pytest.approx(expected["max_prob"], abs=1e-9)
    for metric in inputs["metrics"]:
        assert getattr(accuracy, metric)(prediction) == expected[metric]


@pytest.mark.parametrize("case", helm_cases("ranking"))
def test_ranking_order(case):
    inputs = case["inputs"]
    outputs = [
        Response(text=t, logprob=p) for t, p in zip(inputs["outputs"], inputs["logprobs"], strict=True)
    ]
    item = choice_item("query", [f"passage {place}" for place in range(len(outputs))], 0)
    assert list(read(item, *outputs, method="ranking").picked) == case["expected"]["order"]
