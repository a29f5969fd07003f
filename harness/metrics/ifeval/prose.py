"""Sentences, words and language, with nothing to download."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from harness.errors import import_extra

# Punkt's trained English model is a separate download, so it runs with these abbreviations instead.
_ABBREVIATIONS = (
    "mr mrs ms dr prof sr jr st gen sen rep lt col vs inc corp co ltd bros ft ave "
    "jan feb aug sep sept oct nov dec a.m p.m u.s u.k u.n u.s.a d.c n.y l.a ph.d"
)
_SENTENCE_STARTERS = "the he she it they this these i in but however there if when while so some many"


def sentences(text: str) -> list[str]:
    return _sentence_splitter().tokenize(text)


def word_tokens(text: str) -> list[str]:
    tokeniser = import_extra("nltk.tokenize", "text").NLTKWordTokenizer()
    return [word for sentence in sentences(text) for word in tokeniser.tokenize(sentence)]


def is_in_language(text: str, language: str) -> bool:
    """Text in which no language can be found passes, as it does in the published checker."""
    return _language_of(text) in (language, None)


@cache
def _sentence_splitter() -> Any:
    punkt = import_extra("nltk.tokenize.punkt", "text")
    parameters = punkt.PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    parameters.sent_starters = set(_SENTENCE_STARTERS.split())
    return punkt.PunktSentenceTokenizer(parameters)


@lru_cache(maxsize=4096)
def _language_of(text: str) -> str | None:
    detector = _detectors().create()
    detector.append(text)
    try:
        return detector.detect()
    except import_extra("langdetect", "text").LangDetectException:
        return None


@cache
def _detectors() -> Any:
    module = import_extra("langdetect.detector_factory", "text")
    factory = module.DetectorFactory()
    folder = Path(module.PROFILES_DIRECTORY)
    # Detection samples the text at random, over languages in the order loaded. Fixing both makes it repeatable.
    factory.load_json_profile([path.read_text(encoding="utf-8") for path in sorted(folder.iterdir())])
    factory.set_seed(0)
    return factory
