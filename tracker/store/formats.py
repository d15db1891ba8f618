"""The store's file as a whole: created, upgraded or rewritten. Callers have their turn at it."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from tracker.files import draft_in, whole_file
from tracker.locks import is_writable
from tracker.sim.inputs import TrackerError
from tracker.store.connection import Engine, Transaction, get_engine
from tracker.workspace import Workspace

if TYPE_CHECKING:
    from alembic.config import Config

log = logging.getLogger("tracker")

REVISIONS = ("0001", "0002", "0003")


def create(path: Path) -> None:
    with whole_file(path) as draft:
        _migrate(draft)
        _fold_log(draft)


def bring_up_to_date(engine: Engine) -> None:
    path = engine.path
    if (found := _revision_of(engine)) == REVISIONS[-1]:
        return
    if not is_writable(path):
        raise TrackerError(f"{path} needs upgrading, and you may not write there. Work in a copy of it.")
    backup = Workspace(path.parent).backups / f"tracker-{found}.duckdb"
    log.warning(f"Upgrading the store from format {found}. A copy of it as it was goes to {backup}.")
    _fold_log(path)
    backup.parent.mkdir(exist_ok=True)
    with whole_file(backup) as draft:
        shutil.copyfile(path, draft)
    _migrate(path)


@contextmanager
def as_current(path: Path, scratch: Path) -> Iterator[Path]:
    """The file itself, or else an upgraded copy."""
    if _revision_of(get_engine(path)) == REVISIONS[-1]:
        yield path
        return
    with draft_in(scratch) as draft:
        for ending in ("", ".wal") if Path(f"{path}.wal").exists() else ("",):
            shutil.copyfile(f"{path}{ending}", f"{draft}{ending}")
        _migrate(draft)
        yield draft


def require_current(transaction: Transaction, path: Path) -> None:
    if _revision(transaction, path) != REVISIONS[-1]:
        raise TrackerError(f"{path} was replaced by an older store while in use. Run the command again.")


def rewrite(path: Path) -> None:
    """DuckDB reuses the space of deleted rows, but never makes its file smaller."""
    _fold_log(path)
    with whole_file(path) as draft:
        with Engine(path, draft, write_other=True).transaction(read_only=False) as transaction:
            transaction.query("COPY FROM DATABASE store TO other")
        _fold_log(draft)


def _fold_log(path: Path) -> None:
    """Until then, some of what is committed is in a second file."""
    with Engine(path).transaction(read_only=False) as transaction:
        transaction.query("CHECKPOINT")


def _revision_of(engine: Engine) -> str:
    # Read-only, as merely opening a file for writing can change it.
    with engine.transaction(read_only=True) as transaction:
        return _revision(transaction, engine.path)


def _revision(transaction: Transaction, path: Path) -> str:
    try:
        found = transaction.value("SELECT max(version_num) FROM alembic_version")
    except duckdb.CatalogException:
        raise TrackerError(f"{path} is not a tracker store. Choose another workspace.") from None
    if found not in REVISIONS:
        raise TrackerError(
            f"{path} has format {found}, and this version reads up to {REVISIONS[-1]}. "
            "It is left untouched. Upgrade tracker."
        )
    return found


def _migrate(path: Path) -> None:
    """In one transaction, so that it happens whole or not at all."""
    from alembic import command

    with Engine(path).transaction(read_only=False) as transaction:
        command.upgrade(alembic_config(transaction), "head")


def alembic_config(transaction: Transaction) -> Config:
    from alembic.config import Config

    config = Config(attributes={"connection": transaction.orm.connection()})
    config.set_main_option("script_location", "tracker:migrations")
    return config
