"""Labels: figures over exactly replicates 0 to K − 1 of a case, whatever else is stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracker.cases import Stream
from tracker.sim.contract import Floats, Ints
from tracker.sim.inputs import TrackerError
from tracker.store import arrays
from tracker.store.connection import Transaction


@dataclass(frozen=True)
class Labels:
    """One element for each case asked about."""

    runs: Ints
    steps: Ints
    mean_time: Floats
    sd_time: Floats  # NaN for a single run
    success_rate: Floats  # NaN for a model with no output named success
    timeouts: Ints
    slow: NDArray[np.bool_]  # all False without a threshold
    known: NDArray[np.bool_]  # False, with NaN for the means, if any of the case's runs failed

    def __getitem__(self, chosen: Any) -> Labels:
        return Labels(*(column[chosen] for column in vars(self).values()))

    def require_any(self, name: str) -> Labels:
        """Those that are known."""
        if not self.known.any():
            raise TrackerError(
                f"Every start of {name} has a failed run, so none has a label. "
                "The view `runs` has their messages."
            )
        return self[self.known]


def _wanted(case_ids: Ints, stream: Stream, runs: int | Ints, threshold: float | None) -> pa.Table:
    ids, first = np.unique(case_ids, return_index=True)
    return pa.table(
        {
            "stream_id": np.full(len(ids), stream.id),
            "case_id": ids,
            "runs": np.broadcast_to(runs, len(case_ids))[first],
            "slow_threshold": pa.repeat(pa.scalar(threshold, pa.float64()), len(ids)),
        }
    )


def read_labels(
    transaction: Transaction, case_ids: Ints, stream: Stream, runs: int, threshold: float | None
) -> Labels:
    wanted = _wanted(case_ids, stream, runs, threshold)
    found = transaction.query(
        """
        SELECT wanted.runs, coalesce(steps, 0), mean_time, sd_time, success_rate, coalesce(timeouts, 0),
               coalesce(slow, false), steps IS NOT NULL
        FROM wanted LEFT JOIN _summarise('wanted') USING (case_id) ORDER BY case_id
        """,
        wanted=wanted,
    )
    places = np.searchsorted(wanted["case_id"].to_numpy(), case_ids)
    return Labels(*(column.to_numpy()[places] for column in found.columns))


def add_labels(
    transaction: Transaction, case_ids: Ints, stream: Stream, runs: int | Ints, threshold: float | None
) -> None:
    """List these labels in the view. One with a threshold stands in for the same one without."""
    wanted = _wanted(case_ids, stream, runs, threshold)
    added = transaction.value(
        """
        INSERT INTO _label FROM new
        ANTI JOIN (FROM _label WHERE $threshold IS NULL OR slow_threshold = $threshold)
        USING (stream_id, case_id, runs)
        """,
        new=wanted,
        threshold=threshold,
    )
    if added and threshold is not None:
        drop_covered_labels(transaction)


def drop_covered_labels(transaction: Transaction) -> None:
    transaction.query(
        """
        DELETE FROM _label old USING _label new
        WHERE old.stream_id = new.stream_id AND old.case_id = new.case_id AND old.runs = new.runs
          AND old.slow_threshold IS NULL AND new.slow_threshold IS NOT NULL
        """
    )


def mean_outputs(transaction: Transaction, case_ids: Ints, stream: Stream, runs: int, count: int) -> Floats:
    """The means [cases, count] of the outputs."""
    wanted = _wanted(case_ids, stream, runs, None)
    means = ", ".join(f"avg(outputs[{index + 1}])" for index in range(count))
    found = transaction.query(
        f"""
        SELECT [{means}] AS means FROM _run JOIN wanted USING (stream_id, case_id)
        WHERE replicate < runs GROUP BY case_id ORDER BY case_id
        """,
        wanted=wanted,
    )
    return arrays.matrix(found["means"])[np.searchsorted(wanted["case_id"].to_numpy(), case_ids)]
