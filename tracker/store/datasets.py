"""Named datasets: lists of runs over parameter space, made by a sweep or an import."""

import json
from dataclasses import asdict, dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from tracker.axes import Axis
from tracker.cases import Cases, Stream, identify
from tracker.showing.columns import distinct_names, mixed_column
from tracker.sim.contract import Ints, Status
from tracker.store import arrays
from tracker.store.connection import Transaction, now
from tracker.store.runs import Gaps

IMPORTED = "imported"  # the model of runs from a file
_STATUSES = [each.name.lower() for each in Status]


@dataclass(frozen=True)
class Points:
    """Each has `runs` replicates of its case. A case that comes up again goes on to further ones."""

    cases: Cases
    runs: int
    firsts: Ints
    totals: Ints  # replicates of the point's case, over all its points

    @classmethod
    def of(cls, cases: Cases, runs: int) -> Points:
        _, kind, counts = np.unique(cases.ids, return_inverse=True, return_counts=True)
        rank = np.argsort(kind, kind="stable").argsort() - (np.cumsum(counts) - counts)[kind]
        return cls(cases, runs, rank * runs, counts[kind] * runs)

    def share(self, positions: Ints) -> Gaps:
        """The runs of these points, with their distinct cases placed as they first appear."""
        _, first, kind = np.unique(self.cases.ids[positions], return_index=True, return_inverse=True)
        places, firsts = first.argsort().argsort()[kind], self.firsts[positions]
        order = np.lexsort([firsts, places])
        return Gaps(places[order], firsts[order], np.full(len(order), self.runs))


@dataclass(frozen=True)
class StoredDataset:
    name: str
    id: int  # names exactly these runs
    source: str
    model: str
    version: str
    stream_id: int
    axes: list[Axis]
    outputs: list[str]
    points: int
    runs: int
    points_missing: int  # in shards that have not been merged


def add_dataset(
    transaction: Transaction,
    name: str,
    source: str,
    axes: list[Axis],
    points: Points,
    stream: Stream,
    held: Ints | None = None,
) -> StoredDataset:
    """Points the name at these runs, of which a shard has `held` only some positions.

    Those that it pointed at before stay stored.
    """
    cases, model = points.cases, points.cases.model
    key = identify(stream.id, points.runs, blake2b(cases.ids.astype("<i8").tobytes()).hexdigest())
    row = {
        "name": name,
        "id": key,
        "source": source,
        "model": model.name,
        "version": model.version,
        "stream_id": stream.id,
        "axes": json.dumps([asdict(axis) for axis in axes]),
        "outputs": [*model.outputs],
        "points": len(cases),
        "runs": len(cases) * points.runs,
        "made": now(),
    }
    transaction.query("DELETE FROM _dataset WHERE name = $name", name=name)
    transaction.query("INSERT INTO _dataset BY NAME FROM new", new=pa.Table.from_pylist([row]))
    listed = pa.table({"position": np.arange(len(cases)), "case_id": cases.ids, "first": points.firsts})
    transaction.query(
        """
        INSERT INTO _point SELECT $key, position, case_id, first, $runs
        FROM new ANTI JOIN (FROM _point WHERE dataset_id = $key) USING (position)
        """,
        new=listed if held is None else listed.take(held),
        key=key,
        runs=points.runs,
    )
    return next(each for each in read_datasets(transaction) if each.name == name)


def read_datasets(transaction: Transaction) -> list[StoredDataset]:
    found = transaction.query(
        """
        SELECT * EXCLUDE (made, held) REPLACE (held AS points, runs // points * held AS runs),
               points - held AS points_missing
        FROM (SELECT *, (SELECT count(*) FROM _point WHERE dataset_id = id) AS held FROM _dataset)
        ORDER BY name
        """
    )
    return [
        StoredDataset(**{**row, "axes": [Axis(**each) for each in json.loads(row["axes"])]})
        for row in found.to_pylist()
    ]


def _runs(order: str = "") -> str:
    return f"""
        (
            SELECT position, case_id, unnest(range(first, first + runs)) AS replicate
            FROM _point WHERE dataset_id = $dataset {order}
        ) JOIN (FROM _run WHERE stream_id = $stream) r USING (case_id, replicate)
        """


def read_runs(transaction: Transaction, dataset: StoredDataset, most: int | None = None) -> pa.Table:
    """In order, with `parameters` as JSON and `outputs` as a list. `most` takes that many, scattered."""
    return transaction.query(
        f"""
        SELECT position AS point, replicate, xor(xor(case_id, stream_id), replicate) AS run_id, status, steps,
               message, parameters, r.outputs
        FROM {_runs(f"ORDER BY hash(position, replicate) LIMIT {most:d}" if most else "")}
        JOIN _case c ON c.id = case_id JOIN _world w ON w.id = c.world_id
        ORDER BY position, replicate
        """,
        dataset=dataset.id,
        stream=dataset.stream_id,
    )


def read_table(transaction: Transaction, dataset: StoredDataset, most: int | None = None) -> pa.Table:
    """`read_runs`, with a column for each input and each output."""
    runs = read_runs(transaction, dataset, most)
    worlds = runs["parameters"].combine_chunks().dictionary_encode()
    parameters = list(map(json.loads, worlds.dictionary.to_pylist()))
    varied = [axis.name for axis in dataset.axes]
    inputs = [mixed_column([each[name] for each in parameters]).take(worlds.indices) for name in varied]
    outputs = [pa.array(each, mask=np.isnan(each)) for each in arrays.matrix(runs["outputs"]).T]
    others = runs.select(["point", "replicate", "run_id", "steps", "message"])
    others = others.add_column(3, "status", pa.array(_STATUSES).take(runs["status"]))
    names = distinct_names([(varied, ""), (dataset.outputs, "output"), (others.column_names, "run")])
    return pa.table([*inputs, *outputs, *others.columns], names)


def summarise_outputs(transaction: Transaction, dataset: StoredDataset) -> list[dict[str, float | None]]:
    return transaction.query(
        f"""
        SELECT avg(value) AS mean, min(value) AS least, max(value) AS most
        FROM (
            SELECT generate_subscripts(outputs, 1) AS place, nullif(unnest(outputs), 'NaN') AS value
            FROM {_runs()}
        )
        GROUP BY place ORDER BY place
        """,
        dataset=dataset.id,
        stream=dataset.stream_id,
    ).to_pylist()
