"""A command keeps the store attached between close transactions, without locking others out."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import duckdb
import pytest
from processes import until

import tracker
from tracker.locks import turn
from tracker.store import lease
from tracker.store.connection import Engine
from tracker.store.database import Store

INSERT = "INSERT INTO _usage VALUES (now(), 'test', 0, 0, 0)"


@pytest.fixture
def command(monkeypatch):
    """The exit stack of a command whose idle attachment does not time out."""
    monkeypatch.setattr(lease, "IDLE_TIMEOUT_SECONDS", 600)
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def store(workspace, command):
    store = Store(workspace / "tracker.duckdb", until=command)
    with store.writing() as transaction:
        transaction.query(INSERT)
    return store


def count_rows_as_outside_client(store):
    """Return None while tracker has the file attached."""
    try:
        with duckdb.connect(store.path, read_only=True) as connection:
            return connection.sql("SELECT count(*) FROM _usage").fetchone()[0]
    except duckdb.Error:
        return None


def test_transactions_share_one_attachment_which_ends_with_the_command(store, command, monkeypatch):
    monkeypatch.setattr(Engine, "attach_file", lambda *_: pytest.fail("The file was attached again."))
    with store.reading() as transaction:
        assert transaction.value("SELECT count(*) FROM _usage") == 1
    with store.writing() as transaction:
        transaction.query(INSERT)
    assert count_rows_as_outside_client(store) is None
    command.close()
    assert count_rows_as_outside_client(store) == 2


def test_an_idle_attachment_times_out(store, monkeypatch):
    monkeypatch.setattr(lease, "IDLE_TIMEOUT_SECONDS", 0.01)
    with store.reading():
        pass
    assert until(lambda: count_rows_as_outside_client(store), 30) == 1


def test_a_queued_command_gets_the_lock_after_the_next_transaction(store):
    def take_lock():
        with turn(store.path):
            return count_rows_as_outside_client(store)

    def read_and_poll():
        with store.reading():
            return waiter.done()

    with ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(take_lock)
        until(read_and_poll, 30)
    assert waiter.result() == 1


def test_a_reading_transaction_cannot_write_and_its_error_releases_the_file(store):
    with pytest.raises(tracker.TrackerError, match="read-only"), store.reading() as transaction:
        transaction.query(INSERT)
    assert count_rows_as_outside_client(store) == 1


def test_a_forked_process_can_use_a_workspace_that_its_parent_has_used():
    tracker.simulate(runs=2)
    process = multiprocessing.get_context("fork").Process(target=tracker.simulate, kwargs={"runs": 5})
    process.start()
    process.join(60)
    process.kill()
    assert (process.exitcode, tracker.status().runs) == (0, 5)
