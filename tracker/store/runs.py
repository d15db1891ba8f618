"""Stored runs and their trajectories."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracker.cases import Stream
from tracker.sim.contract import Ints, Results, Status
from tracker.sim.inputs import TrackerError
from tracker.store import arrays
from tracker.store.connection import Transaction

RUN_KEY = "stream_id, case_id, replicate"
SAME_RUN = " AND ".join(f"old.{column} = new.{column}" for column in RUN_KEY.split(", "))
_FAILED = f"status = {Status.FAILED}"
_REPLICATES = 1 << 32  # more than any case has


@dataclass(frozen=True)
class Gaps:
    """Stretches of replicates, in order of case and then of replicate."""

    places: Ints  # of the case, in the request
    firsts: Ints
    lengths: Ints

    def within(self, other: Gaps) -> Gaps:
        """Where the two overlap."""
        (begins, ends), (other_begins, other_ends) = self._on_one_line(), other._on_one_line()
        edges = np.unique(np.concatenate([begins, ends, other_begins, other_ends]))

        def covered(lows: Ints, highs: Ints) -> NDArray[np.bool_]:
            return np.searchsorted(lows, edges[:-1], "right") > np.searchsorted(highs, edges[:-1], "right")

        kept = covered(begins, ends) & covered(other_begins, other_ends)
        places, firsts = np.divmod(edges[:-1][kept], _REPLICATES)
        return Gaps(places, firsts, np.diff(edges)[kept])

    def _on_one_line(self) -> tuple[Ints, Ints]:
        begins = self.places * _REPLICATES + self.firsts
        return begins, begins + self.lengths


@dataclass(frozen=True)
class Added:
    new: int  # or retried
    lengthened: int = 0  # stored runs that got a longer trajectory
    clash: str | None = None  # about a run that ended otherwise than the stored one, and was left out
    lacking: bool = False  # whether the store is without a trajectory because of that


def find_gaps(
    transaction: Transaction, wanted: pa.Table, stream: Stream, window: int, timeout: float
) -> Gaps:
    """The replicates that lack a run or, given a window, a trajectory that covers it.

    `wanted` has each case's `place`, `case_id`, number of `runs`, and `retry_from`: the replicate from
    which a failed run counts as lacking. So does one that was stopped by a timeout shorter than this one.
    """
    finished = "_trajectory WHERE coalesce(reach >= $window, true)" if window else f"_run WHERE NOT {_FAILED}"
    gaps = transaction.query(
        f"""
        WITH stored AS NOT MATERIALIZED (
            SELECT place, replicate FROM (
                SELECT {RUN_KEY}, false AS failed FROM {finished}
                UNION ALL
                SELECT {RUN_KEY}, true FROM _run WHERE {_FAILED} AND coalesce(time_limit >= $timeout, true)
            ) JOIN wanted USING (case_id)
            WHERE stream_id = $stream AND replicate < if(failed, least(runs, retry_from), runs)
        ), totals AS MATERIALIZED (
            SELECT place, count(*) AS held, max(replicate) + 1 AS top FROM stored GROUP BY place
        ), gaps AS (
            SELECT place, coalesce(top, 0) AS first, runs AS stop FROM wanted LEFT JOIN totals USING (place)
            UNION ALL
            -- An interrupted command can leave holes. Only those cases need sorting.
            SELECT place, lag(replicate + 1, 1, 0) OVER (PARTITION BY place ORDER BY replicate), replicate
            FROM stored SEMI JOIN (FROM totals WHERE held < top) USING (place)
        )
        SELECT place, first::BIGINT, (stop - first)::BIGINT FROM gaps WHERE first < stop ORDER BY ALL
        """,
        wanted=wanted,
        stream=stream.id,
        window=window,
        timeout=timeout,
    )
    return Gaps(*(column.to_numpy() for column in gaps.columns))


def any_finished(transaction: Transaction, wanted: pa.Table, stream: Stream) -> bool:
    query = f"SELECT 1 FROM _run SEMI JOIN wanted USING (case_id) WHERE stream_id = $stream AND NOT {_FAILED}"
    return len(transaction.query(f"{query} LIMIT 1", wanted=wanted, stream=stream.id)) > 0


def find_failures(transaction: Transaction, wanted: pa.Table, stream: Stream) -> dict[int, str]:
    """The messages of the failed runs among those wanted, by run id."""
    found = transaction.query(
        f"""
        SELECT case_id, replicate, message FROM _run JOIN wanted USING (case_id)
        WHERE stream_id = $stream AND {_FAILED} AND replicate < runs
        """,
        wanted=wanted,
        stream=stream.id,
    )
    ids = stream.run_ids(found["case_id"].to_numpy(), found["replicate"].to_numpy())
    return dict(zip(ids.tolist(), found["message"].to_pylist(), strict=True))


def stage(case_ids: Ints, replicates: Ints, results: Results, window: int = 0) -> pa.Table:
    """A finished batch, in the form that `add_runs` takes."""
    columns = {
        "case_id": case_ids,
        "replicate": replicates,
        "status": results.status,
        "steps": results.steps,
        "outputs": arrays.rows(results.outputs),
    }
    for name, kind in {"message": pa.string(), "time_limit": pa.float64()}.items():
        columns[name] = pa.nulls(len(case_ids), kind)
        if results.failures:
            failures = map(results.failures.get, range(len(case_ids)))
            columns[name] = pa.array([each and getattr(each, name) for each in failures], kind)
    if (paths := results.trajectories) is not None:
        columns["reach"] = pa.array(np.full(len(case_ids), window), mask=results.steps <= window)
        columns["states"] = arrays.blobs(paths.codes, paths.visits * paths.widths)
        columns["ends"] = arrays.lists(paths.ends, paths.visits)
    return pa.table(columns)


def add_runs(transaction: Transaction, stream: Stream, staged: pa.Table, window: int = 0) -> Added:
    """Store new runs, retried runs and longer trajectories."""
    values: dict[str, Any] = {"staged": staged, "stream": stream.id, "window": window}
    transaction.query(
        "INSERT OR IGNORE INTO _stream VALUES ($id, $seed, $purpose)",
        id=stream.id,
        seed=stream.seed,
        purpose=stream.purpose,
    )
    values["known"] = known = _replace_failures_and_compare(transaction, stream, staged)
    transaction.query(
        f"""
        INSERT INTO _run SELECT $stream, case_id, replicate, status, steps, outputs, message, time_limit
        FROM staged {"ANTI JOIN known USING (case_id, replicate)" if len(known) else ""}
        """,
        **values,
    )
    added = Added(len(staged) - len(known), clash=_clash(stream, known))
    return _add_trajectories(transaction, values, added) if window else added


def _replace_failures_and_compare(transaction: Transaction, stream: Stream, staged: pa.Table) -> pa.Table:
    """Delete the stored failures among the `staged` runs, and return `_compare` for the other stored ones."""
    values = {"staged": staged, "stream": stream.id}
    # Usually none is stored, and this one query replaces two that are slower to plan.
    if not transaction.value(
        "SELECT count(*) FROM _run SEMI JOIN staged USING (case_id, replicate) WHERE stream_id = $stream",
        **values,
    ):
        return pa.table({"differs": pa.array([], pa.bool_())})
    transaction.query(
        f"""
        DELETE FROM _run old USING staged
        WHERE old.{_FAILED} AND old.stream_id = $stream
          AND old.case_id = staged.case_id AND old.replicate = staged.replicate
        """,
        **values,
    )
    return _compare(transaction, stream, staged)


def _add_trajectories(transaction: Transaction, values: dict[str, Any], added: Added) -> Added:
    staged, columns = values["staged"], "$stream, case_id, replicate, reach, states, ends"
    if staged["message"].null_count < len(staged):  # a failed run has none
        values["staged"] = staged.filter(staged["message"].is_null())
    if not len(values["known"]):
        transaction.query(f"INSERT INTO _trajectory SELECT {columns} FROM staged", **values)
        return added
    agreeing = "(FROM staged ANTI JOIN (FROM known WHERE differs) USING (case_id, replicate))"
    drop_shorter_trajectories(transaction, f"(SELECT $stream AS stream_id, * FROM {agreeing})", **values)
    unless_stored = """
        ANTI JOIN (FROM _trajectory WHERE stream_id = $stream AND coalesce(reach >= $window, true))
        USING (case_id, replicate)
        """
    inserted = transaction.value(
        f"INSERT INTO _trajectory SELECT {columns} FROM {agreeing} {unless_stored}", **values
    )
    fresh = transaction.value(
        "SELECT count(*) FROM staged ANTI JOIN known USING (case_id, replicate)", **values
    )
    lacking = added.clash and transaction.value(f"SELECT count(*) FROM known {unless_stored}", **values)
    return Added(added.new, inserted - fresh, added.clash, bool(lacking))


def drop_shorter_trajectories(transaction: Transaction, offered: str, **values: Any) -> None:
    """Make way for those in the query `offered` that reach further."""
    transaction.query(
        f"""
        DELETE FROM _trajectory old USING {offered} new
        WHERE {SAME_RUN} AND old.reach < coalesce(new.reach, old.reach + 1)
        """,
        **values,
    )


def _compare(transaction: Transaction, stream: Stream, staged: pa.Table) -> pa.Table:
    """The staged runs that are stored already, and whether each ended otherwise."""
    return transaction.query(
        """
        WITH rows AS MATERIALIZED (
            SELECT old.rowid AS row FROM _run old SEMI JOIN new USING (case_id, replicate)
            WHERE stream_id = $stream
        )
        -- Mostly there are none, and then no stored outputs need unpacking.
        SELECT case_id, replicate, new.message, (old.status, old.steps, old.outputs)
               IS DISTINCT FROM (new.status, new.steps, new.outputs) AS differs
        FROM (FROM _run WHERE rowid IN (FROM rows)) old JOIN new USING (case_id, replicate)
        """,
        new=staged,
        stream=stream.id,
    )


def _clash(stream: Stream, known: pa.Table) -> str | None:
    for run in known.filter(known["differs"]).slice(0, 1).to_pylist():
        remedy = "A replay needs a repeatable model, on the kind of machine that made the run."
        return (
            f"Run {stream.run_ids(run['case_id'], run['replicate'])} ended differently on replay. The "
            f"stored run was kept. {run['message'] or remedy}"
        )
    return None


def check_repeats(transaction: Transaction, stream: Stream, staged: pa.Table) -> None:
    """Each of these runs must have ended as it did before."""
    if clash := _clash(stream, _compare(transaction, stream, staged)):
        raise TrackerError(clash)


def steps_of(transaction: Transaction, case_ids: Ints, stream: Stream, runs: int) -> Ints:
    """The lengths [cases, runs] of the cases' first runs, with 0 for one that is another shard's."""
    found = transaction.query(
        """
        SELECT place, replicate, steps FROM _run JOIN wanted USING (case_id)
        WHERE stream_id = $stream AND replicate < $runs
        """,
        wanted=pa.table({"place": np.arange(len(case_ids)), "case_id": case_ids}),
        stream=stream.id,
        runs=runs,
    )
    steps = np.zeros((len(case_ids), runs), np.int64)
    steps[found["place"].to_numpy(), found["replicate"].to_numpy()] = found["steps"].to_numpy()
    return steps


def find_run(transaction: Transaction, run_id: int) -> dict[str, Any] | None:
    """A run as the view `runs` has it, with its start."""
    found = transaction.query(
        "SELECT runs.*, start FROM runs JOIN _case ON id = start_id WHERE run_id = $run", run=run_id
    )
    return next(iter(found.to_pylist()), None)
