"""One whole, unpadded forward pass for each sequence, which rounds exactly as plain transformers does."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from harness.models.local.budget import Budget
from harness.models.local.codec import Tokens
from harness.models.local.jobs import Scoring
from harness.models.local.logits import score_job


class SinglePath:
    name = "one at a time"

    def __init__(self, model: Any, window: int) -> None:
        self.model = model
        self.window = window

    def score(self, jobs: Sequence[Scoring], budget: Budget) -> Iterator[Scoring]:
        rows: dict[Tokens, list[Scoring]] = defaultdict(list)
        for job in jobs:
            rows[job.inputs].append(job)
        for inputs, readers in rows.items():
            started = time.perf_counter()
            # Nothing reads the last token, but the length of a sequence decides how its sums are rounded.
            tokens = torch.tensor(
                [(inputs + readers[0].targets[-1:])[: self.window]], device=self.model.device
            )
            logits = self.model(input_ids=tokens, use_cache=False).logits[0]
            for job in readers:
                score_job(logits[len(job.context) - 1 :], job)
                job.seconds += (time.perf_counter() - started) / len(readers)
            del logits
            yield from readers
