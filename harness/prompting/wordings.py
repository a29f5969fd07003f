"""Other ways to word a scenario's prompts."""

from dataclasses import asdict, replace

from harness.errors import InputError, suggest
from harness.specs.adaptation import Adaptation, Wording
from harness.specs.scenario import ScenarioSpec

BUILT_IN = {
    "default": Wording(),
    "bare": Wording(instructions="", input_prefix=""),
    "question_answer": Wording(input_prefix="Question: ", input_suffix="\n", output_prefix="Answer: "),
    "q_a": Wording(input_prefix="Q: ", input_suffix="\n", output_prefix="A: "),
    "input_output": Wording(input_prefix="Input:\n", input_suffix="\n", output_prefix="Output: "),
    "sentence": Wording(input_suffix="\n", output_prefix="The correct answer is "),
}


def find_wording(scenario: ScenarioSpec) -> Wording:
    known = {**BUILT_IN, **scenario.wordings}
    name = scenario.adaptation.wording
    if name not in known:
        raise InputError(f"Scenario '{scenario.name}' has no wording '{name}'. {suggest(name, known)}")
    return known[name]


def reword(adaptation: Adaptation, wording: Wording) -> Adaptation:
    return replace(adaptation, **{key: text for key, text in asdict(wording).items() if text is not None})
