"""The latest answer to each question that `invert` was asked."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from tracker.cases import identify
from tracker.sim.contract import Parameters
from tracker.store.connection import Transaction, now

if TYPE_CHECKING:
    from tracker.inverting.answers import Answer

_AS_JSON = ("parameters", "predicted", "spread", "standard_error", "simulated")


def add_candidates(
    transaction: Transaction, dataset_id: int, method: str, pins: Parameters, answers: Sequence[Answer]
) -> None:
    shared = {"dataset_id": dataset_id, "asked": now(), "method": method, "pinned": json.dumps(pins)}
    rows = []
    for answer in answers:
        about = {
            "question_id": identify(dataset_id, method, pins, answer.name, answer.target),
            "target": str(answer.name),
            "wanted": json.dumps(answer.target),
            "reachable": answer.reachable,
            "verdict": answer.verdict,
        }
        for rank, each in enumerate(answer.candidates, start=1):
            figures = {name: json.dumps(getattr(each, name)) for name in _AS_JSON}
            rows.append({**shared, **about, **figures, "rank": rank, "runs": each.runs})
    new = pa.Table.from_pylist(rows)
    transaction.query("DELETE FROM _candidate WHERE question_id IN (SELECT question_id FROM new)", new=new)
    transaction.query("INSERT INTO _candidate BY NAME FROM new", new=new)
