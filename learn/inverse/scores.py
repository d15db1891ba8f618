"""Output Difference: how far a fresh run of an answer falls from its target."""

from dataclasses import dataclass

import numpy as np

from .checks import Simulate
from .method import Floats

_RESAMPLES = 2_000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float  # 95%
    high: float


def output_differences(x: Floats, targets: Floats, simulate: Simulate, runs: int) -> Floats:
    """Distances [targets, runs], for an answer to each target."""
    totals = [count * simulate(x, np.full(len(x), count)) for count in range(1, runs + 1)]
    return np.linalg.norm(np.diff(totals, axis=0, prepend=0) - targets, axis=2).T


def median(differences: Floats) -> Estimate:
    return _estimate(np.median(differences), _resampled(differences))


def ratio(ours: Floats, theirs: Floats) -> Estimate:
    """Of the medians, with the same targets resampled for both."""
    least = 1e-12  # keeps a median of 0 from dividing
    ratios = np.maximum(_resampled(ours), least) / np.maximum(_resampled(theirs), least)
    return _estimate(max(np.median(ours), least) / max(np.median(theirs), least), ratios)


def _resampled(differences: Floats) -> Floats:
    drawn = np.random.default_rng(0).integers(len(differences), size=(_RESAMPLES, len(differences)))
    return np.median(differences[drawn], axis=(1, 2))


def _estimate(value: float | np.floating, resampled: Floats) -> Estimate:
    return Estimate(float(value), *np.quantile(resampled, [0.025, 0.975]).tolist())
