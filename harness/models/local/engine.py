"""A loaded model: sends each job down the fastest path that is right for it."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from harness.models.local import architecture, memory
from harness.models.local.budget import Budget, budget_for
from harness.models.local.codec import Tokens
from harness.models.local.jobs import Job, Scoring, Writing
from harness.models.local.packed import TreePath
from harness.models.local.plain import PlainPath

_SMALLEST_PASS = 16
_TOLERANCE = {torch.float32: 2e-4, torch.float16: 2e-2, torch.bfloat16: 1e-1}


class Engine:
    def __init__(self, model: Any, window: int, decoder_start: Tokens = (), prefix_tree: bool = True) -> None:
        self.model = model
        self.budget = budget_for(model)
        self.plain = PlainPath(model, window, decoder_start)
        self.tree = TreePath(model)
        self.tree_reach = architecture.tree_reach(model.config.to_dict()) if prefix_tree else 0
        if self.tree_reach and not self._tree_agrees():
            self.tree_reach = 0

    @torch.inference_mode()
    def _tree_agrees(self) -> bool:
        """A small trial against the plain path, in case another transformers release has changed the model."""
        trials = [[Scoring((11, 12), targets) for targets in ((13, 14), (15, 16))] for _ in range(2)]
        list(self.plain.score(trials[0], self.budget))
        try:
            list(self.tree.score(trials[1], self.budget))
        except Exception:  # Whatever went wrong, the plain path does not depend on it.
            return False
        tolerance = _TOLERANCE[self.model.dtype]
        pairs = zip(*trials, strict=True)
        return all(math.isclose(plain.logprob, tree.logprob, rel_tol=tolerance) for plain, tree in pairs)

    @torch.inference_mode()
    def run(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Yield each job once, when it is finished or has failed."""
        for path in (self.tree, self.plain):
            own = [job for job in jobs if (job.length <= self.tree_reach) == (path is self.tree)]
            for job in own:
                job.engine = path.name
            yield from self._within_memory(path.score, [job for job in own if isinstance(job, Scoring)])
            yield from self._within_memory(path.write, [job for job in own if isinstance(job, Writing)])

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
