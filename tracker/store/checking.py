"""What must hold in a sound store, and samples of its runs to replay."""

import pyarrow as pa

from tracker.sim.contract import Status
from tracker.store import schema
from tracker.store.connection import Transaction
from tracker.store.runs import RUN_KEY

# Each query gives the rows that break a rule.
_RULES = {
    "runs have no start": "_run ANTI JOIN _case ON id = case_id",
    "runs have no stream": "_run ANTI JOIN _stream ON id = stream_id",
    "starts have no world": "_case ANTI JOIN _world w ON w.id = world_id",
    "places in a condition have no start": "_member ANTI JOIN _case ON id = case_id",
    "trajectories have no run": f"_trajectory ANTI JOIN _run USING ({RUN_KEY})",
    "runs have impossible figures": """
        _run r JOIN _case c ON c.id = case_id JOIN _world w ON w.id = world_id
        WHERE len(r.outputs) <> len(w.outputs) OR status NOT IN (0, 1, 2) OR least(steps, replicate) < 0
        """,
    "trajectories do not fit their runs": f"""
        (
            SELECT {RUN_KEY}, reach, ends[-1] AS stop, octet_length(states) % len(ends) AS spare
            FROM _trajectory
        ) JOIN _run USING ({RUN_KEY})
        WHERE spare IS DISTINCT FROM 0 OR stop <> coalesce(reach, steps) + 1
        """,
    "runs of datasets are missing": f"""
        (
            SELECT stream_id, case_id, unnest(range(first, first + p.runs))::INTEGER AS replicate
            FROM _dataset JOIN _point p ON dataset_id = id
        ) ANTI JOIN _run USING ({RUN_KEY})
        """,
    "graphs lack nodes or edges": """
        _graph WHERE nodes <> (SELECT count(*) FROM _node WHERE graph = digest)
                  OR edges <> (SELECT count(*) FROM _edge WHERE graph = digest)
        """,
}


def find_problems(transaction: Transaction) -> list[str]:
    rules = dict(_RULES)
    for table, keys in schema.keys().items():
        # Reading every value makes DuckDB verify the checksum of every block.
        transaction.query(f"SELECT max(hash(COLUMNS(*))) FROM {table}")
        rules[f"rows of {table} are stored twice"] = (
            f"(SELECT 1 FROM {table} GROUP BY {', '.join(keys)} HAVING count(*) > 1)"
        )
    counts = {rule: transaction.value(f"SELECT count(*) FROM {rows}") for rule, rows in rules.items()}
    return [f"{count:,} {rule}." for rule, count in counts.items() if count]


def count_by_version(transaction: Transaction) -> list[tuple[str, str, int]]:
    """Each model, version and number of finished runs."""
    found = transaction.query(
        "SELECT model, version, count(*) FROM runs WHERE status <> 'failed' GROUP BY ALL ORDER BY ALL"
    )
    return list(zip(*(column.to_pylist() for column in found.columns), strict=True))


def sample_runs(transaction: Transaction, model: str, version: str, count: int, seed: int) -> pa.Table:
    """Finished runs in a random order, with all that it takes to replay and compare them."""
    transaction.query(
        f"""
        CREATE OR REPLACE TEMP TABLE chosen AS
        SELECT {RUN_KEY}, world_id, hash(xor(xor(case_id, stream_id), replicate), $seed) AS rank
        FROM _run JOIN _case c ON c.id = case_id JOIN _world w ON w.id = world_id
        WHERE model = $model AND version = $version AND status <> {Status.FAILED} ORDER BY rank LIMIT $count
        """,
        model=model,
        version=version,
        count=count,
        seed=seed,
    )
    return transaction.query(
        f"""
        SELECT xor(xor(case_id, stream_id), replicate) AS run_id, parameters, start,
               status, steps, r.outputs, states, ends,
               coalesce(reach, greatest(ends[-1], 0))::INTEGER AS window
        FROM chosen JOIN _run r USING ({RUN_KEY})
        LEFT JOIN (FROM _trajectory SEMI JOIN chosen USING ({RUN_KEY})) USING ({RUN_KEY})
        JOIN _case c ON c.id = case_id JOIN _world w ON w.id = chosen.world_id ORDER BY rank
        """
    )
