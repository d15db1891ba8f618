"""What a store can do without, and its removal."""

from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass

import pyarrow as pa

from tracker.store.connection import Transaction
from tracker.store.datasets import IMPORTED

# Those of a model that is not repeatable could never be had again.
_REPLAYABLE = """
    _trajectory WHERE case_id NOT IN (
        SELECT c.id FROM _case c JOIN _world w ON w.id = world_id JOIN _version USING (version)
        WHERE len(erratic) > 0
    )
    """


@dataclass(frozen=True)
class OldVersion:
    model: str
    version: str
    runs: int


def find_old_versions(
    transaction: Transaction, built_in: Mapping[str, str], forgotten: Collection[str]
) -> list[OldVersion]:
    """Those that no named dataset needs, and that are neither installed nor their model's last used."""
    found = transaction.query(
        """
        SELECT model, version, count(case_id) AS runs
        FROM _world w JOIN _case c ON c.world_id = w.id LEFT JOIN _run ON case_id = c.id GROUP BY ALL
        """
    ).to_pylist()
    needed = transaction.query(
        """
        SELECT model, version FROM _dataset WHERE NOT list_contains($forgotten::VARCHAR[], name)
        UNION SELECT model, arg_max(version, coalesce(used, made)) FROM _version GROUP BY model
        """,
        forgotten=list(forgotten),
    ).to_pylist()
    kept = {(row["model"], row["version"]) for row in needed} | set(built_in.items())
    # Any other model is a newer tracker's, whose current version is unknown here.
    known = {IMPORTED, *built_in, *(model for model, _ in kept)}
    versions = [OldVersion(**row) for row in found if row["model"] in known]
    return sorted((each for each in versions if (each.model, each.version) not in kept), key=astuple)


def count_rebuildable(transaction: Transaction) -> tuple[int, int]:
    """Graphs, and trajectories."""
    graphs, trajectories = (
        transaction.value(f"SELECT count(*) FROM {rows}") for rows in ("_graph", _REPLAYABLE)
    )
    return graphs, trajectories


def free_bytes(transaction: Transaction) -> int:
    """In the file, but holding nothing."""
    return transaction.value(
        "SELECT free_blocks * block_size FROM pragma_database_size() WHERE database_name = current_database()"
    )


def remove(
    transaction: Transaction, versions: list[OldVersion], forgotten: Collection[str], trajectories: bool
) -> None:
    for table in ("_graph", "_node", "_root", "_edge", *([_REPLAYABLE] if trajectories else [])):
        transaction.query(f"DELETE FROM {table}")
    transaction.query(
        "DELETE FROM _dataset WHERE list_contains($names::VARCHAR[], name)", names=list(forgotten)
    )
    for table in ("_point", "_candidate"):
        transaction.query(f"DELETE FROM {table} WHERE dataset_id NOT IN (SELECT id FROM _dataset)")
    if not versions:
        return
    old = pa.Table.from_pylist(list(map(vars, versions)))
    worlds = "(SELECT id FROM _world SEMI JOIN old USING (model, version))"
    cases = f"(SELECT id FROM _case WHERE world_id IN {worlds})"
    for rows in (
        *(f"{table} WHERE case_id IN {cases}" for table in ("_run", "_trajectory", "_member", "_label")),
        f"_case WHERE world_id IN {worlds}",
        f"_world WHERE id IN {worlds}",
        *(f"{table} WHERE version IN (SELECT version FROM old)" for table in ("_part", "_version")),
        "_sequence WHERE id NOT IN (SELECT sequence_id FROM _member)",
    ):
        transaction.query(f"DELETE FROM {rows}", old=old)
