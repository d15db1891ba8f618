import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import duckdb
import pytest
from alembic import command
from alembic.script import ScriptDirectory

import tracker
from tracker.store import schema
from tracker.store.database import Store
from tracker.store.formats import REVISIONS, alembic_config


def test_the_migrations_make_what_the_models_describe(workspace):
    with Store(workspace / "tracker.duckdb").writing() as transaction:
        config = alembic_config(transaction)
        config.stdout, config.attributes["metadata"] = sys.stdout, schema.Base.metadata
        command.check(config)
    revisions = [each.revision for each in ScriptDirectory.from_config(config).walk_revisions()]
    assert tuple(reversed(revisions)) == REVISIONS


def test_orm_rows_and_bulk_rows_roll_back_together(workspace, rows):
    with pytest.raises(ZeroDivisionError), Store(workspace / "tracker.duckdb").writing() as transaction:
        transaction.query("INSERT INTO _member VALUES (1, 2, 3)")
        transaction.orm.add(schema.Stream(id=1, seed=0, purpose="train"))
        transaction.orm.flush()
        raise ZeroDivisionError
    assert rows("SELECT (SELECT count(*) FROM _member), (SELECT count(*) FROM _stream)") == [(0, 0)]


@pytest.mark.parametrize("row_count", [100, 16_383, 16_384, 50_000])
@pytest.mark.parametrize("is_checkpoint_interrupted", [False, True])
def test_a_kill_during_a_commit_leaves_all_of_it_or_none(
    row_count, is_checkpoint_interrupted, workspace, monkeypatch
):
    """The files are copied as a kill would leave them, with the log cut short at several lengths."""
    path, copy_path = workspace / "tracker.duckdb", workspace / "copy.duckdb"
    log_path = Path(f"{path}.wal")
    monkeypatch.setattr("tracker.store.lease.IDLE_TIMEOUT_SECONDS", 600)
    Store(path).create()
    with ExitStack() as command:
        store = Store(path, until=command)
        with suppress(tracker.TrackerError, duckdb.Error), store.writing() as transaction:
            if is_checkpoint_interrupted:
                transaction.query("SET debug_checkpoint_abort = 'before_header'")
            transaction.query(f"INSERT INTO _member SELECT 1, range, range FROM range({row_count})")
            transaction.query("INSERT INTO _usage VALUES (now(), 'test', 0, 0, 0)")
        content, log = path.read_bytes(), log_path.read_bytes() if log_path.exists() else b""
    for length in {len(log) // 2, max(len(log) - 21, 0), max(len(log) - 1, 0), len(log)}:
        copy_path.write_bytes(content)
        Path(f"{copy_path}.wal").write_bytes(log[:length])
        with duckdb.connect(copy_path) as client:
            counts = client.sql("SELECT (SELECT count(*) FROM _member), count(*) FROM _usage").fetchone()
        is_committed = length == len(log) and not is_checkpoint_interrupted
        assert counts in [(row_count, 1), *[(0, 0)] * (not is_committed)]


def test_any_duckdb_client_reads_the_views(workspace):
    tracker.graph("informed_random", starts=4, runs=2)
    with duckdb.connect(workspace / "tracker.duckdb", read_only=True) as connection:
        for view in ("runs", "starts", "labels", "edges"):
            assert connection.sql(f"FROM {view}").fetchall()
        ids, total = connection.sql("SELECT count(DISTINCT run_id), count(*) FROM runs").fetchone()
    assert ids == total


def test_a_damaged_store_is_named(workspace):
    workspace.mkdir()
    (workspace / "tracker.duckdb").write_text("not a database" * 1000)
    with pytest.raises(tracker.TrackerError, match="Cannot use the store"):
        tracker.status()


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM _run",
        "SELECT 1; DROP VIEW runs",
        "COPY runs TO 'out.csv'",
        "EXPLAIN ANALYZE COPY runs TO 'out.csv'",
        "EXPLAIN ANALYZE DELETE FROM _run",
        "EXPLAIN ANALYZE COPY runs TO '{store}' (USE_TMP_FILE false)",
        "FROM enable_logging(storage = 'file', storage_path = '{store}.wal')",
        "SELECT (FROM query('FROM enable_logging()'))",
        "FROM read_csv('mine.csv')",
        "FROM 'mine.csv'",
        "ATTACH 'out.csv'",
        "LOAD json",
        "SET enable_external_access = true",
        "",
    ],
)
def test_sql_only_reads_the_store(query, tmp_path, workspace):
    tracker.simulate(runs=3)
    (tmp_path / "mine.csv").write_text("a\n1\n")
    with pytest.raises(tracker.TrackerError):
        tracker.sql(query.format(store=workspace / "tracker.duckdb"))
    assert tracker.simulate(runs=4).runs_reused == 3
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    "query",
    [
        "DESCRIBE runs",
        "SUMMARIZE runs",
        "SHOW TABLES",
        "explain analyze FROM runs",
        "FROM range(3);",
        "/* é */ EXPLAIN (FORMAT json) FROM runs",
        "PRAGMA show_tables",
        "FROM runs a JOIN runs b ON true",
        "SELECT (model, steps), INTERVAL 1 DAY, map {[1]: 2}, union_value(a := 1) FROM runs",
    ],
)
def test_sql_takes_every_kind_of_query(query, cli):
    tracker.simulate(runs=3)
    assert len(tracker.sql(query)) and tracker.export("out.csv", query=query).files["out.csv"]
    assert cli(f'sql "{query}"').exit_code == 0


def test_a_strangers_store_cannot_read_this_machines_files(workspace, tmp_path):
    tracker.simulate(runs=3)
    (tmp_path / "mine.csv").write_text("a\n1\n")
    with duckdb.connect(workspace / "tracker.duckdb") as connection:
        connection.execute("CREATE OR REPLACE VIEW runs AS FROM 'mine.csv'")
    with pytest.raises(tracker.TrackerError, match="disabled"):
        tracker.sql("FROM runs")


def test_ids_stay_exact_in_a_data_frame():
    [result] = tracker.simulate().results
    frame = tracker.sql("SELECT start_id FROM starts UNION ALL SELECT NULL")
    assert frame["start_id"].dropna().tolist() == [result.start_id]
