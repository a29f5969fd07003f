"""Group completions that can be written side by side over one copy of their common prefix."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.models.local.budget import MOST_ROWS
from harness.models.local.jobs import Writing
from harness.models.local.tree import common_length, shared_lengths

_LONG_PREFIX = 64


@dataclass(frozen=True)
class Cohort:
    jobs: Sequence[Writing]  # sorted by prompt
    common: int  # tokens that start every prompt
    row_size: int  # the most that one job adds to them
    rows: int


def form_cohorts(jobs: Sequence[Writing], kept_tokens: int) -> Iterator[Cohort]:
    """Jobs stay together, for full batches, unless that would fill the rows with copies or with padding."""
    mixed: list[Writing] = []
    for family in _families(sorted(jobs, key=lambda job: job.context)):
        cohort = _cohort(family, kept_tokens)
        if (len(family) - 1) * cohort.common > kept_tokens // 2:
            yield cohort
        else:
            mixed += family
    if not mixed:
        return
    whole = _cohort(mixed, kept_tokens)
    by_size: dict[int, list[Writing]] = defaultdict(list)
    for job in mixed:
        by_size[
            0 if whole.rows == min(len(mixed), MOST_ROWS) else (job.length - whole.common).bit_length()
        ].append(job)
    for alike in by_size.values():
        yield _cohort(alike, kept_tokens)


def _families(jobs: Sequence[Writing]) -> list[list[Writing]]:
    """Runs of neighbours that share a long prefix, such as the same worked examples."""
    families: list[list[Writing]] = []
    for job, shared in zip(jobs, shared_lengths([job.context for job in jobs]), strict=True):
        if shared < _LONG_PREFIX:
            families.append([])
        families[-1].append(job)
    return families


def _cohort(jobs: Sequence[Writing], kept_tokens: int) -> Cohort:
    # Every job computes at least its last prompt token, which gives it its first logits.
    common = min(common_length(jobs[0].context, jobs[-1].context), min(len(job.context) for job in jobs) - 1)
    row_size = max(job.length for job in jobs) - common
    return Cohort(jobs, common, row_size, rows=max(1, min(len(jobs), MOST_ROWS, kept_tokens // row_size)))
