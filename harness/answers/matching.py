"""Compare a free-form reply with the right answers, in the way that their kind calls for."""

import re
from collections.abc import Sequence

from harness.answers.numbers import as_number, read_number
from harness.answers.text import normalise, own_reply, read_boxed, statements, unwrap, words

_SENTENCE_END = re.compile(
    r"(?<=\w{3})(?<!Mrs)(?<!Prof)(?<!Gen)(?<!Rev)(?<!Inc)[*\"']{0,2}[.!][*\"']{0,2} (?=[A-Z])"
)
_VERDICT = re.compile(
    r"\W{0,3}(yes|no|true|false)\W{0,2}(?:[,.;:!]| [-–—]) (?!(?:yes|no|true|false|or)\b)", re.IGNORECASE
)
_FILLERS = frozenset(("a", "an", "the", "is", "are", "was", "were", "it", "its", "by", "in", "of", "called"))
_NEVER_FILLERS = frozenset(("no", "not", "never", "isnt", "or", "than"))


def read_answer(text: str, answers: Sequence[str]) -> str | None:
    """The part of a reply to compare: a number where every right answer is one, else its first sentence.

    A box or "the answer is" comes first. Only the kind of the right answers is used, never their value,
    so hedging earns nothing.
    """
    if answers and all(as_number(answer) is not None for answer in answers):
        return read_number(text)
    reply = own_reply(text)
    if boxed := read_boxed(reply):
        return unwrap(boxed).strip() or None
    stated = statements(reply)
    if not stated and any("\n" in answer.strip() for answer in answers):
        return reply or None
    line = stated[0] if stated else reply.partition("\n")[0].strip()
    if any(_SENTENCE_END.search(answer) or _VERDICT.match(answer) for answer in answers):
        return line or None
    verdict = _VERDICT.match(line)
    return verdict[1] if verdict else _SENTENCE_END.split(line, maxsplit=1)[0] or None


def matches(text: str, answers: Sequence[str], question: str = "") -> bool:
    """Whether a reply, or the answer read from it, is one of the right answers."""
    text = text.strip()
    if not text or text in answers:
        return bool(text)
    numbers = {as_number(answer) for answer in answers}
    if numbers != {None} and (number := read_number(text)) is not None and number in numbers:
        return True
    wanted = {normalise(answer) for answer in answers if as_number(answer) is None} - {""}
    if not wanted or normalise(text) in wanted:
        return bool(wanted)
    given = normalise(read_answer(text, answers) or "")
    return given in wanted or any(_adds_only(answer, given, question) for answer in wanted)


def _adds_only(answer: str, sentence: str, question: str) -> bool:
    """Whether a sentence is the answer among the question's own words: "The capital of France is Paris"."""
    before, found, after = f" {sentence} ".partition(f" {answer} ")
    if not found or answer in _FILLERS:
        return False
    asked = words(question)
    # A question that holds the answer may hold wrong ones too, as in "Paris or Lyon?"
    echoed = set() if f" {answer} " in f" {asked} " else set(asked.split()) - _NEVER_FILLERS
    return set(f"{before} {after}".split()) <= _FILLERS | echoed
