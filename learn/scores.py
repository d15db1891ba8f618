"""Weighted F1, with intervals from resampling whole families of starts; and calibration."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# The two kinds of label: from a test start's own 60 runs, and from as many others as it takes.
SAMPLED, PRECISE = "sampled", "precise"
MEAN = "mean"
_RESAMPLES = 1000
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Answers:
    """For each start of a test set."""

    slow: NDArray[np.bool_]
    predicted: NDArray[np.bool_]  # [starts], or [learner seeds, starts]
    families: NDArray[np.int64]  # test sets may share families, and are then resampled together


@dataclass(frozen=True)
class Scores:
    f1: dict[str, float]  # by test set
    mean: float
    intervals: dict[str, tuple[float, float]]  # 95%, by test set and for MEAN
    confusion: dict[str, list[list[int]]]  # rows are true and columns predicted: fast, then slow


def score(tests: Mapping[str, Answers]) -> Scores:
    """With several learner seeds, F1 is their mean, and the confusion matrices their sum."""
    confusion, resampled = resample(tests)
    bounds = np.nanquantile(resampled, [0.025, 0.975], axis=0)
    f1 = _weighted_f1(confusion).mean(axis=0)
    return Scores(
        f1=dict(zip(tests, f1.tolist(), strict=True)),
        mean=float(f1.mean()),
        intervals={
            name: (low, high) for name, (low, high) in zip([*tests, MEAN], bounds.T.tolist(), strict=True)
        },
        confusion=dict(zip(tests, confusion.sum(axis=0).tolist(), strict=True)),
    )


def resample(tests: Mapping[str, Answers]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Confusion matrices [seeds, sets, 2, 2], and F1 [resamples, sets + 1] whose last column is the mean.

    Families and learner seeds are both resampled. The draws depend on the test sets and the number
    of seeds alone, so two learners' resamples are paired, and can be subtracted.
    """
    answers = list(tests.values())
    cells = np.hstack(
        [4 * at + 2 * each.slow + np.atleast_2d(each.predicted) for at, each in enumerate(answers)]
    )
    families, family = np.unique(np.concatenate([each.families for each in answers]), return_inverse=True)

    def count(seeds: NDArray[np.int64], weights: NDArray[np.int64] | None) -> NDArray[np.int64]:
        return np.array([np.bincount(cell, weights, 4 * len(tests)).reshape(-1, 2, 2) for cell in seeds])

    rng, size, counts = np.random.default_rng(0), len(families), []
    for _ in range(_RESAMPLES):
        times = np.bincount(rng.integers(size, size=size), minlength=size)
        counts.append(count(rng.choice(cells, len(cells)), times[family]))
    resampled = _weighted_f1(np.array(counts)).mean(axis=1)
    return count(cells, None), np.column_stack([resampled, resampled.mean(axis=1)])


def calibration_error(
    chances: NDArray[np.float64], outcomes: NDArray[np.float64] | NDArray[np.bool_]
) -> float:
    """Expected calibration error over ten equal bins. An outcome may be a share of several runs."""
    bins = np.minimum((chances * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, chances - outcomes)).sum() / len(chances))


def _weighted_f1(confusion: NDArray[np.int64]) -> NDArray[np.float64]:
    """From confusion matrices [..., 2, 2]. NaN for an empty one, which a resample of a tiny set can be."""
    support, claimed = confusion.sum(axis=-1), confusion.sum(axis=-2)
    by_class = 2 * np.diagonal(confusion, axis1=-2, axis2=-1) / np.maximum(support + claimed, 1)
    with np.errstate(invalid="ignore"):
        return (by_class * support).sum(axis=-1) / support.sum(axis=-1)
