"""`tracker.import_runs`"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path

import numpy as np

from tracker import limits
from tracker.api.dataset import Dataset, check_name, check_plot, fields_of
from tracker.axes import axis_of
from tracker.cases import Cases, Stream, World, identify
from tracker.importing import ImportedRuns, read_runs
from tracker.showing.summaries import datasets as summaries
from tracker.sim.contract import Batch, Failure, Model, Parameters, Results, Status, commonest
from tracker.sim.inputs import TrackerError, normalise
from tracker.store.database import Store
from tracker.store.datasets import IMPORTED, Points, add_dataset
from tracker.store.runs import add_runs, stage
from tracker.store.starts import add_cases
from tracker.tables.sheets import TableSource
from tracker.workspace import PathLike, Workspace

_STREAM = Stream(0, "import")


@dataclass(frozen=True)
class Import(Dataset):
    format: str
    runs_added: int
    runs_failed: int
    commonest_failure: str | None
    ignored: dict[str, str]  # why each other column was not taken
    plot: str | None = None

    describe = summaries.import_runs


class _Imported(Model):
    """Whatever made a file. Its version is the file's runs, however they were saved."""

    name = IMPORTED

    def __init__(self, runs: ImportedRuns, results: Results) -> None:
        self.outputs, figures = tuple(runs.outputs), np.column_stack([results.steps, results.outputs])
        content = blake2b((figures + 0.0).astype("<f8").tobytes()).hexdigest()
        failures = {str(place): message for place, message in runs.failures.items()}
        self.version = f"{identify(runs.inputs, self.outputs, content, failures):016x}"

    def resolve(self, given: Parameters) -> Parameters:
        return given

    def run(self, batch: Batch, record: int = 0) -> Results:
        raise TrackerError("Imported runs have no simulator.")


def import_runs(
    name: str,
    file: TableSource,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    reduce: str = "last",
    plot: PathLike | bool = True,
    workspace: PathLike | None = None,
) -> Import:
    """Keep the runs of a BehaviorSpace, Mesa, CSV or Parquet file, or a DataFrame, as the dataset `name`.

    `inputs` and `outputs` name columns where the file leaves that open. A run's steps `reduce` to their
    last or their mean.
    """
    name, place = check_name(name), Workspace(workspace)
    target = None if isinstance(plot, bool) else check_plot(plot)
    found = read_runs(file, inputs, outputs, reduce)
    if len(found.steps) > limits.MAX_STARTS:
        raise TrackerError(
            f"{len(found.steps):,} runs are past the limit of {limits.MAX_STARTS:,}. Split the file."
        )
    results = _results(found)
    model = _Imported(found, results)
    settings = list(zip(*found.inputs.values(), strict=True)) or [()] * len(results.steps)
    worlds = {repr(each): World(model, dict(zip(found.inputs, each, strict=True))) for each in settings}
    points = Points.of(Cases.across([worlds[repr(each)] for each in settings]), runs=1)
    axes = [axis_of(column, values) for column, values in found.inputs.items()]
    source = Path(file).name if isinstance(file, str | os.PathLike) else "a DataFrame"
    source += ", as means over steps" * (normalise(reduce) == "mean")
    with Store(place.store).writing() as transaction:
        added = 0
        # The version names the runs, so if its cases are stored, they all are.
        if add_cases(transaction, points.cases):
            added = add_runs(transaction, _STREAM, stage(points.cases.ids, points.firsts, results)).new
        stored = add_dataset(transaction, name, source, axes, points, _STREAM)
    result = Import(
        **fields_of(stored, place),
        format=found.format,
        runs_added=added,
        runs_failed=len(found.failures),
        commonest_failure=commonest(found.failures.values())[0] if found.failures else None,
        ignored=found.ignored,
    )
    return replace(result, plot=result.save_plot(target)) if plot else result


def _results(runs: ImportedRuns) -> Results:
    outputs, status = (
        np.column_stack(list(runs.outputs.values())),
        np.full(len(runs.steps), Status.DONE, np.int8),
    )
    outputs[list(runs.failures)], status[list(runs.failures)] = np.nan, Status.FAILED
    failures = {place: Failure(message) for place, message in runs.failures.items()}
    return Results(status, runs.steps, outputs, failures=failures)
