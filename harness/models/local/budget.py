"""How much work goes into one forward pass."""

from dataclasses import dataclass
from typing import Any

import torch

from harness.models.local import architecture

MOST_ROWS = 64  # completions written side by side
_MEBIBYTE = 2**20


@dataclass(frozen=True)
class Budget:
    tokens: int  # in one pass
    kept_tokens: int  # whose keys and values are held for the completions being written
    block: int  # tokens that attend in one call; smaller blocks skip more of what the mask hides

    def block_for(self, longest: int) -> int:
        """Behind a long prefix the mask hides little, and larger blocks multiply faster."""
        return self.block * (2 if longest > 4 * self.block else 1)

    def halved(self) -> "Budget":
        return Budget(max(1, self.tokens // 2), max(1, self.kept_tokens // 2), self.block)


def budget_for(model: Any) -> Budget:
    sizes = architecture.figures(model.config.to_dict())
    width = (sizes["key_value_heads"] or 1) * (sizes["head_size"] or sizes["hidden_size"] or 1024)
    kept_bytes = 2 * (sizes["layers"] or 1) * width * model.dtype.itemsize
    if model.device.type == "cuda":
        free, _ = torch.cuda.mem_get_info(model.device)
        # Logits are the largest thing that a pass makes.
        tokens = min(max(free // 4 // (4 * (sizes["vocabulary"] or 1)), 256), 4096)
        return Budget(tokens, free // 2 // kept_bytes, block=512)
    weight_bytes = sum(weight.nbytes for weight in model.parameters())
    kept_tokens = max(384 * _MEBIBYTE, weight_bytes // 4) // kept_bytes
    # A CPU is at full speed by a thousand rows, and more of them only spill out of its cache.
    return Budget(1024, kept_tokens, block=128 if model.device.type == "cpu" else 512)
