"""`--arch trees`"""

from pathlib import Path

import numpy as np
import skops.io
import torch
from numpy.typing import NDArray

from tracker.learn import trees
from tracker.learn.fitting import CPU, Loss, OnBatch
from tracker.sampling.datasets import Dataset
from tracker.store.graphs import read_start_codes
from tracker.tracking.models import TREES
from tracker.training.lesson import Appraisal, Lesson


class TreeLesson(Lesson):
    def prepare(self) -> None:
        self._x = self._features(self.dataset)

    def fit(self, seed: int, on_batch: OnBatch, device: torch.device = CPU) -> list[Loss]:
        times, families = self.dataset.labels.mean_time, self.dataset.families
        self._trees, losses = trees.train(self._x, times, families, self.settings, seed)
        return losses

    def appraise(self) -> Appraisal:
        return Appraisal(
            {
                name: trees.predict_slow(self._trees, self._features(dataset), self.threshold)
                for name, dataset in self.exam.datasets.items()
            }
        )

    def save(self, folder: Path) -> None:
        skops.io.dump(self._trees, folder / TREES)

    def _features(self, dataset: Dataset) -> NDArray[np.float32]:
        with self.session.store.reading() as transaction:
            codes = read_start_codes(transaction, dataset.cases.ids, dataset.stream)
        return self.session.model.features(self.session.world.parameters, codes)
