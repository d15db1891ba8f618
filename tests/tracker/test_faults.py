import json
import random
import resource
import shutil
import signal
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from processes import have_ended, started, until

import tracker
from tracker.tracking.backend import Backend
from tracker.workspace import Workspace

SAMPLE = "sample --condition informed_random --json"


def assert_whole(workspace, rows):
    """Returns the number of runs."""
    if not Path(workspace, "tracker.duckdb").exists():
        return 0
    assert tracker.check(runs=0, workspace=workspace).problems == []
    [(runs, paths)] = rows("SELECT (SELECT count(*) FROM _run), count(*) FROM _trajectory", workspace)
    assert runs == paths
    return runs


def test_a_sampler_that_is_killed_again_and_again_ends_with_the_same_runs(request, contents, rows):
    kills, chance = request.config.getoption("--kills"), random.Random(0)
    line = f"{SAMPLE} --starts {1000 if kills > 10 else 60}"
    tracker.sample("random", starts=1, workspace="warm")  # so that no time below is the compiler's
    began = time.monotonic()
    with started(f"{line} --workspace calm") as process:
        total = json.loads(process.communicate()[0])["runs_simulated"]
    seconds, whole, held = time.monotonic() - began, contents("calm"), []
    # A workspace is killed in until its sampler gets to the end. Then the next one is.
    while len(held) < kills:
        shutil.rmtree("rough", ignore_errors=True)
        stored = 0
        while True:
            with started(f"{line} --workspace rough") as process:
                try:
                    process.wait(chance.uniform(0.1, 0.8) * seconds if len(held) < kills else None)
                except psutil.TimeoutExpired:
                    process.kill()
                    process.wait()
                else:
                    assert json.loads(process.stdout.read())["runs_simulated"] == total - stored
                    break
            before, stored = stored, assert_whole("rough", rows)
            assert stored >= before
            held.append(stored)
        assert contents("rough") == whole
    print(f"Of {total} runs, these were held after each kill: {held}")


def test_a_disk_that_fills_and_is_cleared_loses_nothing(request, contents, rows):
    disk, chance = request.config.getoption("--small-disk"), random.Random(0)
    # Under a limit for each file, the log and the store could hold it all between them.
    rounds, starts, most = (20, 600, 0.9) if disk else (2, 40, 0.6)
    folder, ballast, line = (
        Path(disk or ".", "tight"),
        Path(disk or ".", "ballast"),
        f"{SAMPLE} --starts {starts}",
    )
    total = tracker.sample("informed_random", starts=starts, workspace="calm").runs_simulated
    whole, size, held = contents("calm"), tracker.status(workspace="calm").store_bytes, []
    for number in range(rounds):
        shutil.rmtree(folder, ignore_errors=True)
        room = int(size * most * ((number + chance.random()) / rounds) ** 1.5)
        if disk:
            ballast.write_bytes(bytes(shutil.disk_usage(disk).free - room))
        limit = None if disk else partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
        with started(f"{line} --workspace {folder}", preexec_fn=limit) as process:
            errors = process.communicate()[1]
        assert process.returncode == 1 and "Traceback" not in errors, errors
        assert "No space left" in errors or "File too large" in errors, errors
        ballast.unlink(missing_ok=True)
        held.append(assert_whole(folder, rows))
        assert (
            tracker.sample("informed_random", starts=starts, workspace=folder).runs_simulated
            == total - held[-1]
        )
        assert contents(folder) == whole
    print(f"Of {total} runs, these were held when the disk was full: {held}")


def test_a_full_disk_is_not_stored_as_a_failure_of_the_model():
    Path("m.py").write_text(
        "def run(x=0.5):\n    if x > 0.5:\n        open('/dev/full', 'wb', 0).write(b'x')\n    return x"
    )
    tracker.simulate(model="m.py:run", runs=1)
    with pytest.raises(tracker.TrackerError, match="No space left"):
        tracker.simulate(model="m.py:run", parameters={"x": 1})
    assert tracker.status().runs_failed == 0


@pytest.mark.parametrize("kind", [signal.SIGINT, signal.SIGTERM])
def test_an_order_to_stop_keeps_finished_batches(kind, rows):
    with started("simulate --runs 10000000 --workers 1") as process:
        seen = until(lambda: tracker.status().runs)
        time.sleep(0.5)
        process.send_signal(kind)
        errors = process.communicate()[1]
    assert process.returncode == 128 + kind
    assert "Finished runs are stored" in errors and "Traceback" not in errors
    [(kept, top)] = rows("SELECT count(*), max(replicate) + 1 FROM runs")
    assert kept > seen
    assert tracker.simulate(runs=top + 10).runs_reused == kept


def test_a_long_query_can_be_stopped(workspace):
    tracker.simulate(runs=10_000)
    query = "SELECT count(*) FROM runs a, runs b, runs c WHERE hash(a.run_id, b.run_id, c.steps) % 7 = 0"
    with started(["sql", query]) as process:
        until(lambda: sum(process.cpu_times()[:2]) > 2)
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM


def test_a_worker_stuck_in_compiled_code_ends_with_its_parent_and_so_do_its_children():
    Path("m.py").write_text(
        "import re, subprocess\ndef run(x=0.5):\n    subprocess.Popen(['sleep', '600'])\n"
        "    open('began', 'w')\n    re.match('(a+)+b', 'a' * 99)"
    )
    with started("simulate --model m.py:run --workers 1") as parent:
        until(Path("began").exists)
        family = parent.children(recursive=True)
        assert "sleep" in [each.name() for each in family]
    until(lambda: have_ended(family), 30)


def test_a_studys_processes_end_with_their_parent():
    Path("job.py").write_text(
        "import time\nclass Job:\n    effort = 1\n    def __call__(self):\n"
        "        open('began', 'w')\n        time.sleep(600)"
    )
    script = (
        "import job, types; from tracker.studies.jobs import run_jobs; "
        "run_jobs([job.Job()] * 2, types.SimpleNamespace(workers=2, progress=False), '')"
    )
    with started(["-c", script], "python") as parent:
        until(Path("began").exists)
        family = parent.children(recursive=True)
    assert len(family) >= 2
    until(lambda: have_ended(family), 30)


def test_a_killed_training_is_marked_so_and_a_killed_ui_leaves_no_server():
    script = (
        "import tracker; from tracker.tracking.backend import Backend\n"
        "from tracker.tracking.record import recording; from tracker.workspace import Workspace\n"
        "with recording(Backend(Workspace()), 'm', 'cut short', {}), tracker.ui():\n"
        "    print(flush=True); input()"
    )

    def statuses():
        return [run.info.status for run in Backend(Workspace()).search(10, "")]

    with started(["-c", script], "python") as parent:
        assert parent.stdout.readline() == "\n"
        family = parent.children(recursive=True)
        listening = [
            each.laddr.ip for one in family for each in one.net_connections() if each.status == "LISTEN"
        ]
        assert set(listening) == {"127.0.0.1"}
        assert statuses() == ["RUNNING"]
    until(lambda: have_ended([parent, *family]), 30)
    assert statuses() == ["KILLED"]
