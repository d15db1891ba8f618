"""Stored cases, and their places in the sequences that conditions draw."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tracker.cases import Cases, World, identify
from tracker.sim.contract import Ints
from tracker.store import arrays
from tracker.store.connection import Transaction
from tracker.store.versions import add_version, describe_version


@dataclass(frozen=True)
class Sequence:
    world: World
    condition: str
    split: str
    seed: int
    family_size: int = 1
    slow_threshold: float | None = None

    @property
    def id(self) -> int:
        return identify(self.world.id, self.condition, self.split, self.seed, self.slow_threshold)


def add_cases(transaction: Transaction, cases: Cases) -> int:
    """Store those that are new, with their worlds and their model's version. Returns how many were."""
    add_version(transaction, describe_version(cases.model))
    worlds = {world.id: world for world in set(cases.worlds)}.values()
    new_worlds = pa.table(
        {
            "id": [world.id for world in worlds],
            "parameters": [json.dumps(world.parameters) for world in worlds],
        }
    )
    transaction.query(
        "INSERT INTO _world SELECT id, $model, $version, parameters, $outputs "
        "FROM new ANTI JOIN _world USING (id)",
        new=new_worlds,
        model=cases.model.name,
        version=cases.model.version,
        outputs=list(cases.model.outputs),
    )

    known = transaction.query(
        "SELECT id FROM _case SEMI JOIN new USING (id)", new=pa.table({"id": cases.ids})
    )
    places = cases.first_places()
    new = cases[places[~np.isin(cases.ids[places], known["id"].to_numpy())]]
    if len(new):
        unpadded = ~np.isnan(new.starts)
        columns = {
            "id": new.ids,
            "world_id": [each.id for each in new.worlds],
            "start": arrays.lists(new.starts[unpadded], unpadded.sum(axis=1)),
        }
        transaction.query("INSERT INTO _case FROM new", new=pa.table(columns))
    return len(new)


def add_members(transaction: Transaction, sequence: Sequence, positions: Ints, cases: Cases) -> None:
    from tracker.store import schema

    add_cases(transaction, cases)
    transaction.orm.merge(
        schema.Sequence(
            id=sequence.id,
            condition=sequence.condition,
            split=sequence.split,
            seed=sequence.seed,
            family_size=sequence.family_size,
            slow_threshold=sequence.slow_threshold,
        )
    )
    transaction.query(
        """
        INSERT INTO _member SELECT $sequence, position, case_id
        FROM new ANTI JOIN (FROM _member WHERE sequence_id = $sequence) USING (position)
        """,
        new=pa.table({"position": positions, "case_id": cases.ids}),
        sequence=sequence.id,
    )


def find_members(transaction: Transaction, sequence: Sequence, positions: Ints) -> list[tuple[Ints, Cases]]:
    """Those of `positions` that have been drawn, with their cases: one part, or none."""
    found = transaction.query(
        """
        WITH members AS MATERIALIZED (
            SELECT position, _case.rowid AS row
            FROM (FROM _member WHERE sequence_id = $sequence) SEMI JOIN wanted USING (position)
            JOIN _case ON id = case_id
        )
        -- By row number, which lets DuckDB pass over the blocks of other starts without unpacking them.
        SELECT position, id, start FROM _case JOIN members ON _case.rowid = row
        """,
        wanted=pa.table({"position": positions}),
        sequence=sequence.id,
    )
    if not len(found):
        return []
    cases = Cases(np.full(len(found), sequence.world), arrays.matrix(found["start"]), found["id"].to_numpy())
    return [(found["position"].to_numpy(), cases)]
