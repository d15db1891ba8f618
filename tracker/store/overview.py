"""Questions about the store as a whole."""

from typing import Any

from tracker.store.connection import Transaction, now


def add_usage(transaction: Transaction, command: str, **counts: int) -> None:
    transaction.query(
        "INSERT INTO _usage VALUES ($now, $command, $runs_simulated, $runs_reused, $runs_replayed)",
        now=now(),
        command=command,
        **counts,
    )


def read_totals(transaction: Transaction) -> dict[str, Any]:
    return transaction.query(
        """
        SELECT count(*) AS runs, coalesce(sum(steps), 0)::BIGINT AS steps,
               count(*) FILTER (status = 1) AS timeouts, count(*) FILTER (status = 2) AS runs_failed,
               (SELECT count(*) FROM _dataset) AS datasets,
               (SELECT count(*) FROM _world) AS worlds,
               (SELECT count(*) FROM _case) AS starts,
               (SELECT count(*) FROM _trajectory) AS trajectories,
               (SELECT count(*) FROM _graph) AS graphs,
               (SELECT coalesce(sum(runs_reused), 0)::BIGINT FROM _usage) AS runs_reused
        FROM _run
        """
    ).to_pylist()[0]


def read_purposes(transaction: Transaction) -> dict[str, int]:
    found = transaction.query(
        "SELECT purpose, count(*) FROM _run JOIN _stream ON id = stream_id GROUP BY ALL ORDER BY ALL"
    )
    return dict(zip(*found.to_pydict().values(), strict=True))
