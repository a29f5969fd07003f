import random
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.records import Instance
from tests.prompting.asking import CHAT, SERVED, build, choice_item, task_for

ROWS = [Instance(str(n), f"Question {n}?", (f"answer {n}",)) for n in range(40)]


def questions(task):
    return [example.question.split("\n")[0] for example in task.requests[0].prompt.examples]


def test_a_small_file_lends_its_other_rows():
    tasks, notices = build(ROWS[:6], ROWS[:6], shots=5, split=None)
    for task in tasks:
        assert sorted([*questions(task), task.instance.input]) == [row.input for row in ROWS[:6]]
    assert notices == []


def test_a_question_repeated_under_another_id_is_not_its_own_example():
    rows = [*ROWS[:5], Instance("again", "  QUESTION 0 ", ("answer 0",))]
    tasks, notices = build(rows, rows, shots=5, split=None)
    for task in (tasks[0], tasks[5]):
        assert "answer 0" not in task.requests[0].prompt.text()
    assert notices == ["Too few in-context examples: 5 were asked for, and prompts have as few as 4."]


def test_a_question_that_is_also_in_the_training_split_is_replaced_by_the_next_draw():
    usual = questions(task_for(Instance("new", "Something else?"), ROWS, shots=3))
    shown = questions(task_for(Instance("test", usual[1], ("answer",)), ROWS, shots=3))
    assert shown[:2] == [usual[0], usual[2]]
    assert len(set(shown) - {usual[1]}) == 3


def test_one_stem_with_other_choices_is_another_question():
    item = choice_item("Which is true?", ["Ice is cold", "Ice is hot"], 0)
    other = choice_item("Which is true?", ["Owls fly", "Owls swim"], 0, id="other")
    same_answer = choice_item("Which is true?", ["Ice is red", "Ice is cold"], 1, id="twin")
    [example] = task_for(item, [other, same_answer]).requests[0].prompt.examples
    assert "Owls fly" in example.question


def test_borrowed_examples_are_not_about_the_same_passage():
    rows = [replace(row, cluster=f"passage {int(row.id) // 3}") for row in ROWS[:6]]
    assert sorted(questions(task_for(rows[0], rows, split=None))) == [row.input for row in rows[3:]]


def test_no_examples_at_all_is_reported():
    [task], notices = build(ROWS[:1], shots=2)
    assert questions(task) == []
    assert "as few as 0" in notices[0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(ROWS), min_size=1, unique_by=id), st.integers(0, 3))
def test_a_request_does_not_depend_on_which_items_run_or_their_order(some, seed):
    options = {"shots": 5, "seed": seed, "trials": 2, "temperature": 1.0, "samples": 2, "split": None}
    full = {(task.instance.id, task.trial): task.requests for task in build(ROWS, ROWS, **options)[0]}
    for task in build(some, ROWS, **options)[0]:
        assert task.requests == full[task.instance.id, task.trial]


def test_every_model_gets_the_same_prompt():
    item, pool = choice_item("?", "xy", 0), [choice_item(f"{n}?", "xy", n % 2, id=str(n)) for n in range(9)]
    prompts = {
        task_for(item, pool, shots=3, **info).requests[0].prompt
        for info in ({}, {"info": CHAT}, {"info": SERVED})
    }
    assert len(prompts) == 1


def test_trials_and_seeds_draw_other_examples():
    draws = [
        tuple(questions(task))
        for seed in (0, 1)
        for task in build([Instance("q", "?")], ROWS, shots=4, trials=3, seed=seed)[0]
    ]
    assert len(set(draws)) == 6


def test_examples_come_from_the_items_own_subset():
    pool = [replace(row, subset="odd" if int(row.id) % 2 else "even") for row in ROWS]
    shown = questions(task_for(Instance("q", "?", subset="odd"), pool, shots=6))
    assert len(shown) == 6
    assert set(shown) <= {row.input for row in ROWS[1::2]}


def test_a_perturbed_copy_gets_the_examples_of_its_original():
    copies = [replace(row, input="qeustion", variant="typos") for row in ROWS[:6]]
    tasks, _ = build([*ROWS[:6], *copies], ROWS[:6], shots=3, split=None)
    assert [questions(task) for task in tasks[:6]] == [questions(task) for task in tasks[6:]]


def test_items_without_labels_fill_up_the_examples():
    pool = [Instance("a", "a"), ROWS[0], Instance("b", "b", ("",)), Instance("c", "c")]
    shown = questions(task_for(Instance("q", "?"), pool, shots=3))
    assert shown[0] == "Question 0?"
    assert len(set(shown)) == 3


def test_a_pool_without_labels_is_sampled_plainly():
    pool = [Instance(row.id, row.input) for row in ROWS]
    expected = [row.input for row in random.Random(0).sample(pool, 4)]
    assert questions(task_for(Instance("q", "?"), pool, shots=4)) == expected
