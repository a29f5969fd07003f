"""Score tokens from hidden states, a slice of the vocabulary at a time.

A whole pass's logits would be the largest thing in memory, and far larger than the processor's cache.
"""

from collections.abc import Sequence
from typing import Any

import torch

from harness.models.local.kernels import Kernel

_CPU_SLICE, _ACCELERATOR_SLICE = 1024, 16384


def score_states(
    model: Any, kernel: Kernel, states: torch.Tensor, rows: Sequence[int], targets: Sequence[int]
) -> tuple[list[float], list[bool]]:
    """For each (row, target): the target's log-probability, and whether no token was likelier."""
    head, divisor = model.get_output_embeddings(), getattr(model.config, "logits_scaling", 1)
    size = _CPU_SLICE if states.device.type == "cpu" else _ACCELERATOR_SLICE
    row, target = (torch.as_tensor(values, device=states.device) for values in (rows, targets))
    starts = range(0, len(head.weight), size)
    peaks, sums = torch.empty(2, len(starts), len(states), device=states.device)
    chosen = torch.full(target.shape, torch.nan, device=states.device)
    for number, start in enumerate(starts):
        part = slice(start, start + size)
        logits = kernel(states, head.weight[part], None if head.bias is None else head.bias[part]).float()
        if divisor != 1:
            logits /= divisor
        chosen = logits[row, (target - start).clamp(0, logits.shape[1] - 1)].where(
            target // size == number, chosen
        )
        peaks[number] = logits.amax(-1)
        sums[number] = logits.sub_(peaks[number, :, None]).exp_().sum(-1)
    best = peaks.amax(0)
    total = (sums * (peaks - best).exp()).sum(0)
    behind = chosen - best[row]
    return (behind - total.log()[row]).tolist(), (behind == 0).tolist()
