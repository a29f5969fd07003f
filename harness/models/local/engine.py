"""A loaded model: sends each job down the fastest path that is right for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from harness.models.local import architecture, kernels, memory
from harness.models.local.budget import Budget, budget_for
from harness.models.local.codec import Tokens
from harness.models.local.jobs import Job, Scoring, Writing
from harness.models.local.packed import TreePath
from harness.models.local.plain import PlainPath
from harness.models.local.single import SinglePath
from harness.models.local.trial import tree_error

_SMALLEST_PASS = 16
# Limits on the trial's error, in nats a token. In float32 it is under 1e-5 for GPT-2 and 5e-3 for Pythia-70m.
_SENSITIVE = 1e-4
_WRONG = {torch.float32: 0.05, torch.float16: 0.3, torch.bfloat16: 0.3}


class Engine:
    def __init__(
        self, model: Any, window: int, decoder_start: Tokens = (), prefix_tree: bool | str = "auto"
    ) -> None:
        self.model = model
        self.budget = budget_for(model)
        self.tree = TreePath(model)
        self.plain = PlainPath(model, window, decoder_start)
        self.single = SinglePath(model, window)
        reach = architecture.tree_reach(model.config.to_dict()) if prefix_tree else 0
        error = tree_error(model, min(reach, window)) if reach else 0.0
        self.tree_reach = reach if error <= _WRONG[model.dtype] else 0
        # Some models magnify rounding so much that any batch or other kernel would move their scores.
        self.sensitive = prefix_tree == "auto" and model.dtype == torch.float32 and bool(self.tree_reach)
        self.sensitive &= error > _SENSITIVE
        if not self.sensitive:
            kernels.use_fastest(model)

    def _path_for(self, job: Job) -> Any:
        if self.sensitive and isinstance(job, Scoring):
            return self.single
        return self.tree if job.length <= self.tree_reach else self.plain

    @torch.inference_mode()
    def run(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Yield each job once, when it is finished or has failed."""
        groups: dict[Callable, list[Job]] = {}
        for job in jobs:
            path = self._path_for(job)
            job.engine = path.name
            groups.setdefault(path.write if isinstance(job, Writing) else path.score, []).append(job)
        for work, group in groups.items():
            yield from self._within_memory(work, group)

    def _within_memory(
        self, work: Callable[[Any, Budget], Iterator[Job]], jobs: Sequence[Job]
    ) -> Iterator[Job]:
        """On running out of memory, halve the budget. When that cannot help, give up on the longest job."""
        pending, usual = dict.fromkeys(jobs), self.budget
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
                self.budget = usual  # it was that job's fault, so the rest need not crawl
                yield longest
