"""`--arch value`"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from tracker.cases import SCORING, Cases, World
from tracker.learn.fitting import CPU, Loss, OnBatch
from tracker.learn.scores import calibration_error
from tracker.learn.value_training import Course
from tracker.running.session import StateSession
from tracker.sampling.conditions import fresh_conditions, fresh_starts
from tracker.sim.contract import Floats
from tracker.tracking.models import WEIGHTS
from tracker.training.forecasts import forecast, forecast_cases
from tracker.training.lesson import Appraisal, Lesson
from tracker.training.walks import walks_of

_TEST_STARTS_A_WORLD = 5  # so 500 test starts mean 100 unseen worlds
# Runs a start, and the share of timeouts at which a world is left out. The first only saves time.
_SCREENS = ((20, 0.25), (1000, 0.05))


class ValueLesson(Lesson):
    def prepare(self) -> None:
        self._course = Course(walks_of(self.session, self.dataset), self.settings)
        self._unseen = None
        if self.dataset.worlds and self.exam.scoring_runs:
            sample, seen = (
                next(iter(self.exam.datasets.values())),
                {each.id for each in set(self.dataset.cases.worlds)},
            )
            numbers = range(max(len(sample.cases) // _TEST_STARTS_A_WORLD, 1))
            drawn = [self.dataset.worlds.draw(sample.stream, number) for number in numbers]
            # With only whole numbers to vary, training may have met every world.
            if unseen := [world for world in drawn if world.id not in seen]:
                self._unseen = len(unseen), *_label_worlds(self.session, unseen, sample.stream.purpose)

    def fit(self, seed: int, on_batch: OnBatch, device: torch.device = CPU) -> list[Loss]:
        self.network, losses = self._course.train(seed, on_batch, device)
        return losses

    def appraise(self) -> Appraisal:
        session, tests = self.session, self.exam.datasets
        said = {
            name: forecast(self.network, session.model, session.world.parameters, dataset.cases.starts)
            for name, dataset in tests.items()
        }
        mean_time = np.hstack([each.mean_time for each in said.values()])
        slow = np.hstack(list(self.exam.truths[self.exam.best_labels].values()))
        figures = {
            "calibration_error": {
                "p_slow": calibration_error(self.network.p_slow(mean_time, self.threshold), slow),
                "p_success": calibration_error(
                    np.hstack([each.p_success for each in said.values()]),
                    np.hstack([each.labels.success_rate for each in tests.values()]),
                ),
            },
            "unfamiliar": {name: float(each.unfamiliar.mean()) for name, each in said.items()},
        }
        if self._unseen:
            drawn, cases, true_times = self._unseen
            figures["unseen_worlds"] = {"drawn": drawn, "scored": len(set(cases.worlds))}
            if len(cases):
                errors = forecast_cases(self.network, session.model, cases).mean_time / true_times - 1
                figures["unseen_worlds"]["median_error"] = float(np.median(np.abs(errors)))
        return Appraisal({name: each.mean_time > self.threshold for name, each in said.items()}, figures)

    def save(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / WEIGHTS)


def _label_worlds(session: StateSession, worlds: list[World], split: str) -> tuple[Cases, Floats]:
    """The origin, a random and an extreme start of each world that rarely times out, and their mean times."""
    parts, fresh = [], fresh_conditions(session.model)
    size = 1 + len(fresh)
    for number, world in enumerate(worlds):
        drawn = [fresh_starts(session, world, each, split, np.array([number])) for each in fresh]
        parts.append(Cases.of(world, np.vstack([session.model.default_start(world.parameters), *drawn])))
    cases, times = Cases.join(parts), np.zeros(0)
    for runs, most in _SCREENS:
        if len(cases):
            labels = session.measure(cases, SCORING, runs, 0, "Labelling unseen worlds")
            timeouts = labels.timeouts.reshape(-1, size).mean(axis=1) / runs
            kept = np.repeat((timeouts < most) & labels.known.reshape(-1, size).all(axis=1), size)
            cases, times = cases[kept], labels.mean_time[kept]
    return cases, times
