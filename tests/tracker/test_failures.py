import json
import sys
from importlib import import_module
from pathlib import Path

import psutil
import pytest

import tracker

FRAIL = """
import os, sys, time
from pathlib import Path

def run(kind="fine"):
    if kind == "raises": raise ValueError("no such thing")
    if kind == "exits": sys.exit(3)
    if kind == "crashes": os._exit(9)
    if kind == "slow": time.sleep(0.6)
    if kind == "stuck": time.sleep(600)
    if kind == "once" and not Path("crashed").exists():
        Path("crashed").touch()
        os._exit(9)
    if kind == "flaky" and not Path("mended").exists(): raise OSError("busy")
    print("chatter")
    return {"other": 1} if kind == "renames" else {"y": float("nan") if kind == "nan" else 1}
"""


def sweep(*kinds, **options):
    if not Path("frail.py").exists():
        Path("frail.py").write_text(FRAIL)
        sweep("fine", "good")  # so that the trial meets none of the faults
    vary = {"kind": ["fine", *kinds]}
    return tracker.sweep("d", model="frail.py:run", vary=vary, design="grid", plot=False, **options)


def test_each_kind_of_failure_is_a_run_with_its_message():
    result = sweep("raises", "exits", "crashes", "once", "nan", "renames")
    messages = result.to_frame().set_index("kind")["message"].fillna("")
    assert messages["raises"] == "ValueError: no such thing (frail.py, line 6)"
    assert messages["exits"].startswith("SystemExit: 3")
    assert "crashed (exit code 9)" in messages["crashes"]
    assert messages["nan"] == "The model gave NaN for y."
    assert "outputs were other" in messages["renames"]
    assert messages["fine"] == messages["once"] == ""
    assert result.runs_failed == tracker.status().runs_failed == 5
    assert result.summary() == {"y": {"mean": 1, "least": 1, "most": 1}}


def test_a_failure_is_reused_until_retried():
    assert sweep("flaky").runs_failed == 1
    Path("mended").touch()
    again = sweep("flaky")
    assert (again.runs_simulated, again.runs_failed) == (0, 1)
    retried = sweep("flaky", retry_failed=True)
    assert (retried.runs_simulated, retried.runs_reused, retried.runs_failed) == (1, 1, 0)
    assert tracker.status().runs == 3


def test_a_timeout_runs_again_only_when_the_limit_is_raised():
    first = sweep("slow", "stuck", timeout=0.3)
    assert (first.runs_failed, first.commonest_failure) == (2, "The run passed the timeout of 0.3 s.")
    assert sweep("slow", "stuck", timeout=0.2).runs_simulated == 0
    raised = sweep("slow", timeout=60)
    assert (raised.runs_simulated, raised.runs_failed) == (1, 0)
    assert not [each for each in psutil.Process().children() if "serving" in " ".join(each.cmdline())]


def test_the_summary_gives_the_count_and_the_commonest_cause(cli):
    Path("m.py").write_text(
        "def run(x=0.5):\n"
        "    print('chatter')\n"
        "    assert x > 0.1\n"
        "    if x > 0.5: raise ValueError(f'{x} is too large')\n"
        "    return x\n"
    )
    line = "sweep d --model m.py:run --vary x=0:1 --design grid --points 11"
    assert "7 of them failed. The commonest cause: ValueError: 0.6 is too large" in cli(line).stdout
    assert json.loads(cli(f"{line} --json").stdout)["runs_failed"] == 7


def test_a_model_that_always_fails_stops_early(workspace):
    Path("m.py").write_text(
        "def run(x=0.5, bad=True):\n    open('calls', 'a').write('.')\n    return x / (not bad)"
    )
    options = {"model": "m.py:run", "vary": {"x": (0, 1)}, "plot": False}
    with pytest.raises(tracker.TrackerError, match=r"failed in all 24 runs of its trial\. ZeroDivisionError"):
        tracker.sweep("d", points=5000, **options)
    assert not workspace.exists()
    tracker.sweep("d", points=2, parameters={"bad": False}, **options)
    with pytest.raises(tracker.TrackerError, match=r"stopped, as all \d\d runs so far have failed\. ZeroDiv"):
        tracker.sweep("d", points=5000, **options)
    assert len(Path("calls").read_text()) < 150
    assert tracker.dataset("d").runs == 2


def test_a_model_that_fails_in_one_corner_of_a_grid_goes_on():
    Path("m.py").write_text("def run(x=0.5):\n    return 1 / (x > 0.7)")
    result = tracker.sweep("d", model="m.py:run", vary={"x": (0, 1)}, design="grid", points=1001, plot=False)
    assert result.runs_failed == 701


WALK = """
class Walk:
    def start(self, rng): return int(rng.integers(1, 200))
    def step(self, left, rng):
        if left == 190: raise RuntimeError("too far")
        return left - 20 * int(rng.integers(2))
    def done(self, left): return left <= 0
    def features(self, left): return [left / 200]
"""


def test_train_leaves_out_failed_starts_only_when_told(rows):
    Path("walk.py").write_text(WALK)
    options = {"model": "walk.py:Walk", "starts": 600, "runs": 2, "slow_threshold": 10}
    sampled = tracker.sample("random", split="train", **options)
    assert sampled.runs_failed == 2 and sampled.starts < 600
    assert rows("SELECT count(*) FROM labels JOIN starts USING (start_id) WHERE numbers = [190]") == [(0,)]
    options |= {"arch": "trees", "test_starts": 20}
    with pytest.raises(tracker.TrackerError, match=r"(?s)too far.*bias the labels.*--drop-failed"):
        tracker.train("random", **options)
    trained = tracker.train("random", drop_failed=True, **options)
    assert trained.training_starts == sampled.starts
    assert trained.starts_dropped["training"] == sampled.splits[0].starts_dropped == 600 - sampled.starts
    assert list(trained.f1) == ["trajectory", "random"]


def test_a_worker_that_leaks_is_replaced():
    Path("m.py").write_text(
        "import os, time\nHEAP = []\n"
        "def run(x=0.5):\n"
        "    if x > 1: HEAP.append(b'x' * 150_000_000), time.sleep(0.55)\n"
        "    return {'process': os.getpid()}"
    )
    tracker.simulate(model="m.py:run", runs=1)
    result = tracker.sweep("d", model="m.py:run", vary={"x": (2, 3)}, points=7, workers=1, plot=False)
    assert result.runs_failed == 0 and result.to_frame()["process"].nunique() > 1


def test_workers_take_the_import_path_as_it_is_now(monkeypatch, tmp_path):
    """Importing OpenCV replaces the list, and leaves the old one spoilt."""
    Path("lab").mkdir()
    Path("lab/far.py").write_text("Y = 3")
    Path("m.py").write_text("from far import Y\ndef run(x=0): return Y")
    import_module("tracker.sim.user.workers")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "lab")])
    assert tracker.simulate(model="m.py:run", runs=1).results[0].outputs == {"output": 3}
