"""A depth-first walk over the prefix tree of some token sequences, cut into forward passes.

Sorted sequences are already in depth-first order: each adds the nodes past what it shares with the one
before. So the tree is never built, and the only keys and values needed are those of the current path.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from harness.models.local.budget import Budget
from harness.models.local.codec import Tokens


def common_length(first: Tokens, second: Tokens) -> int:
    known, most = 0, min(len(first), len(second))
    while known < most:
        middle = (known + most + 1) // 2
        if first[known:middle] == second[known:middle]:
            known = middle
        else:
            most = middle - 1
    return known


def shared_lengths(sequences: Sequence[Tokens]) -> list[int]:
    """How many tokens each sequence shares with the one before it."""
    return [0, *(common_length(first, second) for first, second in pairwise(sequences))][: len(sequences)]


@dataclass(slots=True)
class End:
    """The last node of a sequence."""

    sequence: int
    node: int  # in its pass
    path: np.ndarray  # the slots of all the sequence's tokens, while its block is being computed


@dataclass(slots=True)
class Block:
    """Nodes that attend in one call. They are put on the stack above their `depth` ancestors."""

    first: int  # in its pass
    depth: int
    visible: np.ndarray  # [node, slot]: whether the slot holds the node or one of its ancestors
    path: np.ndarray  # the slots of the last node's path; they are moved to the bottom of the stack
    ends: list[End]


@dataclass(slots=True)
class Pass:
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)  # the sequence that added each node
    blocks: list[Block] = field(default_factory=list)
    ends: list[End] = field(default_factory=list)


class Walk:
    def __init__(self, sequences: Sequence[Tokens], shared: Sequence[int], budget: Budget) -> None:
        self.sequences = sequences
        self.shared = shared
        longest = max(map(len, sequences))
        self.block_size = budget.block_for(longest)
        self.stack_size = longest + self.block_size
        self.finished = 0  # sequences that are wholly visited
        self._depth = 0  # of the next node
        self.nodes_left = sum(map(len, sequences)) - sum(shared)

    def take(self, most_nodes: int, most_ends: int | None = None) -> Pass:
        """The next nodes, which finish at most `most_ends` sequences."""
        last = (
            len(self.sequences) if most_ends is None else min(len(self.sequences), self.finished + most_ends)
        )
        step = Pass()
        while self.finished < last and len(step.tokens) < most_nodes:
            self._add_block(step, min(self.block_size, most_nodes - len(step.tokens)), last)
        self.nodes_left -= len(step.tokens)
        return step

    def _add_block(self, step: Pass, size: int, last: int) -> None:
        first, base = len(step.tokens), self._depth
        visible = np.zeros((size, base + size), dtype=bool)
        path, ends, count = np.arange(base), [], 0
        while self.finished < last and count < size:
            sequence, depth = self.sequences[self.finished], self._depth
            tokens = sequence[depth : depth + size - count]
            rows, slots = slice(count, count + len(tokens)), slice(base + count, base + count + len(tokens))
            visible[rows, path[:depth]] = True
            visible[rows, slots] = np.tri(len(tokens), dtype=bool)
            path = np.concatenate([path[:depth], np.arange(slots.start, slots.stop)])
            step.tokens += tokens
            step.positions += range(depth, depth + len(tokens))
            step.owners += [self.finished] * len(tokens)
            count += len(tokens)
            self._depth += len(tokens)
            if self._depth == len(sequence):
                ends.append(End(self.finished, first + count - 1, path))
                self._next_sequence()
        step.blocks.append(Block(first, base, visible[:count, : base + count], path[: self._depth], ends))
        step.ends += ends

    def _next_sequence(self) -> None:
        """Skip any that add no node, which are copies of the one before."""
        self.finished += 1
        while self.finished < len(self.sequences) and self.shared[self.finished] == len(
            self.sequences[self.finished]
        ):
            self.finished += 1
        self._depth = self.shared[self.finished] if self.finished < len(self.sequences) else self._depth
