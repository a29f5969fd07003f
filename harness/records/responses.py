"""What a model answered."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Continuation:
    text: str  # exactly what was scored
    logprob: float  # summed over its tokens
    tokens: int
    greedy: bool = False  # every token was the model's first choice


@dataclass(frozen=True, slots=True)
class Response:
    prompt: str = ""  # the exact text that the model saw
    text: str = ""  # generated text, without reasoning, cut before the stop string
    reasoning: str = ""
    finish: Literal["stop", "length"] = "stop"  # "length": it ran out of tokens
    logprob: float | None = None  # of `text` from the raw logits, or of a whole document
    # For each generated token, when asked for: the token, and the likeliest ones with their log-probabilities.
    alternatives: tuple[tuple[str, Mapping[str, float]], ...] = ()
    continuations: tuple[Continuation, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict)  # a scorer's answer, or a profile's, as JSON
    prompt_tokens: int | None = None
    output_tokens: int | None = None  # generated; for a document, scored
    examples_dropped: int = 0  # to fit the window
    truncated: bool = False  # the input itself was shortened
    seconds: float | None = None  # observed; for batched work, this request's share
    cost: float | None = None  # in US dollars
    hardware: str = ""  # what `seconds` was measured on
    engine: str = ""  # how it was computed, such as "prefix tree"
    notice: str = ""  # something to tell the user, worded alike for every request that it applies to
    error: str | None = None  # a failed response is never cached and never scored
