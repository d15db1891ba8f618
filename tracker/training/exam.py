"""The test sets, and a learner's scores on them."""

import numpy as np
from numpy.typing import NDArray

from tracker.learn.graphs import StateGraph
from tracker.learn.scores import PRECISE, SAMPLED, Answers, Scores, score
from tracker.running.session import StateSession
from tracker.sampling.datasets import Request, build_dataset
from tracker.sampling.graphs import state_graph
from tracker.sampling.precise import precise_labels

Verdicts = dict[str, NDArray[np.bool_]]  # by test set: whether each start is slow


class Exam:
    """Held-out datasets and their true labels."""

    def __init__(self, session: StateSession, requests: list[Request], precise: bool) -> None:
        self._requests = requests
        self.datasets = {each.blend.name: build_dataset(session, each) for each in requests}
        self.truths = {SAMPLED: {name: dataset.labels.slow for name, dataset in self.datasets.items()}}
        self.scoring_runs = 0
        if precise:
            slow, self.scoring_runs = precise_labels(session, list(self.datasets.values()))
            self.truths[PRECISE] = dict(zip(self.datasets, slow, strict=True))
        self._graphs: dict[str, StateGraph] = {}

    @property
    def best_labels(self) -> str:
        return PRECISE if PRECISE in self.truths else SAMPLED

    def with_window(self, session: StateSession) -> Exam:
        """The same starts and labels, with trajectories as long as this session's."""
        other = Exam(session, self._requests, precise=False)
        other.truths, other.scoring_runs = self.truths, self.scoring_runs
        return other

    def graphs(self, session: StateSession) -> dict[str, StateGraph]:
        """Each set's own graph."""
        if not self._graphs:
            self._graphs = {name: state_graph(session, dataset) for name, dataset in self.datasets.items()}
        return self._graphs

    def answers(self, said: Verdicts, labels: str) -> dict[str, Answers]:
        truths = self.truths[labels]
        return {
            name: Answers(truths[name], said[name], each.families) for name, each in self.datasets.items()
        }

    def mark(self, said: Verdicts) -> dict[str, Scores]:
        """Scores, by kind of label."""
        return {labels: score(self.answers(said, labels)) for labels in self.truths}
