"""Fit prompts and documents to a model's window."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from harness.models.local.codec import Tokens, Unanswerable
from harness.records.requests import Prompt


@dataclass(frozen=True, slots=True)
class Fitted:
    text: str
    tokens: Tokens
    examples_dropped: int = 0
    truncated: bool = False


def fit(
    prompt: Prompt, room: int, render: Callable[[Prompt], str], encode: Callable[[str], Tokens]
) -> Fitted:
    """Drop examples, last first. If that is not enough, cut the middle out of the input.

    The middle goes because an input tends to open with its subject and close with its question.
    """
    shots = len(prompt.examples)
    for kept in range(shots, -1, -1):
        text = render(replace(prompt, examples=prompt.examples[:kept]))
        if len(tokens := encode(text)) <= room:
            return Fitted(text, tokens, shots - kept)

    best = None
    fewest, most = 1, len(prompt.input) - 1
    while fewest <= most:
        kept = (fewest + most) // 2
        shortened = prompt.input[: (kept + 1) // 2] + prompt.input[len(prompt.input) - kept // 2 :]
        text = render(replace(prompt, examples=(), input=shortened))
        if len(tokens := encode(text)) <= room:
            best, fewest = Fitted(text, tokens, shots, truncated=True), kept + 1
        else:
            most = kept - 1
    if best is None:
        raise Unanswerable(
            "The prompt does not fit the model's window even without its examples and its input. "
            "Shorten the instructions, choices or earlier turns, or use a model with a longer window."
        )
    return best


def document_windows(
    start: Tokens, tokens: Tokens, size: int, stride: int | None
) -> Iterator[tuple[Tokens, Tokens]]:
    """(context, scored) pairs that score each token once. The model reads all but the last token of a pair.

    With a stride, windows start that far apart. With none they do not overlap, except that the last
    reaches back to be full.
    """
    whole = start + tokens
    done, first = len(start), 0
    while done < len(whole):
        end = min(first + size + 1, len(whole))
        yield whole[first if stride else max(0, end - size - 1) : done], whole[done:end]
        done, first = end, first + (stride or size)
