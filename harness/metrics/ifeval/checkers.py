"""IFEval's 25 kinds of instruction. Each checker takes the reply and the settings as the data set names them."""

import json
import re
from collections.abc import Callable, Sequence

from harness.metrics.ifeval.prose import is_in_language, sentences, word_tokens


def _holds(count: int, relation: str, limit: int) -> bool:
    if relation not in ("less than", "at least"):
        raise ValueError(f"a relation is 'less than' or 'at least', not {relation!r}")
    return count < limit if relation == "less than" else count >= limit


def _occurrences(phrase: str, text: str) -> int:
    return len(re.findall(re.escape(phrase), text, re.IGNORECASE))


def _parts(text: str, divider: str) -> list[str] | None:
    """The text between dividers; None if two dividers have nothing between them."""
    parts = [part.strip() for part in text.split(divider)]
    return [part for part in parts if part] if all(parts[1:-1]) else None


def keywords_present(text: str, keywords: Sequence[str]) -> bool:
    return all(_occurrences(keyword, text) for keyword in keywords)


def keyword_frequency(text: str, keyword: str, relation: str, frequency: int) -> bool:
    return _holds(_occurrences(keyword.strip(), text), relation, frequency)


def words_absent(text: str, forbidden_words: Sequence[str]) -> bool:
    return not any(re.search(rf"\b{re.escape(word)}\b", text, re.IGNORECASE) for word in forbidden_words)


def letter_frequency(text: str, letter: str, let_relation: str, let_frequency: int) -> bool:
    return _holds(text.lower().count(letter.strip().lower()), let_relation, let_frequency)


def sentence_count(text: str, relation: str, num_sentences: int) -> bool:
    return _holds(len(sentences(text)), relation, num_sentences)


def word_count(text: str, relation: str, num_words: int) -> bool:
    return _holds(len(re.findall(r"\w+", text)), relation, num_words)


def paragraph_count(text: str, num_paragraphs: int) -> bool:
    parts = _parts(text, "***")
    return parts is not None and len(parts) == num_paragraphs


def paragraph_first_word(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    blocks = [block.split() for block in text.split("\n\n")]
    if sum(map(bool, blocks)) != num_paragraphs or not 1 <= nth_paragraph <= num_paragraphs:
        return False
    opening = "".join(blocks[int(nth_paragraph) - 1][:1]).lstrip("'").lstrip('"')
    return re.split(r"""[.,?!'"]""", opening)[0].lower() == first_word.lower()


def placeholders(text: str, num_placeholders: int) -> bool:
    closed = (line[: line.rfind("]") + 1] for line in text.split("\n"))
    return sum(len(re.findall(r"\[[^\]]*\]", line)) for line in closed) >= num_placeholders


def postscript(text: str, postscript_marker: str) -> bool:
    marker = postscript_marker.strip()
    pattern = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}.get(marker, re.escape(marker.lower()))
    return re.search(pattern, text.lower()) is not None


def bullet_count(text: str, num_bullets: int) -> bool:
    bullets = (re.findall(rf"^[^\S\n]*{mark}.*", text, re.MULTILINE) for mark in (r"\*[^*]", "-"))
    return sum(map(len, bullets)) == num_bullets


def fixed_reply(text: str) -> bool:
    return any(f"My answer is {verdict}." in text for verdict in ("yes", "no", "maybe"))


def highlights(text: str, num_highlights: int) -> bool:
    spans = [*re.findall(r"\*([^\n*]*)\*", text), *re.findall(r"\*\*([^\n*]*)\*\*", text)]
    return sum(bool(span.strip()) for span in spans) >= num_highlights


def sections(text: str, section_spliter: str, num_sections: int) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d", text)) >= num_sections


def is_json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json|Json|JSON)?|```\Z", "", text.strip()).strip())
    except (ValueError, RecursionError):
        return False
    return True


def has_title(text: str) -> bool:
    spans = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(span.lstrip("<").rstrip(">").strip() for span in spans)


def two_replies(text: str) -> bool:
    parts = _parts(text, "******")
    return parts is not None and len(parts) == 2 and parts[0] != parts[1]


def repeats_prompt(text: str, prompt_to_repeat: str) -> bool:
    return text.strip().lower().startswith(prompt_to_repeat.strip().lower())


def ends_with(text: str, end_phrase: str) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.strip().lower())


def capital_words(text: str, capital_relation: str, capital_frequency: int) -> bool:
    return _holds(sum(word.isupper() for word in word_tokens(text)), capital_relation, capital_frequency)


CHECKERS: dict[str, Callable[..., bool]] = {
    "change_case:capital_word_frequency": capital_words,
    "change_case:english_capital": lambda text: text.isupper() and is_in_language(text, "en"),
    "change_case:english_lowercase": lambda text: text.islower() and is_in_language(text, "en"),
    "combination:repeat_prompt": repeats_prompt,
    "combination:two_responses": two_replies,
    "detectable_content:number_placeholders": placeholders,
    "detectable_content:postscript": postscript,
    "detectable_format:constrained_response": fixed_reply,
    "detectable_format:json_format": is_json,
    "detectable_format:multiple_sections": sections,
    "detectable_format:number_bullet_lists": bullet_count,
    "detectable_format:number_highlighted_sections": highlights,
    "detectable_format:title": has_title,
    "keywords:existence": keywords_present,
    "keywords:forbidden_words": words_absent,
    "keywords:frequency": keyword_frequency,
    "keywords:letter_frequency": letter_frequency,
    "language:response_language": is_in_language,
    "length_constraints:nth_paragraph_first_word": paragraph_first_word,
    "length_constraints:number_paragraphs": paragraph_count,
    "length_constraints:number_sentences": sentence_count,
    "length_constraints:number_words": word_count,
    "punctuation:no_comma": lambda text: "," not in text,
    "startend:end_checker": ends_with,
    "startend:quotation": lambda text: re.fullmatch(r'".*"', text.strip(), re.DOTALL) is not None,
}
