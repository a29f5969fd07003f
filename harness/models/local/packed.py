"""Score and write along the prefix tree, so that each distinct token is computed once."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from harness.models.local.attention import Buffers, Layout, tree_attention
from harness.models.local.budget import Budget
from harness.models.local.cohorts import Cohort, form_cohorts
from harness.models.local.head import score_states
from harness.models.local.jobs import Job, Scoring, Writing
from harness.models.local.logits import extend_drafts
from harness.models.local.tree import Walk, shared_lengths


class TreePath:
    name = "prefix tree"

    def __init__(self, model: Any) -> None:
        self.model = model

    def score(self, jobs: Sequence[Scoring], budget: Budget) -> Iterator[Scoring]:
        jobs = sorted(jobs, key=lambda job: job.inputs)
        sequences = [job.inputs for job in jobs]
        shared = shared_lengths(sequences)
        nodes, readers, targets = _readings(jobs, shared)
        walk = Walk(sequences, shared, budget)
        buffers = Buffers(walk.stack_size)
        visited = reported = 0
        while walk.nodes_left:
            started = time.perf_counter()
            step = walk.take(_even_share(walk.nodes_left, budget.tokens))
            due = slice(*np.searchsorted(nodes, [visited, visited + len(step.tokens)]))
            wanted, rows = np.unique(nodes[due] - visited, return_inverse=True)
            layout = Layout(buffers, [], step.blocks, self.model)
            states = self._forward(self.model.base_model, step.tokens, step.positions, layout=layout)
            if len(wanted):
                states = states[wanted.tolist()]
                scores = score_states(self.model, states, rows.tolist(), targets[due].tolist())
                for reader, logprob, greedy in zip(readers[due].tolist(), *scores, strict=True):
                    jobs[reader].logprob += logprob
                    jobs[reader].greedy &= greedy
            _charge(time.perf_counter() - started, [jobs[owner] for owner in step.owners])
            yield from jobs[reported : walk.finished]
            visited, reported = visited + len(step.tokens), walk.finished

    def write(self, jobs: Sequence[Writing], budget: Budget) -> Iterator[Writing]:
        for cohort in form_cohorts(jobs, budget.kept_tokens):
            yield from self._write_cohort(cohort, budget)

    def _write_cohort(self, cohort: Cohort, budget: Budget) -> Iterator[Writing]:
        """Each pass adds a token to every completion, and reads the prompts that will take the free rows."""
        prompts = [job.context for job in cohort.jobs]
        shared = [
            min(length, len(prompt) - 1)
            for length, prompt in zip(shared_lengths(prompts), prompts, strict=True)
        ]
        walk = Walk(prompts, shared, budget)
        buffers = Buffers(walk.stack_size, cohort.rows, cohort.row_size, cohort.common)
        active: list[Writing] = []  # in the order of their rows
        while active or walk.nodes_left:
            started = time.perf_counter()
            step = walk.take(budget.tokens, most_ends=cohort.rows - len(active))
            positions = [_position(job) for job in active]
            layout = Layout(buffers, [place - cohort.common for place in positions], step.blocks, self.model)
            tokens = [job.draft.tokens[-1] for job in active] + step.tokens
            wanted = [*range(len(active)), *(len(active) + end.node for end in step.ends)]
            keep = torch.tensor(wanted, dtype=torch.long, device=self.model.device)
            logits = self._forward(
                self.model, tokens, positions + step.positions, layout=layout, logits_to_keep=keep
            )
            owners = active + [cohort.jobs[owner] for owner in step.owners]
            active += [cohort.jobs[end.sequence] for end in step.ends]
            if active:
                extend_drafts(logits, [job.draft for job in active])
            finished = _retire(active, buffers)
            _charge(time.perf_counter() - started, owners)
            yield from finished

    def _forward(self, part: Any, tokens: list[int], positions: list[int], **options: Any) -> torch.Tensor:
        """What the whole model or its body gives for one packed row: logits, or hidden states."""
        input_ids, position_ids = torch.tensor([[tokens], [positions]], device=self.model.device)
        with tree_attention(self.model):
            return part(input_ids=input_ids, position_ids=position_ids, use_cache=False, **options)[0][0]


def _readings(jobs: Sequence[Scoring], shared: Sequence[int]) -> np.ndarray:
    """For every scored token: the node whose logits predict it, its job and itself. In order of node."""
    path = np.empty(max(job.length for job in jobs), dtype=np.int64)
    columns, visited = [], 0
    for number, (job, depth) in enumerate(zip(jobs, shared, strict=True)):
        added = job.length - depth
        path[depth : job.length] = np.arange(visited, visited + added)
        visited += added
        nodes = path[len(job.context) - 1 : job.length]
        columns.append(np.stack([nodes, np.full_like(nodes, number), job.targets]))
    readings = np.concatenate(columns, axis=1)
    return readings[:, readings[0].argsort(kind="stable")]


def _even_share(total: int, most: int) -> int:
    """So that the last pass is not a few tokens, which take nearly as long as many."""
    return -(-total // -(-total // most))


def _position(job: Writing) -> int:
    """Of the token that was written last, and that the model has yet to read."""
    return len(job.context) + len(job.draft.tokens) - 1


def _retire(active: list[Writing], buffers: Buffers) -> list[Writing]:
    """Remove finished jobs. The last row moves into each gap, so that the rows in use stay together."""
    finished = []
    for row in reversed(range(len(active))):
        if active[row].draft.done:
            finished.append(active[row])
            last = active.pop()
            if row < len(active):
                active[row] = last
                buffers.move_row(len(active), row, _position(last) - buffers.common)
    return finished


def _charge(seconds: float, owners: Sequence[Job]) -> None:
    for job in owners:
        job.seconds += seconds / len(owners)
