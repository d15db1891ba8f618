"""Fits a method to a dataset and logs it, or finds one that was."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.metadata import version

from safetensors.numpy import load, save_file

from tracker.inverting.examples import Examples
from tracker.learn.fitting import threads
from tracker.learn.inverse.catalogue import VERSION, method_class
from tracker.learn.inverse.method import Arrays, Method, Rows, Settings
from tracker.showing.blocks import Result
from tracker.showing.progress import progress_bar
from tracker.showing.summaries import demonstrations as summaries
from tracker.tracking.backend import Backend
from tracker.tracking.models import WEIGHTS, latest_fit
from tracker.tracking.record import recording

_PACKAGES = ("tracker", "torch", "numpy", "numba", "scipy")


@dataclass(frozen=True)
class Fit(Result):
    mlflow_run_id: str
    dataset: str
    method: str
    rows: int
    rows_failed: int  # runs that were left out
    deterministic: bool
    seconds: float
    figures: Mapping[str, float]  # errors, in outputs scaled from 0 to 1

    describe = summaries.fit


@dataclass(frozen=True)
class Fitted:
    mlflow_run_id: str
    kind: type[Method]
    rows: Rows
    settings: Settings
    arrays: Arrays

    @cached_property
    def method(self) -> Method:
        return self.kind(self.rows, self.settings, self.arrays)


def fit_and_log(
    backend: Backend,
    examples: Examples,
    name: str,
    settings: Settings,
    progress: bool,
    tags: Mapping[str, str],
) -> tuple[Fit, Fitted]:
    kind, dataset, rows = method_class(name), examples.dataset, examples.rows
    backend.check()
    began = time.perf_counter()
    # The networks are too small to gain from a second thread.
    with threads(1), progress_bar(f"Fitting {dataset.name}", 100, "%", progress) as bar:
        training = kind.train(rows, settings, lambda done: bar.update(int(100 * done) - bar.n))
    seconds = time.perf_counter() - began
    title = f"{dataset.name} {name}" + (f" seed {settings.seed}" if settings.seed else "")
    with recording(backend, dataset.model, title, tags) as record:
        record.parameters(
            {
                "dataset": dataset.name,
                "method": name,
                "learner_seed": settings.seed,
                "rows_digest": examples.digest,
                "model": dataset.model,
                "deterministic": rows.deterministic,
                "version.model": dataset.version,
                "version.fit": VERSION,
                **{f"version.{package}": version(package) for package in _PACKAGES},
                **{each: getattr(settings, each) for each in kind.uses},
            }
        )
        record.dataset(dataset.name, examples.digest, {"id": dataset.id, "runs": len(rows)}, "train")
        record.metrics({**training.figures, "rows": len(rows), "training_seconds": seconds})
        record.curves(training.curves)
        with record.artifacts() as folder:
            save_file(dict(training.arrays), folder / WEIGHTS)
            (folder / "fit.json").write_text(json.dumps(_description(examples, settings), indent=2))
    failed = dataset.runs - len(rows)
    fit = Fit(
        record.run_id, dataset.name, name, len(rows), failed, rows.deterministic, seconds, training.figures
    )
    return fit, Fitted(record.run_id, kind, rows, settings, training.arrays)


def fitted(backend: Backend, examples: Examples, name: str, progress: bool) -> Fitted:
    """The latest fit to exactly these rows, which is made if there is none."""
    wanted = {"rows_digest": examples.digest, "method": name, "version.fit": str(VERSION)}
    if (run_id := latest_fit(backend, wanted)) is None:
        return fit_and_log(backend, examples, name, Settings(), progress, {})[1]
    settings = Settings(**json.loads(backend.read_artifact(run_id, "fit.json"))["settings"])
    arrays = load(backend.read_artifact(run_id, WEIGHTS))
    return Fitted(run_id, method_class(name), examples.rows, settings, arrays)


def _description(examples: Examples, settings: Settings) -> dict[str, object]:
    return {
        "settings": asdict(settings),
        "parameters": [asdict(scale.axis) for scale in examples.space.scales.values()],
        "fixed": examples.fixed,
        "outputs": examples.dataset.outputs,
        "output_scale": {name: each.tolist() for name, each in vars(examples.scale).items()},
    }
