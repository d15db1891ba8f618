import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from alembic import command
from processes import started

import tracker
from tracker.store.formats import REVISIONS
from tracker.tracking.backend import Backend
from tracker.tracking.record import recording
from tracker.workspace import Workspace

STORES = Path(__file__).parents[1] / "stores"
VIEWS = ("runs", "starts", "labels", "edges", "datasets")


def unpack(revision, workspace):
    workspace.mkdir()
    (path := workspace / "tracker.duckdb").write_bytes(
        lzma.decompress((STORES / f"{revision}.duckdb.xz").read_bytes())
    )
    return path


def views(path):
    with duckdb.connect(path, read_only=True) as connection:
        return [connection.sql(f"FROM {view} ORDER BY ALL").fetchall() for view in VIEWS]


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_store_of_each_revision_opens_whole_and_work_goes_on_in_it(revision, workspace):
    before = views(path := unpack(revision, workspace))
    assert all(before) and tracker.status().runs == 163
    assert views(path) == before
    backups = list(workspace.glob("backups/*"))
    assert [views(each) for each in backups] == [before] * (revision != REVISIONS[-1])
    assert tracker.check(runs=0).ok
    assert tracker.graph("informed_random", starts=4, runs=2).runs_simulated == 0
    assert tracker.sweep("wave", model="sine", points=12, plot=False).runs_simulated == 2
    assert tracker.dataset("table").to_frame()["b"].tolist() == [2, 5, 7]
    assert list(workspace.glob("backups/*")) == backups


def test_merging_from_an_older_store_leaves_it_as_it_is(tmp_path, workspace):
    before = (path := unpack("0001", tmp_path / "theirs")).read_bytes()
    assert tracker.merge("theirs").runs_added == 163
    assert path.read_bytes() == before and views(workspace / "tracker.duckdb") == views(path)


def test_an_upgrade_that_is_cut_short_changes_nothing(workspace, monkeypatch):
    path, upgrade = unpack("0001", workspace), command.upgrade
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(command, "upgrade", lambda *arguments: upgrade(*arguments) or 1 / 0)
        tracker.status()
    with duckdb.connect(path, read_only=True) as connection:
        assert connection.sql("FROM alembic_version").fetchall() == [("0001",)]
    assert tracker.status().runs == 163


@pytest.mark.parametrize("call", [tracker.simulate, tracker.status, tracker.prune, tracker.check])
def test_a_newer_store_is_refused_untouched(call, workspace):
    path = unpack(REVISIONS[-1], workspace)
    # It ends without closing, so the change is still in the log, which opening for writing would fold in.
    script = "import duckdb, os, sys; held = duckdb.connect(sys.argv[1]); held.sql(sys.argv[2]); os._exit(0)"
    with started(
        ["-c", script, path, "UPDATE alembic_version SET version_num = '9999'"], "python"
    ) as process:
        process.wait()
    before = {each: each.read_bytes() for each in workspace.glob("tracker.duckdb*")}
    with pytest.raises(tracker.TrackerError, match=r"format 9999.*Upgrade tracker"):
        call()
    assert {each: each.read_bytes() for each in workspace.glob("tracker.duckdb*")} == before and len(
        before
    ) == 2


def test_mlflows_database_is_upgraded_too_and_a_newer_one_is_refused(workspace):
    from mlflow.store.db.utils import _get_alembic_config

    backend, path = Backend(Workspace()), workspace / "mlflow.db"

    def edit(statement):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(f"{statement}; PRAGMA user_version = 0")

    with recording(backend, "m", "kept", {}):
        pass
    command.downgrade(_get_alembic_config(backend.uri), "-1")
    edit("")
    assert [run.info.run_name for run in backend.search(10, "")] == ["kept"]
    assert len(list(workspace.glob("backups/mlflow-*.db"))) == 1

    edit("UPDATE alembic_version SET version_num = 'future'")
    before = path.read_bytes()
    with pytest.raises(tracker.TrackerError, match="newer MLflow"):
        tracker.compare()
    assert path.read_bytes() == before
