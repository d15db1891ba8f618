"""One training from end to end: its datasets, the fit, its scores and their record."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tracker.learn.devices import faster_device, find_gpu
from tracker.learn.fitting import CPU, threads
from tracker.learn.presets import Settings
from tracker.learn.scores import PRECISE, SAMPLED, Scores
from tracker.running.runner import Cost
from tracker.running.session import StateSession
from tracker.sampling.conditions import slow_threshold
from tracker.sampling.datasets import Dataset, Request
from tracker.sampling.worlds import Worlds
from tracker.showing.blocks import Result
from tracker.showing.progress import progress_bar
from tracker.showing.summaries import learning as summaries
from tracker.sim.inputs import TrackerError
from tracker.tracking.backend import Backend
from tracker.tracking.models import ANSWERS
from tracker.tracking.record import recording
from tracker.training.adaptive import training_set
from tracker.training.confusion import confusion_figure
from tracker.training.exam import Exam, Verdicts
from tracker.training.lesson import Lesson, require_both_classes

PACKAGES = ("tracker", "torch", "torch-geometric", "numpy", "numba", "scikit-learn")
_MOST_THREADS = 4  # batches are too small to gain from more


@dataclass(frozen=True)
class Learner:
    arch: str
    preset: str
    settings: Settings

    def __str__(self) -> str:
        return self.arch + ("" if self.preset == "default" else f"-{self.preset}")

    def lesson(self, session: StateSession, dataset: Dataset, exam: Exam) -> Lesson:
        # Each architecture has libraries of its own that take a second or more to load.
        kind: type[Lesson]
        if self.arch == "gat":
            from tracker.training.gat import GraphLesson as kind
        elif self.arch == "trees":
            from tracker.training.trees import TreeLesson as kind
        else:
            from tracker.training.value import ValueLesson as kind
        return kind(session, dataset, exam, self.settings)


@dataclass(frozen=True)
class Training(Cost, Result):
    mlflow_run_id: str
    name: str
    dataset_digest: str
    slow_threshold: float
    training_starts: int
    training_runs: int
    training_steps: int  # simulated steps behind the training data
    training_epochs: int
    training_seconds: float
    device: str  # that it trained on
    scoring_runs: int  # behind the precise labels
    starts_dropped: dict[str, int]  # for a failed run: from "training", and from each test set
    f1: dict[str, float]  # by test condition, against labels from 60 runs
    f1_precise: dict[str, float] | None
    f1_intervals: dict[str, tuple[float, float]]  # 95%, by test condition and for "mean"
    f1_precise_intervals: dict[str, tuple[float, float]] | None
    # Only a value model has the rest.
    calibration_error: dict[str, float] | None = None  # of p_slow and p_success, over all test starts
    unfamiliar: dict[str, float] | None = None  # the share flagged, by test condition
    unseen_worlds: dict[str, float] | None = None  # drawn, scored, and the median_error of mean time

    describe = summaries.train


def train_and_score(
    session: StateSession,
    wanted: Request,
    tests: list[Request],
    learner: Learner,
    seed: int,
    precise: bool,
    gpu: bool | None,
) -> Training:
    if gpu and not find_gpu():
        raise TrackerError("PyTorch finds no GPU here. Leave out --gpu.")
    Backend(session.workspace).check()
    threshold = slow_threshold(session)
    dataset = training_set(session, wanted, with_origin=learner.arch == "value")
    if learner.arch != "value":
        require_both_classes(dataset, threshold)
    lesson = learner.lesson(session, dataset, Exam(session, tests, precise))
    return train_and_log(lesson, learner, seed, {}, gpu)


def train_and_log(
    lesson: Lesson, learner: Learner, seed: int, tags: Mapping[str, str], gpu: bool | None = False
) -> Training:
    """With `gpu` None, it takes one if that is faster."""
    session, dataset, exam = lesson.session, lesson.dataset, lesson.exam
    name = f"{dataset.name} {learner}" + (f" seed {seed}" if seed else "")
    # The default GAT gains nothing from a second thread, and waits long for it when the cores are busy.
    count = 1 if str(learner) == "gat" else min(session.workers, _MOST_THREADS)
    backend = Backend(session.workspace)
    with recording(backend, session.model.name, name, tags) as record, threads(count):
        device = faster_device(partial(lesson.fit, seed)) if gpu is None else (gpu and find_gpu()) or CPU
        record.parameters({**_parameters(lesson, learner, seed), "threads": count, "device": device.type})
        record.datasets(dataset, list(exam.datasets.values()))
        began = time.perf_counter()
        with progress_bar("Training", 1, "batches", session.progress) as bar:

            def on_batch(most: int) -> None:
                bar.total = max(most, bar.n + 1)
                bar.update()

            losses = lesson.fit(seed, on_batch, device)
        effort: dict[str, Any] = {
            "training_seconds": time.perf_counter() - began,
            "training_epochs": len(losses),
            "training_starts": len(dataset.cases),
            "training_runs": dataset.total_runs,
            "training_steps": dataset.total_steps,
            "scoring_runs": exam.scoring_runs,
        }
        dropped = {name: each.dropped for name, each in {"training": dataset, **exam.datasets}.items()}
        cost = session.runner.cost()
        appraisal = lesson.appraise()
        scores = exam.mark(appraisal.said)
        # The UI's comparison plots whichever metric was logged first.
        for kind in reversed(scores):
            record.scores(kind, scores[kind])
        for group, figures in appraisal.figures.items():
            record.metrics({f"{group}/{each}": figures[each] for each in figures})
        record.metrics({**effort, **cost.counts, "runs_failed": cost.runs_failed})
        record.metrics({f"starts_dropped/{each}": dropped[each] for each in dropped if dropped[each]})
        record.curves(
            {f"loss/{part}": [getattr(each, part) for each in losses] for part in ("train", "validation")}
        )
        with record.artifacts() as folder:
            lesson.save(folder)
            _write_artifacts(folder, session, learner, appraisal.said, scores)

    precise = scores.get(PRECISE)
    return Training(
        mlflow_run_id=record.run_id,
        name=name,
        dataset_digest=dataset.digest,
        slow_threshold=lesson.threshold,
        device=device.type,
        starts_dropped=dropped,
        f1=scores[SAMPLED].f1,
        f1_precise=precise.f1 if precise else None,
        f1_intervals=scores[SAMPLED].intervals,
        f1_precise_intervals=precise.intervals if precise else None,
        **effort,
        **asdict(cost),
        **appraisal.figures,
    )


def _parameters(lesson: Lesson, learner: Learner, seed: int) -> dict[str, Any]:
    """All that it takes to repeat the training."""
    session, dataset = lesson.session, lesson.dataset
    worlds = dataset.worlds or Worlds(session.world, {})
    return {
        "blend": dataset.name,
        "arch": learner.arch,
        "preset": learner.preset,
        "learner_seed": seed,
        "dataset_digest": dataset.digest,
        "model": session.model.name,
        "world": str(session.world),
        "world_id": session.world.id,
        "vary": json.dumps(worlds.ranges),
        "fixed_parameters_id": worlds.fixed_id,
        "seed": session.seed,
        "starts": len(dataset.cases),
        "runs_per_start": dataset.runs,
        "window": session.window,
        "slow_threshold": lesson.threshold,
        "test_starts": len(next(iter(lesson.exam.datasets.values())).cases),
        "version.model": session.model.version,
        "version.outlook": session.model.outlook_version,
        **{f"version.{package}": version(package) for package in PACKAGES},
        **{f"learner.{name}": value for name, value in asdict(learner.settings).items()},
        **{f"world.{name}": value for name, value in session.world.parameters.items()},
    }


def _write_artifacts(
    folder: Path, session: StateSession, learner: Learner, said: Verdicts, scores: dict[str, Scores]
) -> None:
    description = {
        "arch": learner.arch,
        **(
            {}
            if learner.arch == "value"
            else {"features": session.model.feature_names(session.world.parameters)}
        ),
        "settings": asdict(learner.settings),
        "parameters": session.world.parameters,
    }
    (folder / "network.json").write_text(json.dumps(description, indent=2))
    (folder / "scores.json").write_text(json.dumps({kind: asdict(scores[kind]) for kind in scores}, indent=2))
    (folder / ANSWERS).write_text(json.dumps({name: said[name].astype(int).tolist() for name in said}))
    confusion_figure(scores).savefig(folder / "confusion.png", dpi=110)
