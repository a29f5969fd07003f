"""Compare a free-form reply with the right answers, in the way that their kind calls for."""

from collections.abc import Sequence

from harness.answers.numbers import as_number, read_number
from harness.answers.text import normalise, own_reply, read_boxed, statements, unwrap


def read_answer(text: str, answers: Sequence[str]) -> str | None:
    """The part of a reply to compare: a number where every right answer is one, else what it states.

    Only the kind of the right answers is used, never their value, so hedging earns nothing.
    """
    if answers and all(as_number(answer) is not None for answer in answers):
        return read_number(text)
    reply = own_reply(text)
    if boxed := read_boxed(reply):
        return unwrap(boxed).strip() or None
    if stated := statements(reply):
        return stated[0]
    if any("\n" in answer.strip() for answer in answers):
        return reply or None
    return reply.partition("\n")[0].strip() or None


def matches(text: str, answers: Sequence[str]) -> bool:
    """Whether a reply, or the answer read from it, is one of the right answers."""
    text = text.strip()
    if not text or text in answers:
        return bool(text)
    numbers = {as_number(answer) for answer in answers}
    if numbers != {None} and (number := read_number(text)) is not None and number in numbers:
        return True
    wanted = {normalise(answer) for answer in answers if as_number(answer) is None}
    if not wanted:
        return False
    return normalise(text) in wanted or normalise(read_answer(text, answers) or text) in wanted
