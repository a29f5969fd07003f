"""This machine's best float32 matrix product on one thread. Argument: REPORT.json."""

import json
import sys
import time
from pathlib import Path

import torch

from harness.models.local.kernels import KERNELS


def best_flops_per_second() -> float:
    kernels = [*(KERNELS if torch.backends.mkldnn.is_available() else KERNELS[:1])]
    kernels.append(lambda rows, weight, _: rows.numpy() @ weight.numpy().T)
    best = 0.0
    for size in (512, 1024, 1536) * 4:
        rows, weight = torch.randn(2, size, size)
        for kernel in kernels:
            started = time.process_time()
            kernel(rows, weight, None)
            best = max(best, 2 * size**3 / (time.process_time() - started))
    return best


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps({"flops_per_second": best_flops_per_second()}))
