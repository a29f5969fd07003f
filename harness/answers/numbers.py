"""Read numbers, and write each value in one way only."""

import re
from decimal import Context, Decimal, Inexact
from fractions import Fraction

from harness.answers.text import fold, own_reply, read_boxed, statements, unwrap

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_NUMBER = re.compile(
    r"""
    (?P<minus>(?<![\w)\]%])[-–][$€£¥₹]?)?
    (?<![\d^])(?<!\d\.)(?<!\^[-{])(?<!\^\{-)(?:(?<![A-Za-z])|(?<=USD|EUR|GBP))
    (?:
        (?<!\d/)(?:(?P<whole>\d{1,9})[ ])?(?P<top>\d{1,30})/(?P<bottom>\d{1,30})(?!/?\d|\.\d)
      | (?P<grouped>
            (?!0)(?:\d{1,3}(?:[,_]\d{3}){1,20}|\d{1,2}(?:,\d\d){1,9},\d{3}|\d{1,3}(?:[ ]\d{3}){1,20})
            (?!,?\d)(?:\.\d{1,100})?
        )
      | (?<!\d,)(?P<continental>(?:\d{1,3}(?:\.\d{3}){1,20}|\d{1,30}),\d{1,2}|0,\d{1,30})(?!,?\d)
      | (?P<plain>(?:\d{1,100}(?:\.\d{1,100})?|(?<![\w.])\.\d{1,100})(?:[eE][-+]?\d{1,2})?)(?!\.?\d)
    )
    (?:[ ](?P<scale>thousand|million|billion|trillion)\b|[ ]?(?:[x×*]|\\times)[ ]?10\^\{?(?P<power>-?\d{1,2})(?!\d)\}?)?
    """,
    re.VERBOSE,
)
_LATEX_FRACTION = re.compile(r"(?:(\d) ?)?\\[dt]?frac\{(-?\d{1,30})\}\{(\d{1,30})\}")
_MARKED = re.compile(r"^#### *(?=[-$]{0,2}\d)(?!\d+\. \w)(.*)", re.MULTILINE)
_CLAUSE_END = re.compile(r"[.,;!] |\s(?:because|since|as|which)\s|(?<=\w) \((?=[^()]*\)\W*$)")
# What makes a number one of two guesses, or only a part of a power, a root or a multiple of pi.
_NOT_ALONE_BEFORE = re.compile(r"(?:\d\W{0,3} or \W{0,3}|sqrt[{(]?|√)$")
_NOT_ALONE_AFTER = re.compile(r"\W{0,3} or \W{0,3}\d|\^\{?-?\d| ?(?:\\sqrt|\\pi|[π√])")
_DENIAL = re.compile(r"\W{0,3}not\b", re.IGNORECASE)
_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORDS = {word: value for value, word in enumerate(_UNITS)} | {
    f"{tens} {_UNITS[unit]}".removesuffix(" zero"): 20 + 10 * place + unit
    for place, tens in enumerate(_TENS)
    for unit in range(10)
}
_SPELT = re.compile(rf"\b(?:{'|'.join(sorted(_WORDS.keys() - {'one'}, key=len, reverse=True))})\b")
_BEYOND_SPELT = re.compile(
    r"\b(?:hundred|thousand|[mb]illion|dozen|half|third|quarter|\w+ths\b|point|minus|negative|not\b|or\b)"
)


def as_number(text: str) -> str | None:
    """The value of a text that is one number and nothing else. A code such as 007 is not a number."""
    if text.isascii() and text.isdigit() and text[0] != "0":
        return text
    if text[:1].isalpha():
        return None
    bare = _prepare(fold(text)).strip().removesuffix(".").strip("$€£¥₹% ").removeprefix("+")
    found = _NUMBER.fullmatch(bare)
    return None if found is None or re.match(r"0\d", bare) else _value(found)


def read_number(text: str) -> str | None:
    """The number that a reply gives as its answer, written so that equal values are equal strings.

    A number after `####`, in a box or after "the answer is" comes first, then one that is the whole
    first line; otherwise it is the last one.
    """
    if (whole := as_number(text)) is not None:
        return whole
    reply = own_reply(text)
    boxed = read_boxed(reply)
    marked = _MARKED.findall(reply)[-1:]
    for statement in [*marked, *([boxed] if boxed else []), *statements(reply)]:
        if _DENIAL.match(statement):
            continue
        clause = _CLAUSE_END.split(_prepare(statement[:400]), maxsplit=1)[0].rpartition("=")[2]
        if found := _NUMBER.search(clause):
            return _value_if_alone(found)
        if (spelt := _spelt(clause)) is not None:
            return spelt
    first, _, rest = reply.partition("\n")
    if rest.lstrip()[:1].isalpha() and first.strip() != "1." and (opening := as_number(first)) is not None:
        return opening
    numbers = list(_NUMBER.finditer(_prepare(reply)))
    return _value_if_alone(numbers[-1]) if numbers else _spelt(reply)


def _value_if_alone(found: re.Match[str]) -> str | None:
    text, (start, end) = found.string, found.span()
    if _NOT_ALONE_BEFORE.search(text[max(0, start - 12) : start]) or _NOT_ALONE_AFTER.match(text, end):
        return None
    return _value(found)


def _prepare(text: str) -> str:
    if "\\" in text or "{" in text:
        text = unwrap(text).replace("{,}", ",").replace("\\!", "").replace("\\,", "")
        text = text.replace("\\$", "$").replace("\\%", "%")
        text = _LATEX_FRACTION.sub(lambda m: f"{m[1] + ' ' if m[1] else ''}{m[2]}/{m[3]}", text)
    return text if text.isascii() else text.replace("٫", ".").replace("٬", ",")


def _spelt(text: str) -> str | None:
    """The last English number below 100. "One" must stand alone, since "no one knows" is not 1."""
    text = text.strip(" .!*").lower().replace("-", " ")
    if text in _WORDS:
        return str(_WORDS[text])
    found = _SPELT.findall(text)
    return str(_WORDS[found[-1]]) if found and not _BEYOND_SPELT.search(text) else None


def _value(found: re.Match[str]) -> str | None:
    if (digits := found.group()).isdigit():
        return str(int(digits))
    if found["top"]:
        if int(found["bottom"]) == 0:
            return None
        value = int(found["whole"] or 0) + Fraction(int(found["top"]), int(found["bottom"]))
    elif found["continental"]:
        value = Fraction(Decimal(found["continental"].replace(".", "").replace(",", ".")))
    else:
        value = Fraction(Decimal(re.sub("[,_ ]", "", found["grouped"] or found["plain"])))
    value *= (
        _SCALES.get(found["scale"], 1)
        * Fraction(10) ** int(found["power"] or 0)
        * (-1 if found["minus"] else 1)
    )
    try:
        return f"{Context(prec=500, traps=[Inexact]).divide(value.numerator, value.denominator):f}"
    except Inexact:
        return str(value)
