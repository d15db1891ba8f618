"""`--arch gat`"""

from pathlib import Path

import torch
from safetensors.torch import save_file

from tracker.learn import gat_training
from tracker.learn.fitting import CPU, Loss, OnBatch
from tracker.sampling.graphs import state_graph
from tracker.tracking.models import WEIGHTS
from tracker.training.lesson import Appraisal, Lesson


class GraphLesson(Lesson):
    def prepare(self) -> None:
        dataset, self._tests = self.dataset, self.exam.graphs(self.session)
        graph = state_graph(self.session, dataset)
        self._examples = gat_training.Examples(
            graph, dataset.labels.mean_time, dataset.families, dataset.runs, self.threshold
        )

    def fit(self, seed: int, on_batch: OnBatch, device: torch.device = CPU) -> list[Loss]:
        self._seed = seed
        self._network, losses = gat_training.train(self._examples, self.settings, seed, on_batch, device)
        return losses

    def appraise(self) -> Appraisal:
        return Appraisal(
            {
                name: gat_training.predict_slow(self._network, graph, self.settings, self._seed)
                for name, graph in self._tests.items()
            }
        )

    def save(self, folder: Path) -> None:
        save_file(self._network.state_dict(), folder / WEIGHTS)
