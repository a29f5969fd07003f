"""Read scores and next tokens from logits, always in float32 and with no setting of the checkpoint's."""

from collections.abc import Sequence

import torch

from harness.models.local.drafts import Draft
from harness.models.local.jobs import Scoring

_CPU_ROWS = 8  # normalised at a time, so that the copy stays in the processor's cache
_COLDEST = 1e-10  # dividing by less could overflow
_NUCLEUS_GUESS = 512  # nearly always holds the nucleus, and saves sorting the whole vocabulary


def score_targets(
    logits: torch.Tensor, rows: Sequence[int], targets: Sequence[int]
) -> tuple[list[float], list[bool]]:
    """For each (row, target): the target's log-probability, and whether no token was likelier."""
    best = logits.amax(-1).float()
    best_logprob = torch.empty_like(best)
    size = _CPU_ROWS if logits.device.type == "cpu" else 256
    for part, result in zip(logits.split(size), best_logprob.split(size), strict=True):
        torch.amax(part.float().log_softmax(-1), -1, out=result)
    row, target = (torch.as_tensor(values, device=logits.device) for values in (rows, targets))
    behind = logits[row, target].float() - best[row]
    return (behind + best_logprob[row]).tolist(), (behind == 0).tolist()


def score_job(logits: torch.Tensor, job: Scoring) -> None:
    """The first row of logits is the one that predicts the job's first target."""
    count = len(job.targets)
    logprobs, greedy = score_targets(logits[:count], range(count), job.targets)
    job.logprob, job.greedy = sum(logprobs), all(greedy)


def extend_drafts(logits: torch.Tensor, drafts: Sequence[Draft]) -> None:
    """Add one token to each draft, from its own row of logits."""
    logprobs = logits.float().log_softmax(-1)
    chosen = logits.argmax(-1)
    for row, draft in enumerate(drafts):
        if draft.request.temperature > 0:
            chosen[row] = _sample(logprobs[row], draft)
    chosen_logprobs = logprobs.gather(1, chosen[:, None])[:, 0].tolist()
    for row, (draft, token) in enumerate(zip(drafts, chosen.tolist(), strict=True)):
        alternatives = []
        if count := min(draft.request.top_logprobs, logits.shape[-1]):
            top = logprobs[row].topk(count)
            alternatives = list(zip(top.indices.tolist(), top.values.tolist(), strict=True))
        draft.add(token, chosen_logprobs[row], alternatives)


def _sample(logprobs: torch.Tensor, draft: Draft) -> torch.Tensor:
    """A race between the tokens. Unlike a cumulative sum, it is not upset by a batch's rounding."""
    if draft.generator is None:
        draft.generator = torch.Generator(logprobs.device).manual_seed(draft.seed)
    scaled = (logprobs - logprobs.max()) / max(draft.request.temperature, _COLDEST)
    weights = scaled.softmax(-1)
    if draft.request.top_p < 1:
        weights = weights.where(weights >= _nucleus_floor(weights, draft.request.top_p), 0.0)
    uniform = torch.rand(weights.shape, generator=draft.generator, device=weights.device)
    return (weights / -uniform.log()).argmax()


def _nucleus_floor(weights: torch.Tensor, top_p: float) -> torch.Tensor:
    """The probability of the last token that is needed to reach `top_p`."""
    likeliest = weights.topk(min(_NUCLEUS_GUESS, len(weights))).values
    if likeliest.sum() < top_p:
        likeliest = weights.sort(descending=True).values
    return likeliest[(likeliest.cumsum(0) < top_p).sum().clamp(max=len(likeliest) - 1)]
