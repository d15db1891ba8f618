"""Precise labels: more runs for a start until its side of the threshold is clear."""

import numpy as np
from numpy.typing import NDArray

from tracker.cases import SCORING, Cases, Stream
from tracker.running.session import StateSession
from tracker.sampling.conditions import slow_threshold
from tracker.sampling.datasets import Dataset
from tracker.store.labels import add_labels

ROUNDS = [60 << doubling for doubling in range(9)]  # 60 to 15,360 runs
_STANDARD_ERRORS = 3


def precise_labels(session: StateSession, datasets: list[Dataset]) -> tuple[list[NDArray[np.bool_]], int]:
    """Whether each start of each dataset is slow, and the number of runs behind the answers."""
    threshold = slow_threshold(session)
    cases = Cases.join([dataset.cases for dataset in datasets])
    # A start whose runs fail keeps the last label that it had.
    slow, used = np.hstack([dataset.labels.slow for dataset in datasets]), np.zeros(len(cases), np.int64)
    undecided = np.arange(len(cases))
    for number, runs in enumerate(ROUNDS, start=1):
        description = f"Precise labels, round {number} of at most {len(ROUNDS)}"
        labels = session.measure(cases[undecided], SCORING, runs, 0, description)
        slow[undecided[labels.known]], used[undecided] = labels.slow[labels.known], runs
        margin = _STANDARD_ERRORS * labels.sd_time / np.sqrt(runs)
        undecided = undecided[np.abs(labels.mean_time - threshold) <= margin]
        if not len(undecided):
            break
    with session.store.writing() as transaction:
        add_labels(transaction, cases.ids, Stream(session.seed, SCORING), used, threshold)
    ends = np.cumsum([len(dataset.cases) for dataset in datasets])
    return np.split(slow, ends[:-1]), int(used[cases.first_places()].sum())
