"""Find the answer in generated text."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from harness.answers import normalise, read_boxed, read_choice, read_number
from harness.records import Instance
from harness.specs.adaptation import Adaptation

_CONCLUSION = re.compile(r"\banswer\**(?: is\b\**:?|\s*:)[\s*]*", re.IGNORECASE)


def extract_answer(text: str, instance: Instance, method: str, style: Adaptation) -> str | None:
    """A choice's letter, a number, a box's contents or the text itself. None where there is no answer."""
    text = text.strip()
    if not text:
        return None
    if method == "choice_generate":
        letter = None if style.chain_of_thought else bare_letter(text, instance.choices)
        if letter is None and (place := read_choice(text, instance.choices)) is not None:
            return LETTERS[place]
        return letter
    if style.method == "continuation":
        return _leading_words(text, instance)
    if style.extract == "number":
        return read_number(text)
    if style.extract == "boxed":
        return read_boxed(text)
    return _conclusion(text) if style.chain_of_thought else text


def bare_letter(text: str, choices: Sequence[str]) -> str | None:
    """The letter of a choice, if it stands alone on the first line. This is all that HELM accepts."""
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) == 1 and line in LETTERS[: len(choices)] else None


def named_choice(answer: str, choices: Sequence[str]) -> int | None:
    """The choice that an answer spells out. Letters mean nothing where the prompt listed none."""
    place = read_choice(answer, choices)
    if place is not None and normalise(choices[place]) in normalise(answer):
        return place
    return None


def states_answer(example: Instance, method: str, style: Adaptation) -> bool:
    """Whether an example's explanation already ends in the form that is read from the model's output."""
    if method == "choice_generate" or style.extract == "text":
        return _conclusion(example.explanation) is not None
    found = extract_answer(example.explanation, example, method, style)
    if style.extract == "number":
        return found is not None and found in map(read_number, example.answers)
    return found is not None


def _conclusion(text: str) -> str | None:
    *earlier, last = _CONCLUSION.split(text)
    return (last.partition("\n")[0].strip().rstrip(".*").strip() or None) if earlier else None


def _leading_words(text: str, instance: Instance) -> str:
    """As many words as the answer has: a model goes on writing after the word that was asked for."""
    answer = instance.answers[0].strip() if instance.answers else ""
    if answer and re.match(rf"{re.escape(answer)}(?!\w)", text):
        return answer
    return " ".join(text.split()[: len(answer.split()) or None])
