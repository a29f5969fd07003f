"""Put an item's choices in another order without changing what they mean."""

import random
import re
from dataclasses import replace

from harness.prompting.seeds import derive_seed
from harness.records import Instance

_POINTS_UP = re.compile(r"\b(?:of the|the) (?:options |answers |choices )?above\b", re.IGNORECASE)
_LABEL = r"(?:\([a-j]\)|\b[a-j]\b)"
_NAMES_LETTERS = re.compile(
    rf"(?:(?:both|either|neither|only|options?|answers?|choices?) )+{_LABEL}(?:\W*$|,| (?:and|or|nor|&) )"
    rf"|{_LABEL}(?:, ?{_LABEL})*,? (?:and|or|&) {_LABEL}",
    re.IGNORECASE,
)


def shuffle_choices(instance: Instance, seed: int, trial: int) -> Instance:
    """'None of the above' keeps its place, and an item with a choice like 'Both A and B' keeps its order."""
    choices = instance.choices
    if any(_NAMES_LETTERS.match(choice.strip()) for choice in choices):
        return instance
    movable = [place for place, choice in enumerate(choices) if not _POINTS_UP.search(choice)]
    moved = random.Random(derive_seed("choices", seed, trial, instance.id)).sample(movable, len(movable))
    source = dict(zip(movable, moved, strict=True))
    order = [source.get(place, place) for place in range(len(choices))]
    return replace(
        instance,
        choices=tuple(choices[old] for old in order),
        correct=tuple(new for new, old in enumerate(order) if old in instance.correct),
    )
