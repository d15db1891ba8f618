"""The workspace's own MLflow database, as a file. Callers have their turn at it."""

import gc
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote
from zlib import crc32

import mlflow
from alembic.util import CommandError

from tracker.files import draft_in, whole_file
from tracker.sim.inputs import TrackerError
from tracker.workspace import Workspace

log = logging.getLogger("tracker")

SQLITE = "sqlite:///"
_STAMP = crc32(mlflow.__version__.encode()) >> 1  # marks a file that this MLflow is known to read


def sqlite_uri(path: Path) -> str:
    return SQLITE + quote(path.resolve().as_posix(), safe="/:")


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        yield database


def prepare(workspace: Workspace) -> None:
    """Create or upgrade it. MLflow's migrations do not survive being cut short, so they work on a draft."""
    path = workspace.mlflow_database
    if not path.exists():
        with whole_file(path) as draft:
            _migrate(draft, path)
        return
    with connected(path) as database:
        if database.execute("PRAGMA user_version").fetchone() == (_STAMP,):
            return
    old = _revision(path)
    with draft_in(path.parent) as draft:
        copy(path, draft)
        _migrate(draft, path)
        if _revision(draft) != old:
            backup = workspace.backups / f"mlflow-{old}.db"
            log.warning(f"Upgrading MLflow's database. A copy of it as it was goes to {backup}.")
            backup.parent.mkdir(exist_ok=True)
            with whole_file(backup) as kept:
                copy(path, kept)
            copy(draft, path)
        _stamp(path)


def copy(source: Path, target: Path) -> None:
    """In one transaction, which is safe while others have either file open."""
    with connected(source) as old, connected(target) as new:
        old.backup(new)


def follow_move(workspace: Workspace, experiment: str) -> None:
    """MLflow stores absolute artifact paths, and has no call to change them when the folder moves."""
    values = {"here": workspace.artifacts.as_uri(), "id": experiment}
    with connected(workspace.mlflow_database) as database:
        for change in (
            "experiments SET artifact_location = :here",
            "runs SET artifact_uri = :here || '/' || run_uuid || '/artifacts'",
        ):
            database.execute(f"UPDATE {change} WHERE experiment_id = :id", values)


def _migrate(draft: Path, path: Path) -> None:
    from mlflow.db import upgrade

    try:
        upgrade.main([sqlite_uri(draft)], standalone_mode=False)
    except CommandError:
        raise TrackerError(f"{path} is from a newer MLflow, and is left untouched. Upgrade mlflow.") from None
    gc.collect()  # closes the connection that MLflow leaves open
    _stamp(draft)


def _stamp(path: Path) -> None:
    with connected(path) as database:
        database.execute(f"PRAGMA user_version = {_STAMP}")


def _revision(path: Path) -> str:
    with connected(path) as database:
        found = database.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
    return "".join(filter(str.isalnum, str(found)))
