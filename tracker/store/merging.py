"""Adds the store that is attached as `other` to this one."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tracker.sim.contract import Status
from tracker.sim.user.parts import Parts, binding, describe, short
from tracker.store import schema
from tracker.store.connection import Transaction
from tracker.store.labels import drop_covered_labels
from tracker.store.runs import RUN_KEY, SAME_RUN, drop_shorter_trajectories

_MOST_SHOWN = 20
_PLAIN = ("_stream", "_world", "_case", "_sequence", "_usage", "_version")


@dataclass(frozen=True)
class Conflict:
    """Each result has `status`, `steps` and `outputs`."""

    run_id: int
    model: str
    stored: dict[str, Any]
    offered: dict[str, Any]


def find_conflicts(transaction: Transaction) -> tuple[int, list[Conflict]]:
    """How many runs finished in both stores with different results, and the first few. Call this first."""
    count = transaction.value(
        f"""
        CREATE TEMP TABLE conflicts AS
        SELECT {RUN_KEY} FROM ({_results("_run")}) old JOIN ({_results("other._run")}) new USING ({RUN_KEY})
        WHERE old.result <> new.result
        """
    )
    if not count:
        return 0, []
    found = transaction.query(
        f"""
        SELECT xor(xor(case_id, stream_id), replicate) AS run_id, model,
               {_described("old")} AS stored, {_described("new")} AS offered
        FROM (FROM conflicts ORDER BY ALL LIMIT {_MOST_SHOWN})
        JOIN _run old USING ({RUN_KEY}) JOIN other._run new USING ({RUN_KEY})
        JOIN _case c ON c.id = case_id JOIN _world w ON w.id = c.world_id ORDER BY run_id
        """
    )
    return count, [Conflict(**row) for row in found.to_pylist(maps_as_pydicts="strict")]


def _described(run: str) -> str:
    status = f"['done', 'timed_out'][{run}.status + 1]"
    return f"struct_pack(status := {status}, steps := {run}.steps, outputs := map(w.outputs, {run}.outputs))"


def _results(table: str) -> str:
    """As hashes, since a join of whole results would take several times the memory."""
    finished = f"{table} WHERE status <> {Status.FAILED}"
    return f"SELECT {RUN_KEY}, hash(status, steps, outputs) AS result FROM {finished}"


def find_split_versions(transaction: Transaction) -> list[str]:
    """A version's id leaves out what only later runs read, so one id can stand for different data.

    The runs of such a version are never added, as they would be reused for this workspace's data.
    """
    found = transaction.query(
        """
        SELECT model, version, ours, theirs FROM _version
        JOIN (SELECT version, list([key, digest]) AS ours FROM _part GROUP BY ALL) USING (version)
        JOIN (SELECT version, list([key, digest]) AS theirs FROM other._part GROUP BY ALL) USING (version)
        """
    )
    problems, split = list[str](), list[str]()
    for row in found.to_pylist():
        ours, theirs = (
            _inputs(dict(row["ours"]), dict(row["theirs"])),
            _inputs(dict(row["theirs"]), dict(row["ours"])),
        )
        differences = [
            f"Version {row['version']} of {row['model']} ran with {describe(key)} different in the two."
            for key in ours
            if theirs.get(key, ours[key]) != ours[key]
        ]
        problems, split = problems + differences, split + [row["version"]] * bool(differences)
    transaction.query(
        """
        CREATE TEMP TABLE barred AS SELECT c.id AS case_id, version
        FROM other._case c JOIN other._world w ON w.id = world_id
        WHERE list_contains($split::VARCHAR[], version)
        """,
        split=split,
    )
    return problems


def _inputs(parts: Parts, others: Parts) -> Parts:
    marks = {key: others[key] for key in others if key.startswith("waived:")}
    rolling = {short(key).removeprefix("rolling:") for key in parts | others if key.startswith("rolling:")}
    return {short(key): value for key, value in binding(parts | marks).items() if short(key) not in rolling}


def add_runs(transaction: Transaction) -> tuple[int, int]:
    """Returns the numbers of new runs, and of failed ones that give way to a finished one."""
    replaced = transaction.value(
        f"""
        DELETE FROM _run old USING {_allowed("_run")} new
        WHERE {SAME_RUN} AND old.status = {Status.FAILED} AND new.status <> {Status.FAILED}
        """
    )
    # Of two timeouts the longer says more, as it would not be tried again.
    raised = transaction.value(
        f"""
        DELETE FROM _run old USING {_allowed("_run")} new
        WHERE {SAME_RUN} AND old.time_limit < coalesce(new.time_limit, 'infinity')
        """
    )
    added = _add_missing(transaction, "_run", _allowed("_run"))
    agreeing = f"(FROM {_allowed('_trajectory')} ANTI JOIN conflicts USING ({RUN_KEY}))"
    drop_shorter_trajectories(transaction, agreeing)
    _add_missing(transaction, "_trajectory", agreeing)
    return added - replaced - raised, replaced


def add_the_rest(transaction: Transaction, with_graphs: bool) -> None:
    transaction.query(
        """
        UPDATE _version old SET used = coalesce(new.used, new.made) FROM other._version new
        WHERE old.version = new.version AND coalesce(new.used, new.made) > coalesce(old.used, old.made)
        """
    )
    transaction.query(
        """
        DELETE FROM _candidate old USING other._candidate new
        WHERE old.question_id = new.question_id AND old.asked < new.asked
        """
    )
    transaction.query("INSERT INTO _candidate FROM other._candidate ANTI JOIN _candidate USING (question_id)")
    for table in _PLAIN:
        _add_missing(transaction, table)
    for table in ("_member", "_label", "_point"):
        _add_missing(transaction, table, _allowed(table))
    # One digest a key: where they differ and that is allowed, this workspace's stands.
    transaction.query(
        "INSERT INTO _part FROM other._part ANTI JOIN _part USING (version, key) "
        "ANTI JOIN barred USING (version)"
    )
    drop_covered_labels(transaction)
    if with_graphs:
        for table in ("_node", "_root", "_edge"):
            transaction.query(f"INSERT INTO {table} FROM other.{table} ANTI JOIN _graph ON digest = graph")
        _add_missing(transaction, "_graph")


def add_names(transaction: Transaction) -> dict[str, str]:
    """A name goes to the dataset that was given it last. Returns the new names of those that lose one."""
    rows = transaction.query("FROM _dataset UNION ALL FROM other._dataset ORDER BY made DESC NULLS LAST, id")
    before = transaction.query("SELECT name, id FROM _dataset").to_pylist()
    named, moved = dict[str, dict[str, Any]](), dict[str, str]()
    for row in rows.to_pylist():
        name = row["name"]
        if named.setdefault(name, row)["id"] != row["id"]:
            row = {**row, "name": f"{name}_{row['id']:016x}"[: len(name) + 7]}
            named.setdefault(row["name"], row)
            if {"name": row["name"], "id": row["id"]} not in before:
                moved[name] = row["name"]
    transaction.query("DELETE FROM _dataset")
    transaction.query(
        "INSERT INTO _dataset FROM new", new=pa.Table.from_pylist([*named.values()], rows.schema)
    )
    return moved


def _allowed(table: str) -> str:
    return f"(SELECT given.rowid, given.* FROM other.{table} given ANTI JOIN barred USING (case_id))"


def _add_missing(transaction: Transaction, table: str, among: str | None = None) -> int:
    same = " AND ".join(f"old.{key} IS NOT DISTINCT FROM new.{key}" for key in schema.keys()[table])
    # The keys are joined alone, as whole rows would spill to disk.
    missing = f"SELECT new.rowid AS row FROM {among or f'other.{table}'} new ANTI JOIN {table} old ON {same}"
    transaction.query(f"CREATE OR REPLACE TEMP TABLE missing AS {missing}")
    return transaction.value(f"INSERT INTO {table} FROM other.{table} WHERE rowid IN (FROM missing)")
