import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from distributed import Client
from processes import have_ended, started, until

import tracker
from tracker.running.cluster import host

LOCAL = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
OUTBREAK = Path(__file__).parents[2] / "examples" / "stepwise.py"
MODEL = """
import os
from pathlib import Path
from helper import twice

def run(x=0.0, rng=None):
    if 0.4 < x < 0.5:
        raise ValueError(f"too slow at {x}")
    y = twice(x) + float((Path(__file__).parent / "data" / "always.txt").read_text())
    if x > 0.9:
        y += float(open("late.txt").read())
    if 0.7 < x < 0.8:
        import lately
        y += lately.VALUE
    if 0.6 < x < 0.7:
        try:
            from optional import VALUE
            y += VALUE
        except ImportError:
            pass
    if 0.5 < x < 0.6:
        y += sum(float(each.read_text()) for each in Path("linked").rglob("*.txt")) + os.stat("sized").st_size
        open(f"out/{x}.log", "w").close()
    if 0.2 < x < 0.3 and os.path.exists("flag"):
        y += 100
    return {"y": y + rng.random()}
"""


class Cluster:
    def __init__(self, stack, folder):
        self._stack, self._folder, file = stack, folder, folder / "scheduler.json"
        line = f"scheduler {LOCAL} --port 0 --scheduler-file {file}"
        self.scheduler = stack.enter_context(started(line, "dask", cwd=folder, **QUIET))
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.file, self.address = file, json.loads(file.read_text())["address"]
        self.client = stack.enter_context(Client(self.address, set_as_default=False))

    @contextmanager
    def workers(self, count, **settings):
        line = f"worker {self.address} {LOCAL} --nthreads 1 --no-nanny"
        before = len(self.client.nthreads())
        with ExitStack() as stack:
            found = [
                stack.enter_context(
                    started(line, "dask", cwd=self._folder, env=os.environ | settings, **QUIET)
                )
                for _ in range(count)
            ]
            self.client.wait_for_workers(before + count, timeout=120)
            yield found
        until(lambda: len(self.client.nthreads()) <= before)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        made = Cluster(stack, tmp_path_factory.mktemp("cluster"))
        [made.worker] = stack.enter_context(made.workers(1))
        yield made


def project():
    for name in ("model/data", "model/optional", "linked/first", "out"):
        Path(name).mkdir(parents=True)
    Path("linked/latest").symlink_to("first")
    files = {
        "model/m.py": MODEL,
        "model/helper.py": "def twice(x): return 2 * x",
        "model/lately.py": "VALUE = 7",
    }
    files |= {"model/optional/__init__.py": "VALUE = 9", "linked/first/a.txt": "2", "sized": "abc"}
    for name, text in (files | {"model/data/always.txt": "3", "late.txt": "5", "flag": ""}).items():
        Path(name).write_text(text)


def hide_this_folder(cluster, patch):
    """Both sides are one machine, so the worker is made to look for our files where they are not."""
    source = (
        "from tracker.sim.user.travel import Site\n"
        "Site.plain = getattr(Site, 'plain', Site.differences)\n"
        "Site.differences = lambda site: Site.plain(site) if site.mirror else {'all': 'missing'}"
    )
    cluster.client.run(exec, source, {})
    patch(
        lambda: cluster.client.run(exec, source.rpartition("\n")[0] + "\nSite.differences = Site.plain", {})
    )


def test_one_machine_a_cluster_that_loses_a_worker_and_three_shards_agree(cluster, contents, cli):
    options = {"condition": "informed_random", "starts": 60}
    alone = tracker.sample(**options, workspace="alone")
    with cluster.workers(1) as [doomed], ThreadPoolExecutor(1) as pool:
        running = pool.submit(tracker.sample, **options, scheduler=cluster.client, workspace="cluster")
        until(lambda: tracker.status(workspace="cluster").runs)
        # Stopped first, so that it is sure to be lost with a batch in hand.
        [address] = [each for each, pid in cluster.client.run(os.getpid).items() if pid == doomed.pid]
        doomed.suspend()
        until(lambda: cluster.client.processing()[address])
        doomed.kill()
        assert running.result().runs_simulated == alone.runs_simulated
    for number in (1, 2, 3):
        assert cli(f"sample --condition informed_random --starts 60 --shard {number}/3").exit_code == 0
    tracker.merge()
    assert contents("alone") == contents("cluster") == contents()
    assert cluster.client.status == "running"


