"""What every architecture provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from tracker.learn.fitting import CPU, Loss, OnBatch
from tracker.running.session import StateSession
from tracker.sampling.conditions import slow_threshold
from tracker.sampling.datasets import Dataset
from tracker.sim.inputs import TrackerError
from tracker.training.exam import Exam, Verdicts


@dataclass(frozen=True)
class Appraisal:
    said: Verdicts
    figures: dict[str, Any] = field(default_factory=dict)  # other than F1: groups of named numbers


class Lesson(ABC):
    """A dataset in the form that one architecture takes. Each `fit` replaces the model of the last."""

    def __init__(self, session: StateSession, dataset: Dataset, exam: Exam, settings: Any) -> None:
        self.session, self.dataset, self.exam, self.settings = session, dataset, exam, settings
        self.threshold = slow_threshold(session)
        self.prepare()

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def fit(self, seed: int, on_batch: OnBatch, device: torch.device = CPU) -> list[Loss]: ...

    @abstractmethod
    def appraise(self) -> Appraisal: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...


def require_both_classes(dataset: Dataset, threshold: float) -> None:
    slow, times = dataset.labels.slow, dataset.labels.mean_time
    if slow.all() or not slow.any():
        raise TrackerError(
            f"Every start of {dataset.name} is {'slow' if slow[0] else 'fast'} at a threshold of "
            f"{threshold:g} steps, so there is nothing to learn. Their mean times run from {times.min():g} "
            f"to {times.max():g}. Change slow_threshold, the blend or the world."
        )
