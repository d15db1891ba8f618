"""The study's results, read back from MLflow, so that a resumed study reports as an unbroken one does."""

import json
from dataclasses import dataclass

import numpy as np

from tracker.learn.scores import PRECISE, SAMPLED, Scores, resample, score
from tracker.limits import DEFAULT_WINDOW
from tracker.running.session import StateSession
from tracker.sim.contract import Floats
from tracker.studies.sampling.plan import Cell, Plan
from tracker.tracking.groups import Group
from tracker.tracking.models import ANSWERS
from tracker.tracking.record import LoggedTraining
from tracker.training.exam import Exam, Verdicts


@dataclass(frozen=True)
class Outcome:
    cell: Cell
    trainings: list[LoggedTraining]  # by seed
    said: Verdicts  # [seeds, starts]

    @property
    def steps(self) -> int:
        return self.trainings[0].training_steps


class Findings:
    def __init__(self, session: StateSession, plan: Plan, group: Group, exam: Exam) -> None:
        self.session, self.plan, self.backend, self.exam = session, plan, group.backend, exam
        self.outcomes: dict[tuple[str, str, int], Outcome] = {}
        self._scores: dict[tuple[str, str, int, str], Scores] = {}
        self._resampled: dict[tuple[str, str, int], Floats] = {}
        self.adaptive_blends = [cell.blend for cell in plan.cells if cell.request.blend.budget]
        members = group.members()
        for cell in plan.cells:
            trainings = [members[cell.key(seed)] for seed in plan.seeds]
            answers = [
                json.loads(self.backend.read_artifact(each.mlflow_run_id, ANSWERS)) for each in trainings
            ]
            said = {name: np.array([each[name] for each in answers], bool) for name in exam.datasets}
            self.outcomes[cell.blend, str(cell.learner), cell.window or DEFAULT_WINDOW] = Outcome(
                cell, trainings, said
            )

    def outcome(self, blend: str, learner: str, window: int = DEFAULT_WINDOW) -> Outcome:
        return self.outcomes[blend, learner, window]

    def scores(self, blend: str, learner: str, window: int = DEFAULT_WINDOW, labels: str = PRECISE) -> Scores:
        key = blend, learner, window, labels
        if key not in self._scores:
            self._scores[key] = score(self.exam.answers(self.outcome(blend, learner, window).said, labels))
        return self._scores[key]

    def resampled(self, blend: str, learner: str, window: int = DEFAULT_WINDOW) -> Floats:
        key = blend, learner, window
        if key not in self._resampled:
            self._resampled[key] = resample(self.exam.answers(self.outcome(*key).said, PRECISE))[1]
        return self._resampled[key]

    def ceiling(self) -> Scores:
        """What knowing each start's true side of the threshold scores against labels from 60 runs."""
        return score(self.exam.answers(self.exam.truths[PRECISE], SAMPLED))
