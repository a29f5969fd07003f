"""A loaded model: sends each job down the fastest path that is right for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from harness.models.local import memory
from harness.models.local.budget import Budget, budget_for
from harness.models.local.codec import Tokens
from harness.models.local.jobs import Job, Scoring, Writing
from harness.models.local.plain import PlainPath

_SMALLEST_PASS = 16


class Engine:
    def __init__(self, model: Any, window: int, decoder_start: Tokens = (), prefix_tree: bool = True) -> None:
        self.model = model
        self.budget = budget_for(model)
        self.plain = PlainPath(model, window, decoder_start)

    @torch.inference_mode()
    def run(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Yield each job once, when it is finished or has failed."""
        path = self.plain
        for job in jobs:
            job.engine = path.name
        yield from self._within_memory(path.score, [job for job in jobs if isinstance(job, Scoring)])
        yield from self._within_memory(path.write, [job for job in jobs if isinstance(job, Writing)])

    def _within_memory(
        self, work: Callable[[Any, Budget], Iterator[Job]], jobs: Sequence[Job]
    ) -> Iterator[Job]:
        """On running out of memory, halve the budget. When that cannot help, give up on the longest job."""
        pending = dict.fromkeys(jobs)
        while pending:
            try:
                for job in work(list(pending), self.budget):
                    del pending[job]
                    yield job
                return
            except (RuntimeError, MemoryError) as error:
                if not memory.is_exhausted(error):
                    raise
            for job in pending:
                job.restart()
            if self.budget.tokens > _SMALLEST_PASS:
                self.budget = self.budget.halved()
            else:
                longest = max(pending, key=lambda job: job.length)
                longest.error = "Out of memory. Lower model.window, or use model.dtype=bfloat16."
                del pending[longest]
                yield longest
