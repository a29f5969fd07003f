"""The forms of ROUGE that need more than one call to rouge-score: by sentence, and by skip-bigram."""

import re
from collections import Counter

from harness.errors import import_extra
from harness.metrics.accuracy import best_over_answers
from harness.metrics.extras import needs_text_extra
from harness.metrics.overlap import rouge_scorer
from harness.records import Prediction

_SENTENCE_END = re.compile(r"(?<=[.!?])[ \t]+")


@needs_text_extra("rouge_score", "nltk")
def rouge_lsum(prediction: Prediction) -> float:
    """rouge-score takes each line for a sentence, so sentences are first put on lines of their own."""
    scorer = rouge_scorer("rougeLsum")

    def f1(*texts: str) -> float:
        return float(scorer.score(*(_SENTENCE_END.sub("\n", text) for text in texts))["rougeLsum"].fmeasure)

    return best_over_answers(prediction, f1)


@needs_text_extra("rouge_score")
def rouge_s(prediction: Prediction, gap: int | None = None) -> float:
    """F1 over ordered pairs of words with at most `gap` words between them. Words are not stemmed."""

    def f1(gold: str, text: str) -> float:
        ours, theirs = _skip_bigrams(text, gap), _skip_bigrams(gold, gap)
        return 2 * (ours & theirs).total() / (ours.total() + theirs.total()) if ours and theirs else 0.0

    return best_over_answers(prediction, f1)


def _skip_bigrams(text: str, gap: int | None) -> Counter[tuple[str, str]]:
    words = import_extra("rouge_score.tokenize", "text").tokenize(text, None)
    reach = len(words) if gap is None else gap + 1
    return Counter((word, later) for at, word in enumerate(words, 1) for later in words[at : at + reach])
