"""Ways to spend a budget of simulated steps, on the validation split. No test data is used.

Each repeat has its own simulations and its own learner seed.
"""

from statistics import fmean, stdev
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import t

from tracker.learn.presets import ValueSettings
from tracker.learn.scores import PRECISE
from tracker.running.session import StateSession
from tracker.sampling.blends import parse_blend
from tracker.sampling.datasets import held_out_requests, request
from tracker.training.adaptive import near_threshold, rough_times, training_set
from tracker.training.exam import Exam
from tracker.training.value import ValueLesson

REPEATS = 5
STARTS = 1000


def disagreement(session, dataset):
    first, second = (rough_times(session, dataset, seed) for seed in (0, 1))
    return lambda starts: np.abs(np.log(first(starts) / second(starts)))


WAYS = {
    "near the threshold": ("adaptive", near_threshold),
    "where two networks disagree": ("adaptive", disagreement),
    "control: fresh starts as they come": ("adaptive", None),
    "combined3": ("combined3", None),
}


def main(workspace):
    with StateSession("benchmark", workspace=workspace, progress=False) as session:
        session.window = 0
        exam = Exam(session, held_out_requests(session, "validation", STARTS), precise=True)
        for name, (blend, guide) in WAYS.items():
            scores, steps = [], []
            for seed in range(REPEATS):
                session.seed = seed + 1
                dataset = training_set(
                    session, request(session, parse_blend(blend, "train"), "train"), guide is not None, guide
                )
                lesson = ValueLesson(session, dataset, exam, ValueSettings())
                lesson.fit(seed, lambda _: None)
                scores.append(exam.mark(lesson.appraise().said)[PRECISE].mean)
                steps.append(dataset.total_steps)
            margin = t.ppf(0.975, REPEATS - 1) * stdev(scores) / REPEATS**0.5
            print(
                f"{name:36} {fmean(steps) / 1e6:.1f}M steps  F1 {fmean(scores):.4f} ± {margin:.4f}",
                flush=True,
            )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(folder)
