"""Numbers and names as a reader sees them."""

import math

from markupsafe import Markup

MINUS = "−"


def number(value: float | None) -> str:
    """Three decimals for rates, and about four significant digits otherwise. Only zero looks like zero."""
    if value is None or math.isnan(value):
        return "–"
    size = abs(value)
    if math.isinf(size):
        text = "∞"
    elif size >= 1e6:
        text = compact(size)
    elif size >= 1000:
        text = f"{size:,.0f}"
    elif size >= 100:
        text = f"{size:.1f}"
    elif size >= 10:
        text = f"{size:.2f}"
    elif size >= 0.001 or size < 1e-9:  # below that is rounding error
        text = f"{size:.3f}"
    else:
        text = f"{size:.5f}" if size >= 1e-4 else f"{size:.1e}"
    return MINUS + text if value <= -1e-9 else text


def signed(value: float | None) -> str:
    return "+" + number(value) if value is not None and value >= 1e-9 else number(value)


def span(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "no interval"
    # A dash beside a minus sign is hard to read.
    return f"{number(low)} to {number(high)}" if low < 0 else f"{number(low)}–{number(high)}"


def percent(value: float | None) -> str:
    if value is None:
        return "–"
    text = f"{value:.0%}"
    return f"{value:.1%}" if text in ("0%", "100%") and value not in (0, 1) else text


def count(value: int | None, noun: str = "") -> str:
    if value is None:
        return "–"
    return f"{value:,} {noun}{'s' * (value != 1)}" if noun else f"{value:,}"


def compact(value: float | None) -> str:
    """A large count in brief, such as 135M."""
    if value is None:
        return "–"
    rounded = float(f"{value:.3g}")
    if abs(rounded) < 1e15:
        for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
            if abs(rounded) >= size:
                return f"{rounded / size:.3g}{suffix}"
    return f"{rounded:.3g}"


def p_value(value: float | None) -> str:
    if value is None:
        return "–"
    return "< 0.0001" if value < 1e-4 else f"{value:.4f}" if value < 0.01 else f"{value:.3f}"


def sentence(text: str) -> str:
    """A reason, which is stored as a clause, set as a sentence. A name that opens it keeps its case."""
    if text.partition(" ")[0].isalpha():
        text = text[0].upper() + text[1:]
    return text if not text or text[-1] in ".!?" else f"{text}."


def breakable(name: str) -> Markup:
    """A name that may wrap after its underscores."""
    return Markup("_<wbr>").join(name.split("_"))


def abridged(text: str, most: int = 20_000) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[… {len(text) - most:,} characters left out of this page …]\n{text[-most // 2 :]}"
