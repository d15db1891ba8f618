"""Answers as one table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tracker.showing.columns import distinct_names, mixed_column

if TYPE_CHECKING:
    from tracker.inverting.answers import Answer


def candidates_table(answers: Sequence[Answer]) -> pa.Table:
    rows = [
        (answer, rank, each) for answer in answers for rank, each in enumerate(answer.candidates, start=1)
    ]
    inputs, outputs = rows[0][2].parameters, rows[0][2].predicted
    lead: dict[str, list[Any]] = {
        "target": [answer.name for answer, _, _ in rows],
        "rank": [rank for _, rank, _ in rows],
        "reachable": [answer.reachable for answer, _, _ in rows],
        "verdict": [answer.verdict for answer, _, _ in rows],
    }
    parameters = {name: [each.parameters[name] for _, _, each in rows] for name in inputs}
    figures = {f"target_{name}": [answer.target.get(name) for answer, _, _ in rows] for name in outputs}
    for kind in ("predicted", "spread", "standard_error", "simulated"):
        figures |= {
            f"{kind}_{name}": [(getattr(each, kind) or {}).get(name) for _, _, each in rows]
            for name in outputs
        }
    figures["runs"] = [each.runs for _, _, each in rows]
    # A parameter keeps its own name.
    names = distinct_names([([*parameters], ""), ([*lead, *figures], "answer")])
    table = pa.table(
        [mixed_column(each) for each in (*parameters.values(), *lead.values(), *figures.values())], names
    )
    return table.select(
        [*names[len(inputs) :][: len(lead)], *names[: len(inputs)], *names[len(inputs) + len(lead) :]]
    )