@pytest.mark.parametrize("shared", [True, False])
def test_a_models_files_travel_even_those_that_only_some_runs_use(cluster, contents, request, shared, caplog):
    project()
    if not shared:
        hide_this_folder(cluster, request.addfinalizer)
    options = {"model": "model/m.py:run", "vary": {"x": (0, 1)}, "points": 60, "plot": False}
    for folder, scheduler in [("here", None), ("there", cluster.file)]:
        tracker.simulate(model=options["model"], runs=1, workspace=folder)  # its trial uses none of them
        result = tracker.sweep("d", **options, workspace=folder, scheduler=scheduler)
    assert 0 < result.runs_failed < 15 and "done here instead" not in caplog.text
    assert repr(contents("here")) == repr(contents("there"))
    assert cluster.worker.children() == []
    # What the cluster's runs read is part of the version.
    Path("late.txt").write_text("6")
    assert tracker.sweep("d", **options, workspace="there").runs_reused == 0


def test_a_copy_that_gives_other_results_is_refused(cluster, request):
    hide_this_folder(cluster, request.addfinalizer)
    Path("unseen").touch()
    Path("m.py").write_text("import os\ndef run(x=0.5):\n    return 1 + os.access('unseen', os.F_OK)")
    with pytest.raises(tracker.TrackerError, match="ends otherwise there"):
        tracker.simulate(model="m.py:run", scheduler=cluster.client)
    assert tracker.status().runs == 0


def test_a_model_in_memory_runs_on_the_cluster_with_its_timeout(cluster):
    def where(x=0.0):
        import time

        import psutil

        time.sleep(60 * (x == 2))
        return {"parent": psutil.Process().ppid()}

    options = {"vary": {"x": [0.0, 1.0, 2.0]}, "design": "grid", "points": 3, "timeout": 1, "plot": False}
    result = tracker.sweep("d", model=where, scheduler=cluster.address, **options)
    assert result.to_frame()["parent"].tolist()[:2] == [cluster.worker.pid] * 2
    assert "timeout" in result.commonest_failure


def test_a_stepwise_model_is_sampled_alike(cluster, contents, cli):
    shutil.copy(OUTBREAK, "m.py")
    line = "sample --condition trajectory --model m.py:Outbreak --split train --starts 12 --runs 3"
    assert (
        cli(f"{line} --scheduler {cluster.address}").exit_code
        == cli(f"{line} --workspace here").exit_code
        == 0
    )
    assert contents() == contents("here")


def test_a_worker_with_other_versions_is_refused(cluster, tmp_path, workspace):
    (about := tmp_path / "other" / "numba-0.1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: numba\nVersion: 0.1")
    with (
        cluster.workers(1, PYTHONPATH=str(about.parent)),
        pytest.raises(tracker.TrackerError, match=r"has numba 0\.1.*refused"),
    ):
        tracker.simulate(scheduler=cluster.address)
    assert not workspace.exists()


def test_every_batch_checks_versions_for_a_worker_that_joins_late(cluster, monkeypatch):
    answers = iter([host.versions()])
    real = host.versions()
    monkeypatch.setattr(host, "versions", lambda: next(answers, real | {"numpy": "1.0"}))
    with pytest.raises(tracker.TrackerError, match=r"this machine has 1\.0"):
        tracker.simulate(scheduler=cluster.address)
    assert tracker.status().runs == 0


def test_a_setting_that_differs_there_is_refused_and_not_sent(cluster, monkeypatch):
    Path("m.py").write_text("import os\ndef run(x=0.5):\n    return float(os.environ.get('MODEL_SCALE', 1))")
    monkeypatch.setenv("MODEL_SCALE", "2")
    with pytest.raises(tracker.TrackerError, match="variable MODEL_SCALE differs"):
        tracker.simulate(model="m.py:run", scheduler=cluster.client)
    assert tracker.status().runs == 0


def test_a_stuck_run_there_ends_when_its_command_is_killed(cluster):
    Path("m.py").write_text(
        "import time\ndef run(x=0):\n    if x: open('began', 'w'), time.sleep(600)\n    return 1"
    )
    tracker.simulate(model="m.py:run", runs=1)
    with started(f"simulate --model m.py:run --set x=1 --scheduler {cluster.address}"):
        until(Path("began").exists)
        family = cluster.worker.children(recursive=True)
    assert family
    until(lambda: have_ended(family), 60)
    assert tracker.simulate(runs=3, scheduler=cluster.client).runs_simulated == 3


def test_a_scheduler_that_is_not_there_is_named(closed_port, monkeypatch, workspace):
    monkeypatch.setattr("tracker.running.cluster.driver._CONNECT_SECONDS", 0.3)
    for address in (f"tcp://127.0.0.1:{closed_port}", "absent.json", " "):
        with pytest.raises(tracker.TrackerError, match="scheduler"):
            tracker.simulate(scheduler=address)
    assert not workspace.exists()
