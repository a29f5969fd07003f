"""A small trial of the prefix tree against plain forward passes, on the model that was just loaded."""

import math
import statistics
from typing import Any

import torch

from harness.models.local.budget import Budget
from harness.models.local.jobs import Scoring
from harness.models.local.packed import TreePath

_FIRST, _SECOND = tuple(range(40, 240, 11)), (40, 51, *range(45, 245, 23))


@torch.inference_mode()
def tree_error(model: Any, longest: int) -> float:
    """The root mean square difference in one token's log-probability; infinite if the tree does not run."""
    jobs, expected = [], []
    vocabulary = model.get_input_embeddings().num_embeddings
    for sequence in (_FIRST, _SECOND):
        tokens = tuple(token % vocabulary for token in sequence[:longest])
        logits = model(input_ids=torch.tensor([tokens], device=model.device), use_cache=False).logits[0]
        expected += logits.float().log_softmax(-1)[range(len(tokens) - 1), tokens[1:]].tolist()
        jobs += [Scoring(tokens[:place], (tokens[place],)) for place in range(1, len(tokens))]
    try:
        list(TreePath(model).score(jobs, Budget(tokens=64, kept_tokens=0, block=5)))
    except Exception:  # Another transformers release may have changed the model. Plain batches still work.
        return math.inf
    return math.sqrt(
        statistics.fmean((job.logprob - value) ** 2 for job, value in zip(jobs, expected, strict=True))
    )
