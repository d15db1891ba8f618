"""`tracker.export`"""

import os
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from tracker.api.dataset import dataset as find_dataset
from tracker.files import check_target, whole_file
from tracker.showing.blocks import Result
from tracker.showing.csv_files import write_csv
from tracker.showing.summaries import upkeep as summaries
from tracker.sim.inputs import TrackerError, choose
from tracker.store.database import Store
from tracker.store.deliveries import take_in_leftovers
from tracker.store.queries import VIEWS, user_query, whole_view
from tracker.workspace import PathLike, Workspace

_FORMATS = ("parquet", "csv")


@dataclass(frozen=True)
class Export(Result):
    files: dict[str, int]  # rows, by path

    describe = summaries.export


def export(
    out: PathLike,
    *,
    view: str | None = None,
    query: str | None = None,
    dataset: str | None = None,
    format: str | None = None,
    workspace: PathLike | None = None,
) -> Export:
    """Write a view (by default `runs`), a query or a dataset to a .parquet or .csv file.

    If `out` is a folder, every view goes to a file in it, as Parquet unless `format` is "csv".
    """
    if sum(each is not None for each in (view, query, dataset)) > 1:
        raise TrackerError("Give one of view, query and dataset.")
    view, format = view and choose("view", view, VIEWS), format and choose("format", format, _FORMATS)
    store, path = Store(Workspace(workspace).store), Path(out).expanduser()
    store.require()
    if path.suffix and not (path.is_dir() or str(out).endswith(("/", os.sep))):
        endings = [f".{each}" for each in _FORMATS if format in (None, each)]
        paths = {view or "runs": check_target(path, *endings)}
    else:
        chosen = "query" if query is not None else "dataset" if dataset is not None else view
        names = [chosen] if chosen else VIEWS
        paths = {name: path / f"{name}.{format or 'parquet'}" for name in names}
        path.mkdir(parents=True, exist_ok=True)
    take_in_leftovers(store)
    if dataset is not None:
        [path], table = paths.values(), find_dataset(dataset, workspace=workspace).to_table()
        return Export({str(path): _write(table.to_reader(), path)})
    files = {}
    # One transaction, so that the files agree with each other.
    with store.reading() as transaction:
        for name, path in paths.items():
            with user_query(transaction, whole_view(transaction, name) if query is None else query) as rows:
                files[str(path)] = _write(rows, path)
    return Export(files)


def _write(rows: pa.RecordBatchReader, path: Path) -> int:
    sizes: list[int] = []

    def counted(batch: pa.RecordBatch) -> pa.RecordBatch:
        sizes.append(len(batch))
        return batch

    batches = pa.RecordBatchReader.from_batches(rows.schema, map(counted, rows))
    with whole_file(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".csv":
            write_csv(batches, file)
        else:
            with parquet.ParquetWriter(file, rows.schema, compression="zstd") as writer:
                for batch in batches:
                    writer.write(batch)
    return sum(sizes)
