"""What is measured, and what counts as the same answer."""

from dataclasses import dataclass

import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-135M"
WINDOW = 2048
NEW_TOKENS = 64
STOP = "\nQ:"
CHOICE_TOLERANCE = 1e-3  # nats
DOCUMENT_TOLERANCE = 1e-5  # a share of a document's total


@dataclass(frozen=True)
class Workload:
    title: str
    kind: str  # lm-eval's output type
    items: int
    overrides: tuple[str, ...]
    batch_sizes: tuple[int, ...]  # lm-eval runs at each, and its fastest counts
    target: float  # the least speed-up that we accept


WORKLOADS = {
    # This subject shares the median amount of text. All of MMLU shares more than 40 of its items do.
    "mmlu": Workload(
        "MMLU, 5 shots",
        "multiple_choice",
        40,
        ("shots=5", "scenario.subsets=[high_school_biology]"),
        (1, 8),
        6,
    ),
    "arc_easy": Workload(
        "ARC-Easy, 5 shots, by choice text", "multiple_choice", 30, ("shots=5",), (1, 8), 12
    ),
    "hellaswag": Workload("HellaSwag, 0 shots", "multiple_choice", 40, ("shots=0",), (1, 8), 2.3),
    "gsm8k": Workload(
        f"GSM8K, 5 shots, {NEW_TOKENS} new tokens",
        "generate_until",
        16,
        ("shots=5", f"scenario.adaptation.max_tokens={NEW_TOKENS}", f"scenario.adaptation.stop=['{STOP}']"),
        (8, 16),
        3,
    ),
    "wikitext": Workload("WikiText perplexity", "loglikelihood_rolling", 2, (), (1, 2), 1),
}


def disagreements(kind: str, ours: list, theirs: list) -> tuple[int, float]:
    """How many items differ, and the largest difference in log-probability."""
    pairs = list(zip(ours, theirs, strict=True))
    if kind == "generate_until":
        return sum(mine.strip() != other.strip() for mine, other in pairs), 0.0
    if kind == "loglikelihood_rolling":
        gaps = [abs(mine - other) for mine, other in pairs]
        limits = [DOCUMENT_TOLERANCE * abs(other) for other in theirs]
    else:
        # numpy's maximum keeps a NaN, where Python's can drop it.
        gaps = [float(np.abs(np.subtract(mine, other)).max()) for mine, other in pairs]
        limits = [CHOICE_TOLERANCE] * len(gaps)
    return sum(not gap <= limit for gap, limit in zip(gaps, limits, strict=True)), max(gaps)
