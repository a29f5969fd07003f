"""Score tokens from hidden states, a few rows at a time: a whole pass's logits would dwarf all else in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from harness.models.local.logits import score_targets

_CPU_ROWS, _ACCELERATOR_ROWS = 160, 1024


def score_states(
    model: Any, states: torch.Tensor, rows: Sequence[int], targets: Sequence[int]
) -> tuple[list[float], list[bool]]:
    """`score_targets` for the logits of these states. `rows` is sorted and names every state."""
    head, divisor = model.get_output_embeddings(), getattr(model.config, "logits_scaling", 1)
    size = _CPU_ROWS if states.device.type == "cpu" else _ACCELERATOR_ROWS
    logprobs, greedy, first = [], [], 0
    # Never a slice of the vocabulary: summed in parts, a softmax rounds differently from everyone else's.
    for part in states.tensor_split(-(-len(states) // size)):
        logits = head(part) if divisor == 1 else head(part) / divisor
        due = slice(*np.searchsorted(rows, [first, first + len(part)]))
        scores = score_targets(logits, [row - first for row in rows[due]], targets[due])
        logprobs += scores[0]
        greedy += scores[1]
        first += len(part)
    return logprobs, greedy
