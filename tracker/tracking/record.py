"""One training as an MLflow run: written, and read back."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient, entities

from tracker.learn.scores import MEAN, PRECISE, SAMPLED, Scores
from tracker.sampling.conditions import CONDITIONS
from tracker.sampling.datasets import Dataset
from tracker.tracking.backend import Backend


class Record:
    def __init__(self, client: MlflowClient, run_id: str) -> None:
        self.client, self.run_id = client, run_id

    def parameters(self, values: Mapping[str, Any]) -> None:
        self.client.log_batch(
            self.run_id, params=[entities.Param(name, str(values[name])) for name in values]
        )

    def metrics(self, values: Mapping[str, float]) -> None:
        self._log([(name, values[name], 0) for name in values])

    def curves(self, values: Mapping[str, Sequence[float]]) -> None:
        """A value for each epoch."""
        self._log(
            [(name, each, epoch) for name in values for epoch, each in enumerate(values[name], start=1)]
        )

    def _log(self, points: list[tuple[str, float, int]]) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(
            self.run_id, [entities.Metric(name, each, now, step) for name, each, step in points]
        )

    def scores(self, kind: str, scores: Scores) -> None:
        low, high = scores.intervals[MEAN]
        self.metrics({f"f1_{kind}": scores.mean})
        self.metrics({f"f1_{kind}/{test}": f1 for test, f1 in scores.f1.items()})
        self.metrics({f"interval/f1_{kind}_low": low, f"interval/f1_{kind}_high": high})

    def datasets(self, training: Dataset, tests: list[Dataset]) -> None:
        for each in [training, *tests]:
            source = {**asdict(each.stream), "starts": len(each.cases), "runs": each.runs}
            self.dataset(each.name, each.digest, source, each.stream.purpose)

    def dataset(self, name: str, digest: str, source: Mapping[str, Any], purpose: str) -> None:
        dataset = entities.Dataset(name, digest, "tracker", json.dumps(source))
        context = entities.InputTag("mlflow.data.context", purpose)
        self.client.log_inputs(self.run_id, [entities.DatasetInput(dataset, [context])])

    @contextmanager
    def artifacts(self) -> Iterator[Path]:
        """A folder whose files are logged when the block ends."""
        with TemporaryDirectory() as folder:
            yield Path(folder)
            self.client.log_artifacts(self.run_id, folder)


@contextmanager
def recording(
    backend: Backend,
    model: str,
    name: str,
    tags: Mapping[str, str],
    resume: str | None = None,
    times: tuple[int | None, int | None] = (None, None),
) -> Iterator[Record]:
    """A run that is marked as finished only if the block is. `times` are for a copy of an earlier one."""
    with backend.client() as client:
        if run_id := resume:
            client.update_run(run_id, "RUNNING")
        else:
            run_id = client.create_run(
                backend.experiment(client, model), times[0], tags=dict(tags), run_name=name
            ).info.run_id
        with backend.at_work_on(run_id):
            try:
                yield Record(client, run_id)
            except BaseException as error:
                client.set_terminated(run_id, "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
                raise
            client.set_terminated(run_id, end_time=times[1])


@dataclass(frozen=True)
class LoggedTraining:
    mlflow_run_id: str
    name: str
    blend: str
    arch: str
    preset: str
    learner_seed: int
    tested_on: str  # scores can be compared only between runs for which this is equal
    training_runs: int
    training_steps: int
    training_seconds: float
    f1: dict[str, float]
    f1_precise: dict[str, float] | None
    mean_f1: float  # against precise labels, where there are any
    mean_f1_interval: tuple[float, float]


def read_back(run: entities.Run) -> LoggedTraining:
    given, metrics = run.data.params, run.data.metrics

    def by_test(kind: str) -> dict[str, float]:
        return {test: metrics[f"f1_{kind}/{test}"] for test in CONDITIONS if f"f1_{kind}/{test}" in metrics}

    best = PRECISE if f"f1_{PRECISE}" in metrics else SAMPLED
    version = f" version {given['version.model']}" if ":" in given["model"] else ""  # a user's own
    return LoggedTraining(
        mlflow_run_id=run.info.run_id,
        name=run.info.run_name,
        blend=given["blend"],
        arch=given["arch"],
        preset=given["preset"],
        learner_seed=int(given["learner_seed"]),
        tested_on=(
            f"{given['model']}{version} ({given['world']}), seed {given['seed']}, "
            f"{given['test_starts']} starts a set, "
            f"slow above {float(given['slow_threshold']):g} steps, {best} labels"
        ),
        training_runs=int(metrics["training_runs"]),
        training_steps=int(metrics["training_steps"]),
        training_seconds=metrics["training_seconds"],
        f1=by_test(SAMPLED),
        f1_precise=by_test(PRECISE) if best == PRECISE else None,
        mean_f1=metrics[f"f1_{best}"],
        mean_f1_interval=(metrics[f"interval/f1_{best}_low"], metrics[f"interval/f1_{best}_high"]),
    )
