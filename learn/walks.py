"""Runs as the value learner takes them: the figures of a few states along each, and how each ended."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tracker.compiling import cached

from .fitting import Ints

Floats = NDArray[np.float32]

MOST_STATES = 6_000_000  # at about 200 bytes each
_FIRST_STRIDE = 16
_STRIDE_GROWTH = 0.25


@dataclass(frozen=True)
class Frames:
    """Which states of each run are taken. Arrays over states run through the first run, then the next."""

    counts: Ints  # [runs]
    steps: Ints  # [states]

    @classmethod
    def along(cls, lengths: Ints) -> Frames:
        """Step 0, then ever more sparsely, as a run forgets its start.

        Every run has the same steps until it ends. Steps fitted to its length would give its future away.
        """
        first, growth = float(np.clip(np.median(lengths) / 20, 1, _FIRST_STRIDE)), _STRIDE_GROWTH
        while True:
            schedule = [0]
            while schedule[-1] < lengths.max():
                schedule.append(schedule[-1] + round(max(first, growth * schedule[-1])))
            counts = np.maximum(np.searchsorted(schedule, lengths), 1)
            if counts.sum() <= max(MOST_STATES, len(lengths)):
                return cls(counts, np.array(schedule)[spans(np.zeros_like(counts), counts)])
            first, growth = first * 1.1, growth * 1.1

    @property
    def firsts(self) -> Ints:
        """The place of each run's start among the states."""
        return np.cumsum(self.counts) - self.counts


def spans(firsts: Ints, counts: Ints) -> Ints:
    """`counts` consecutive numbers from each of `firsts`, end to end."""
    return np.arange(counts.sum()) + np.repeat(firsts + counts - np.cumsum(counts), counts)


class PackedFigures:
    """Figures [states, figures] in a quarter of the memory: those that vary, at half precision."""

    def __init__(self, figures: Floats) -> None:
        self.first = torch.from_numpy(figures[0].copy())
        self.varying = torch.from_numpy((figures != figures[0]).any(axis=0))
        self._columns = self.varying.nonzero()[:, 0]
        self._changes = (torch.from_numpy(figures) - self.first).index_select(1, self._columns).half()

    def __len__(self) -> int:
        return len(self._changes)

    def unpack(self, rows: Tensor | slice) -> Tensor:
        changes = self._changes[rows].float()
        figures = torch.zeros(len(changes), len(self.first)).index_copy_(1, self._columns, changes)
        return figures.add_(self.first)


@dataclass(frozen=True)
class Walks:
    frames: Frames
    figures: list[PackedFigures]  # of all states, in pieces
    lengths: Ints  # [runs]
    success: NDArray[np.float64]  # [runs]
    step_limits: Ints  # [runs]
    families: Ints  # [runs]


@cached()
def look_ahead(counts: Ints, gains: Floats, endings: Floats, estimates: Floats, trust: float) -> Floats:
    """TD(λ) targets [states] with λ = `trust`: what the run did next, blended with the estimates there.

    A state's gain comes before the next state, or the end. A run's ending is worth `endings` [runs].
    """
    targets, stop = np.empty_like(estimates), 0
    for run, count in enumerate(counts):
        ahead, stop = endings[run], stop + count
        for state in range(stop - 1, stop - count - 1, -1):
            targets[state] = gains[state] + ahead
            ahead = trust * targets[state] + (1 - trust) * estimates[state]
    return targets
