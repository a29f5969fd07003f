"""Ordinary padded batches, which are right for every architecture."""

import inspect
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from transformers import LogitsProcessorList, StoppingCriteriaList
from transformers.modeling_outputs import BaseModelOutput

from harness.models.local import architecture
from harness.models.local.budget import MOST_ROWS, Budget
from harness.models.local.codec import Tokens
from harness.models.local.jobs import Job, Scoring, Writing
from harness.models.local.logits import extend_drafts, score_job

Item = TypeVar("Item")
Rows = dict[Tokens, list[Scoring]]  # the jobs that read each distinct input


class PlainPath:
    name = "plain batches"

    def __init__(self, model: Any, window: int, decoder_start: Tokens) -> None:
        self.model = model
        self.window = window
        self.decoder_start = decoder_start  # empty for a causal model
        config = model.config.to_dict()
        self.pads_right = architecture.has_fixed_positions(config)
        self.pads_left = architecture.can_pad_left(config)
        self.trims_logits = "logits_to_keep" in inspect.signature(model.forward).parameters

    def score(self, jobs: Sequence[Scoring], budget: Budget) -> Iterator[Scoring]:
        rows: Rows = defaultdict(list)
        for job in jobs:
            rows[job.context if self.decoder_start else job.inputs].append(job)

        def fits(batch: list[Tokens]) -> bool:
            alike = self.pads_right or len(batch[-1]) == len(batch[0])
            return alike and len(batch) * len(batch[0]) <= budget.tokens

        for batch in _batches(sorted(rows, key=len, reverse=True), fits):
            started = time.perf_counter()
            score = self._score_encoded if self.decoder_start else self._score_causal
            score({row: rows[row] for row in batch}, budget)
            done = [job for row in batch for job in rows[row]]
            _share(time.perf_counter() - started, done, [job.length for job in done])
            yield from done

    def _score_causal(self, rows: Rows, budget: Budget) -> None:
        # Padding goes on the right, where no real token can see it, even through a recurrent layer.
        inputs = self._pad(list(rows), left=False)
        first = min(len(job.context) for jobs in rows.values() for job in jobs) - 1
        trim = {"logits_to_keep": inputs["input_ids"].shape[1] - first} if self.trims_logits else {}
        logits = self.model(**inputs, **trim, use_cache=False).logits
        skipped = inputs["input_ids"].shape[1] - logits.shape[1]
        for row, jobs in zip(logits, rows.values(), strict=True):
            for job in jobs:
                score_job(row[len(job.context) - 1 - skipped :], job)

    def _score_encoded(self, prompts: Rows, budget: Budget) -> None:
        """Each prompt is encoded once, for all of its choices."""
        inputs = self._pad(list(prompts), left=False)
        states = self.model.get_encoder()(**inputs).last_hidden_state
        rows: dict[tuple[int, Tokens], list[Scoring]] = defaultdict(list)
        for place, jobs in enumerate(prompts.values()):
            for job in jobs:
                rows[place, self.decoder_start + job.targets[:-1]].append(job)
        for batch in _batches(list(rows), lambda batch: len(batch) * states.shape[1] <= 4 * budget.tokens):
            places = [place for place, _ in batch]
            logits = self.model(
                encoder_outputs=BaseModelOutput(last_hidden_state=states[places]),
                attention_mask=inputs["attention_mask"][places],
                decoder_input_ids=self._pad([tokens for _, tokens in batch], left=False)["input_ids"],
                use_cache=False,
            ).logits
            for row, key in zip(logits, batch, strict=True):
                for job in rows[key]:
                    score_job(row[len(self.decoder_start) - 1 :], job)

    def write(self, jobs: Sequence[Writing], budget: Budget) -> Iterator[Writing]:
        def fits(batch: list[Writing]) -> bool:
            longest = len(batch[0].context)
            # A row that has ended is still carried along, so it too must stay inside the window.
            length = longest + max(job.draft.budget for job in batch)
            safe = length <= self.window and (self.pads_left or len(batch[-1].context) == longest)
            small = len(batch) * longest <= 8 * budget.tokens and len(batch) * length <= budget.kept_tokens
            return (safe or bool(self.decoder_start)) and small and len(batch) <= MOST_ROWS // 4

        for batch in _batches(sorted(jobs, key=lambda job: len(job.context), reverse=True), fits):
            started = time.perf_counter()
            self._write_batch(batch)
            work = [len(job.context) + len(job.draft.tokens) for job in batch]
            _share(time.perf_counter() - started, batch, work)
            yield from batch

    def _write_batch(self, batch: list[Writing]) -> None:
        """transformers keeps each architecture's state between steps, and we choose every token."""
        drafts = [job.draft for job in batch]

        def choose(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            active = [row for row, draft in enumerate(drafts) if not draft.done]
            if active:
                extend_drafts(logits[active], [drafts[row] for row in active])
            forced = torch.zeros_like(logits)
            forced[range(len(drafts)), [draft.tokens[-1] for draft in drafts]] = 1
            return forced

        def finished(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            return torch.full((len(drafts),), all(draft.done for draft in drafts), device=tokens.device)

        inputs = self._pad([job.context for job in batch], left=not self.decoder_start)
        if self.decoder_start:
            inputs["decoder_input_ids"] = torch.tensor(
                [self.decoder_start] * len(batch), device=self.model.device
            )
        self.model.generate(
            **inputs,
            max_new_tokens=max(draft.budget for draft in drafts),
            logits_processor=LogitsProcessorList([choose]),
            stopping_criteria=StoppingCriteriaList([finished]),
        )

    def _pad(self, rows: Sequence[Tokens], left: bool) -> dict[str, torch.Tensor]:
        width = max(map(len, rows))

        def pad(values: Tokens) -> Tokens:
            padding = (0,) * (width - len(values))
            return padding + values if left else values + padding

        return {
            "input_ids": torch.tensor([pad(row) for row in rows], device=self.model.device),
            "attention_mask": torch.tensor([pad((1,) * len(row)) for row in rows], device=self.model.device),
        }


def _batches(items: Sequence[Item], fits: Callable[[list[Item]], bool]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    for item in items:
        if batch and not fits([*batch, item]):
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


def _share(seconds: float, jobs: Sequence[Job], work: Sequence[int]) -> None:
    total = sum(work)
    for job, part in zip(jobs, work, strict=True):
        job.seconds += seconds * part / total
