import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import pytest
from processes import started, until

import tracker
from tracker.locks import turn
from tracker.store import database

HOLDER = "import duckdb, sys; c = duckdb.connect(sys.argv[1], 'True' in sys.argv); print(flush=True); input()"
# Its runs wait until the test lets them go, and each leaves a mark.
GATED = """
import os, time
def run(x=0.0, rng=None):
    if x:
        os.system("echo >> ran")
        while not os.access("go", os.F_OK):
            time.sleep(0.01)
    return {"y": x + rng.random()}
"""


@contextmanager
def outside_client(workspace, read_only=False):
    with turn(workspace / "tracker.duckdb"), ExitStack() as stack:
        line = ["-c", HOLDER, workspace / "tracker.duckdb", str(read_only)]
        process = stack.enter_context(started(line, "python"))
        assert process.stdout.readline() == "\n"
        held = stack.pop_all()
    with held:
        yield process


def test_four_overlapping_samplers_and_a_reader_all_succeed(contents, rows):
    asked = [("informed_random", 20), ("informed_random", 12), ("random", 40), ("informed_random", 20)]
    for condition, starts in asked:
        tracker.sample(condition, starts=starts, workspace="alone")
    with ExitStack() as stack:
        lines = [f"sample --condition {condition} --starts {starts} --json" for condition, starts in asked]
        samplers, seen = [stack.enter_context(started(line)) for line in lines], []
        while any(each.poll() is None for each in samplers):
            seen.append(tracker.status().runs)
            time.sleep(0.1)
        simulated = [json.loads(each.stdout.read())["runs_simulated"] for each in samplers]
    assert seen == sorted(seen) and len(set(seen)) > 1
    assert rows("SELECT count(*), count(DISTINCT run_id) FROM runs") == [(sum(simulated),) * 2]
    assert contents() == contents("alone")


def test_one_who_always_comes_straight_back_does_not_keep_another_out(tmp_path):
    order, stop = [], threading.Event()

    def hog():
        while not stop.is_set():
            with turn(tmp_path / "file"):
                order.append("hog")
                time.sleep(0.05)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(hog)
        waits = []
        for _ in range(5):
            until(lambda: order[-1:] == ["hog"])
            before = len(order)
            with turn(tmp_path / "file"):
                waits.append(len(order) - before)
                order.append("other")
        stop.set()
    assert sorted(waits)[2] <= 2  # in the hog's turns


def test_a_command_waits_for_an_outside_client_and_then_names_it(workspace, monkeypatch):
    tracker.simulate(runs=3)
    with outside_client(workspace) as process:
        with monkeypatch.context() as patch, pytest.raises(tracker.TrackerError, match=f"PID {process.pid}"):
            patch.setattr(database, "PATIENCE_SECONDS", 0.2)
            tracker.status()
        threading.Timer(0.5, process.kill).start()
        assert tracker.simulate(runs=5).runs_simulated == 2


def test_a_connection_in_the_same_session_is_named(workspace, monkeypatch):
    tracker.simulate(runs=3)
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0)
    with (
        duckdb.connect(workspace / "tracker.duckdb"),
        pytest.raises(tracker.TrackerError, match="This Python"),
    ):
        tracker.status()


@pytest.mark.parametrize("lets_go", [True, False])
def test_runs_that_finish_while_an_outside_client_has_the_store_are_kept(workspace, monkeypatch, lets_go):
    Path("m.py").write_text(GATED)
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 60 if lets_go else 0.2)
    tracker.simulate(model="m.py:run", runs=1)
    options = {"model": "m.py:run", "runs": 20, "parameters": {"x": 1}}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(tracker.simulate, **options)
        until(Path("ran").exists)
        with outside_client(workspace, read_only=True):
            Path("go").touch()
            until(lambda: tracker.status().runs_waiting == 20)
            if not lets_go:
                assert "finished runs are kept" in str(running.exception())
    assert not lets_go or running.result().runs_simulated == 20
    assert tracker.simulate(**options).runs_reused == 20
    assert (len(Path("ran").read_text()), tracker.status().runs_waiting) == (20, 0)


def test_nothing_is_pruned_under_a_command_at_work():
    Path("m.py").write_text(GATED)
    tracker.simulate(model="m.py:run", runs=1)
    with started("simulate --model m.py:run --set x=1") as process:
        until(Path("ran").exists)
        with pytest.raises(tracker.TrackerError, match="at work"):
            tracker.prune(yes=True)
        process.kill()
        process.wait()
    assert tracker.prune(yes=True).removed
