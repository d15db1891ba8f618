"""models, sweep, import and dataset"""

import json
from typing import TYPE_CHECKING

from tracker.showing.blocks import Picture, Summary, Table
from tracker.showing.summaries.phrases import cost, formatted

if TYPE_CHECKING:
    from tracker.api.dataset import Dataset, Datasets
    from tracker.api.import_runs import Import
    from tracker.api.models import Models
    from tracker.api.sweep import Sweep

NO_DATASETS = "There are no datasets yet. Make one with `tracker sweep` or `tracker import`."


def models(result: Models) -> Summary:
    for each in result.models:
        lines = {
            "parameters": [
                name if value is None else f"{name}={json.dumps(value, separators=(',', ':'))}"
                for name, value in each.parameters.items()
            ],
            "swept": [f"{name}={low:g}:{high:g}" for name, (low, high) in each.ranges.items()],
            "outputs": each.outputs or ["unknown until it can run: use --set"],
            "conditions": each.conditions,
        }
        rows = [[label, " ".join(words)] for label, words in lines.items() if words]
        yield Table([each.name, each.summary], rows, text_columns=2)
    if result.stored:
        columns = ["model", "version", "made", "runs"]
        rows = [
            [*map(row.__getitem__, columns), "yes" if row["repeatable"] else "no"] for row in result.stored
        ]
        yield Table(["your model", "version", "first run (UTC)", "runs", "repeatable"], rows, text_columns=3)


def datasets(found: Datasets) -> Summary:
    rows = [[each.name, each.model, each.source, each.runs] for each in found]
    yield Table(["dataset", "model", "from", "runs"], rows, text_columns=3) if rows else NO_DATASETS


def dataset(result: Dataset) -> Summary:
    yield f"{result.name}: {result.runs:,} runs {result.origin}."
    if result.axes:
        yield Table(["input", "values"], [[axis.name, str(axis)] for axis in result.axes], text_columns=2)
    spreads = result.summary().items()
    rows = [[name, *(formatted(each, ".6g") for each in spread.values())] for name, spread in spreads]
    yield Table(["output", "mean", "least", "most"], rows)


def sweep(result: Sweep) -> Summary:
    if result.runs:  # a shard may have none
        yield from dataset(result)
    if result.plot:
        yield Picture("The plot", result.plot)
    yield from cost(result)


def import_runs(result: Import) -> Summary:
    yield from dataset(result)
    if result.plot:
        yield Picture("The plot", result.plot)
    yield from (f"Left out {column}: {reason}" for column, reason in result.ignored.items())
    known = "" if result.runs_added else " All were stored already."
    yield f"Read as: {result.format}. Added {result.runs_added:,} runs.{known}"
    if result.runs_failed:
        yield f"{result.runs_failed:,} had failed. The commonest cause: {result.commonest_failure}"
