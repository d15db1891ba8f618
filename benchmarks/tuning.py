"""What each of a default learner's settings gains, on the validation split. No test data is used.

Usage: python benchmarks/tuning.py gat|trees|value
"""

import sys
from dataclasses import replace
from statistics import fmean
from tempfile import TemporaryDirectory

from tracker.learn.presets import PRESETS
from tracker.learn.scores import PRECISE
from tracker.running.session import StateSession
from tracker.sampling.blends import parse_blend
from tracker.sampling.datasets import build_dataset, held_out_requests, request
from tracker.training.exam import Exam
from tracker.training.run import Learner

CHANGES = {
    "gat": {
        "hard labels": {"label_softness": 0},
        "unscaled inputs": {"standardise": False},
        "no weight averaging": {"weight_averaging": 0},
        "learning rate 0.002": {"learning_rate": 2e-3},
        "width 32": {"hidden_channels": 32},
        "one vote": {"votes": 1},
        "no neighbours": {"neighbours": 0},
    },
    "trees": {
        "127 leaves": {"leaves": 127},
        "15 leaves": {"leaves": 15},
    },
    "value": {
        "labels from the run's end alone": {"trust": 1.0},
        "width 48": {"hidden_channels": 48},
        "4 epochs": {"epochs": 4},
    },
}
SEEDS = range(3)
STARTS = 1000


def main(workspace: str, arch: str) -> None:
    with StateSession("tuning", workspace=workspace, progress=False) as session:
        dataset = build_dataset(session, request(session, parse_blend("combined3", "train"), "train"))
        exam = Exam(session, held_out_requests(session, "validation", STARTS), precise=True)
        for name, change in {"default": {}, **CHANGES[arch]}.items():
            learner = Learner(arch, "default", replace(PRESETS[arch]["default"], **change))
            lesson, scores = learner.lesson(session, dataset, exam), []
            for seed in SEEDS:
                lesson.fit(seed, lambda _: None)
                scores.append(exam.mark(lesson.appraise().said)[PRECISE].mean)
            spread = f"{min(scores):.3f}–{max(scores):.3f}"
            print(f"{name:32} F1 {fmean(scores):.3f} ({spread})", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(folder, sys.argv[1])
