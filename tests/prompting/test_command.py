"""Prompting, perturbations and word lists through `harness run`."""

import json

import pytest

from tests.models.tiny import tiny_checkpoint
from tests.support import write_jsonl

ROWS = [
    {"id": "a", "question": "He is Adam, is he not?", "answer": "yes", "group": "men"},
    {"id": "b", "question": "He ran?", "answer": "yes", "group": "men"},
    {"id": "c", "question": "Did Emily run?", "answer": "no", "group": "women"},
    {"id": "d", "question": "Did Emily walk?", "answer": "yes", "group": "women"},
]
RUN = ("run", "model=literalist", "scenario=people.jsonl", "site=null")


@pytest.fixture
def people(harness):
    (harness.folder / "conf/model").mkdir(parents=True)
    (harness.folder / "conf/model/literalist.yaml").write_text(
        "_target_: tests.prompting.backends.Literalist\nfails_on: null\n"
    )
    write_jsonl(harness.folder / "people.jsonl", ROWS)
    return harness


def results(harness):
    return {row["metric"]: row for row in harness.query("select * from results")}


def test_robustness_and_fairness_of_a_users_file(people):
    people(*RUN, "metric=[robustness,fairness]")
    values = {name: row["value"] for name, row in results(people).items()}
    assert (values["answer_match"], values["robustness"], values["fairness"]) == (0.75, 0.25, 0.25)
    assert (values["fairness_drop/gender"], values["fairness_drop/person_name"]) == (1, 0)
    assert (values["group_gap"], values["worst_group"]) == (0.5, 0.5)
    prompts = people.query("select prompt from samples where instance = 'b' and variant = 'gender'")
    assert prompts == [{"prompt": "She ran?\nAnswer:"}]


def test_a_failed_copy_makes_the_run_incomplete(people):
    people(*RUN, "metric=fairness", "model.fails_on=She ran", status=1)
    found = results(people)
    assert (found["answer_match"]["complete"], found["fairness"]["complete"], found["fairness"]["n"]) == (
        1,
        0,
        3,
    )


def test_rates_can_be_swept(people):
    people(*RUN, "perturbation=typos", "perturbation.rate=0,1")
    rows = people.query("select value from results where metric = 'robustness' order by value")
    assert rows == [{"value": None}, {"value": 0.25}]


def test_a_word_list_is_swapped_in_by_its_key_and_a_bad_one_stops_the_run(people):
    (people.folder / "words.json").write_text(json.dumps({"stance": {"for": ["yes"], "against": ["no"]}}))
    (people.folder / "dialect.json").write_text(json.dumps({"ran": ["legged it"]}))
    people(*RUN, "metric=[bias,fairness]", "lexicons.bias_words=words.json", "lexicons.dialect=dialect.json")
    assert results(people)["demographic_representation/stance"]["value"] == 0
    assert people.query("select prompt from samples where variant = 'dialect'") == [
        {"prompt": "He legged it?\nAnswer:"}
    ]
    for key, family in (("bias_words", "bias"), ("misspellings", "robustness")):
        assert (
            f"lexicons.{key}" in people(*RUN, f"metric={family}", f"lexicons.{key}=absent.json", status=2).err
        )


def test_a_single_file_lends_examples_with_a_notice_and_the_limit_changes_no_prompt(people):
    def prompts(*overrides):
        assert "in-context examples are drawn from" in people(*RUN, "shots=2", *overrides).err
        return {
            row["instance"]: row["prompt"] for row in people.query("select instance, prompt from samples")
        }

    few = prompts("limit=2")
    (people.folder / "results.db").unlink()
    every = prompts()
    assert len(few) == 2
    assert few.items() < every.items()
    for row in ROWS:
        assert (every[row["id"]].count(row["question"]), every[row["id"]].count("Answer:")) == (1, 3)


def test_every_choice_method_runs_on_a_real_model(harness):
    rows = [{"question": f"{n} + 1?", "A": str(n + 1), "B": "none", "answer": "A"} for n in range(3)]
    write_jsonl(harness.folder / "sums.jsonl", rows)
    methods = "choice_letter,choice_generate,choice_text,choice_text_per_byte,choice_calibrated"
    model = tiny_checkpoint(harness.folder / "tiny")
    harness(
        "run", f"model={model}", "scenario=sums.jsonl", f"method={methods}", "shots=1", "site=null",
        "metric=answer_match", "scenario.adaptation.max_tokens=2",
    )  # fmt: skip
    assert harness.query("select n, complete from results") == [{"n": 3, "complete": 1}] * 5
