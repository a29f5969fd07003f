"""F1 over classes. An item is a list of [task, gold label, predicted label], one for each trial.

Each task and trial is scored alone and they weigh alike. The classes are those of the gold labels, so any
other prediction is only a false negative.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.stats.aggregates import Statistic


def macro_f1(items: Sequence[Any]) -> Statistic:
    return _f1(items, macro=True)


def micro_f1(items: Sequence[Any]) -> Statistic:
    return _f1(items, macro=False)


def _f1(items: Sequence[Any], macro: bool) -> Statistic:
    parts: dict[tuple[str, int], int] = {}
    classes: dict[tuple[int, str], int] = {}
    rows = []
    for place, item in enumerate(items):
        for trial, (task, *labels) in enumerate(item):
            number = parts.setdefault((task, trial), len(parts))
            rows.append([place, *(classes.setdefault((number, label), len(classes)) for label in labels)])
    owner, gold, said = np.array(rows).T
    part = np.array([number for number, _ in classes])

    def statistic(weights: np.ndarray) -> float:
        counts = weights[owner]
        golds = np.bincount(gold, counts, len(classes))
        present = golds > 0
        hits = 2 * np.bincount(gold, counts * (gold == said), len(classes))[present]
        sizes = (golds + np.bincount(said, counts, len(classes)))[present]
        tops = np.bincount(part[present], hits / sizes if macro else hits)
        bottoms = np.bincount(part[present], None if macro else sizes)
        return float(np.mean(tops[bottoms > 0] / bottoms[bottoms > 0]))

    return statistic
