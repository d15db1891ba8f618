"""`tracker.status` and `tracker.sql`"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

from tracker.showing.blocks import Result
from tracker.showing.summaries import upkeep as summaries
from tracker.store import overview
from tracker.store.database import Store
from tracker.store.deliveries import runs_waiting
from tracker.store.queries import user_query
from tracker.workspace import PathLike, Workspace

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Status(Result):
    workspace: str
    store_bytes: int = 0
    worlds: int = 0
    starts: int = 0
    runs: int = 0
    runs_by_purpose: dict[str, int] = field(default_factory=dict)
    steps: int = 0
    timeouts: int = 0
    runs_failed: int = 0
    datasets: int = 0
    trajectories: int = 0
    graphs: int = 0
    runs_reused: int = 0  # that commands needed and did not have to simulate
    runs_waiting: int = 0  # finished while the store could not take them
    shards: int = 0  # in the workspace's folder. Their runs count once merged

    describe = summaries.status


def status(*, workspace: PathLike | None = None) -> Status:
    """What is stored, its size, and what reuse has saved."""
    place = Workspace(workspace)
    store = Store(place.store)
    if not store.exists():
        return Status(str(place.folder), shards=len(place.find_shards()))
    with store.reading() as transaction:
        return Status(
            str(place.folder),
            store_bytes=place.store.stat().st_size,
            shards=len(place.find_shards()),
            runs_waiting=runs_waiting(store),
            runs_by_purpose=overview.read_purposes(transaction),
            **overview.read_totals(transaction),
        )


def sql(query: str, *, workspace: PathLike | None = None) -> "pd.DataFrame":
    """Run one read-only query over the views, such as `runs`, or over a dataset by its name."""
    import pandas as pd

    # Nullable integers, because a float cannot hold an id.
    integers = {pa.int64(): pd.Int64Dtype()}
    return sql_table(query, workspace=workspace).to_pandas(
        types_mapper=integers.get, maps_as_pydicts="strict"
    )


def sql_table(query: str, *, most: int | None = None, workspace: PathLike | None = None) -> pa.Table:
    """`sql`, as an Arrow table. With `most`, reading stops at that many rows."""
    with Store(Workspace(workspace).store).reading() as transaction, user_query(transaction, query) as rows:
        if most is None:
            return rows.read_all()
        batches = list[pa.RecordBatch]()
        for batch in rows:
            batches.append(batch)
            if sum(map(len, batches)) >= most:
                break
        return pa.Table.from_batches(batches, rows.schema)[:most]
