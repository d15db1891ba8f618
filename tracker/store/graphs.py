"""Collective state graphs, counted in SQL from trajectories and kept under their dataset's digest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tracker.cases import Stream
from tracker.sim.contract import Bytes, Ints
from tracker.store import arrays
from tracker.store.connection import Transaction


@dataclass(frozen=True)
class GraphSource:
    """The trajectories behind a graph."""

    digest: str
    blend: str
    case_ids: Ints
    stream: Stream
    runs: int
    window: int


@dataclass(frozen=True)
class GraphSize:
    nodes: int
    edges: int  # undirected, loops included
    mean_degree: float  # a loop makes a node its own neighbour, once


# A visit of d steps is d − 1 self-transitions, then one to the next visit. A trajectory may have
# been stored with a longer window than this graph's, so visits are cut at the window's end.
_COUNT_TRANSITIONS = """
CREATE TEMP TABLE transitions AS
WITH visits AS (
    SELECT states, octet_length(states) // len(ends) AS width, unnest(range(len(ends))) * width AS at_byte,
           unnest(list_prepend(0, ends[:-2])) AS first, unnest(ends) AS stop
    FROM _trajectory SEMI JOIN wanted USING (case_id)
    WHERE stream_id = $stream AND replicate < $runs
)
SELECT states[at_byte + 1 : at_byte + width] AS state,
       CASE WHEN stop <= $window THEN states[at_byte + width + 1 : at_byte + 2 * width] END AS next,
       count(*) AS moves, sum(least(stop - 1, $window) - first)::BIGINT AS stays
FROM visits WHERE first <= $window GROUP BY ALL
"""

_NUMBER_NODES = """
CREATE TEMP TABLE nodes AS
SELECT (row_number() OVER (ORDER BY state) - 1)::INTEGER AS node, state, sum(stays)::BIGINT AS stays
FROM transitions GROUP BY state
"""

_ADD_EDGES = """
INSERT INTO _edge
SELECT $digest, least(a.node, b.node) AS low, greatest(a.node, b.node) AS high, sum(moves)
FROM transitions t JOIN nodes a ON a.state = t.state JOIN nodes b ON b.state = t.next GROUP BY low, high
UNION ALL
SELECT $digest, node, node, stays FROM nodes WHERE stays > 0
ORDER BY 2, 3
"""

_FIRST_STATE = "states[1 : octet_length(states) // len(ends)]"

_ADD_ROOTS = f"""
INSERT INTO _root SELECT $digest, case_id, node
FROM _trajectory SEMI JOIN wanted USING (case_id)
JOIN nodes ON state = {_FIRST_STATE}
WHERE stream_id = $stream AND replicate = 0
"""

_ADD_NODES = "INSERT INTO _node SELECT $digest, node, state FROM nodes"

STAGES = (_COUNT_TRANSITIONS, _NUMBER_NODES, _ADD_EDGES, _ADD_NODES, _ADD_ROOTS)


def materialise(transaction: Transaction, source: GraphSource, on_stage: Callable[[], object]) -> GraphSize:
    """Count the graph's edges, unless it is stored."""
    query = (
        "SELECT nodes, edges, (2 * edges - loops) / nodes AS mean_degree FROM _graph WHERE digest = $digest"
    )
    if not len(transaction.query(query, digest=source.digest)):
        _build(transaction, source, on_stage)
    return GraphSize(**transaction.query(query, digest=source.digest).to_pylist()[0])


def _build(transaction: Transaction, source: GraphSource, on_stage: Callable[[], object]) -> None:
    from tracker.store import schema

    values = {
        "wanted": pa.table({"case_id": source.case_ids}),
        "digest": source.digest,
        "stream": source.stream.id,
        "runs": source.runs,
        "window": source.window,
    }
    for statement in STAGES:
        transaction.query(statement, **values)
        on_stage()
    (counts,) = transaction.query(
        """
        SELECT (SELECT count(*) FROM nodes) AS nodes, count(*) AS edges, count(*) FILTER (low = high) AS loops
        FROM _edge WHERE graph = $digest
        """,
        **values,
    ).to_pylist()
    graph = schema.Graph(digest=source.digest, blend=source.blend, split=source.stream.purpose, **counts)
    transaction.orm.add(graph)
    transaction.orm.flush()


def read_edges(transaction: Transaction, digest: str) -> pa.Table:
    """Every edge in both directions: source, target, count and weight."""
    # As in the view `edges`, whose join for the weights takes ten times as long.
    found = transaction.query("SELECT low, high, count FROM _edge WHERE graph = $digest", digest=digest)
    low, high, count = (column.to_numpy() for column in found.columns)
    back = low != high
    source, target, count = (
        np.append(low, high[back]),
        np.append(high, low[back]),
        np.append(count, count[back]),
    )
    weight = count / np.bincount(source, count)[source]
    return pa.table({"source": source, "target": target, "count": count, "weight": weight})


def read_codes(transaction: Transaction, digest: str) -> Bytes:
    """State codes [nodes, width]."""
    found = transaction.query("SELECT state FROM _node WHERE graph = $digest ORDER BY node", digest=digest)
    return arrays.byte_matrix(found["state"])


def read_roots(transaction: Transaction, digest: str, case_ids: Ints) -> Ints:
    """The node at which each case starts."""
    found = transaction.query("FROM _root WHERE graph = $digest ORDER BY case_id", digest=digest)
    return found["node"].to_numpy()[np.searchsorted(found["case_id"].to_numpy(), case_ids)].astype(np.int64)


def read_start_codes(transaction: Transaction, case_ids: Ints, stream: Stream) -> Bytes:
    """The code [cases, width] of each case's start, from its first trajectory."""
    found = transaction.query(
        f"""
        SELECT {_FIRST_STATE} AS state FROM _trajectory JOIN wanted USING (case_id)
        WHERE stream_id = $stream AND replicate = 0 ORDER BY place
        """,
        wanted=pa.table({"place": np.arange(len(case_ids)), "case_id": case_ids}),
        stream=stream.id,
    )
    return arrays.byte_matrix(found["state"])
