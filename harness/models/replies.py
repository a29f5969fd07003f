"""Split generated text into reasoning and answer, the same way for every backend."""

from collections.abc import Sequence
from typing import NamedTuple

_OPEN, _CLOSE = "<think>", "</think>"


class Reply(NamedTuple):
    text: str
    reasoning: str
    stopped: bool  # a stop string was reached
    thinking: bool  # the reasoning has not ended, so there is no answer yet


def opens_reasoning(prompt: str) -> bool:
    """Whether the chat template has already written the opening tag."""
    return prompt.rstrip().endswith(_OPEN)


def read_reply(generated: str, stop: Sequence[str], in_reasoning: bool = False) -> Reply:
    """Stop strings apply only after the reasoning, and the text is cut before the earliest."""
    reasoning = ""
    if in_reasoning or generated.lstrip().startswith(_OPEN):
        reasoning, closed, generated = generated.lstrip().removeprefix(_OPEN).partition(_CLOSE)
        if not closed:
            return Reply("", reasoning.strip(), stopped=False, thinking=True)
        # The blank line that usually follows the tag must not count as a stop string.
        generated = generated.lstrip()
    cuts = [place for string in stop if string and (place := generated.find(string)) >= 0]
    return Reply(generated[: min(cuts, default=None)], reasoning.strip(), bool(cuts), thinking=False)


def read_whole_reply(generated: str, stop: Sequence[str]) -> Reply:
    """For a reply whose prompt we did not see: a lone closing tag shows that the template wrote the opening one."""
    before, closed, _ = generated.partition(_CLOSE)
    return read_reply(generated, stop, in_reasoning=bool(closed) and _OPEN not in before)
