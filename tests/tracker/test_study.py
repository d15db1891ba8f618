import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from release_snapshot import assert_released_keys

import tracker
from tracker.running.session import StateSession
from tracker.sampling import precise
from tracker.studies.sampling import run
from tracker.studies.sampling.hypotheses import Lead, beats_all, no_gain
from tracker.studies.sampling.plan import FULL, LEARNERS, QUICK, make_plan
from tracker.tracking.backend import Backend
from tracker.workspace import Workspace

TINY = replace(
    QUICK, shrink=25, runs=2, windows=(16, 128), budgets=("30k",), most_epochs=dict.fromkeys(LEARNERS, 1)
)


def test_a_stopped_study_resumes_and_reports_what_was_logged(monkeypatch, cli, select_size):
    if select_size(short=True, long=False):
        monkeypatch.setattr(precise, "ROUNDS", precise.ROUNDS[:1])
        monkeypatch.setattr("tracker.learn.scores._RESAMPLES", 50)
    monkeypatch.setattr(run, "QUICK", TINY)
    monkeypatch.setattr("tracker.training.run.confusion_figure", lambda *_: Figure((1, 1)))
    monkeypatch.setattr("tracker.learn.gat_training._LEAST_EXAMPLES_AN_EPOCH", 1)
    monkeypatch.setattr("tracker.learn.value_training._LEAST_BATCHES_AN_EPOCH", 10)
    train, finished = run.train_and_log, []

    def train_three(*arguments):
        if len(finished) == 3:
            raise KeyboardInterrupt
        finished.append(train(*arguments))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run, "train_and_log", train_three)
        tracker.study("sampling", quick=True, workers=1)
    # Each job is sent as if to another process, which would first have to load PyTorch.
    monkeypatch.setattr(run, "run_jobs", lambda jobs, *_: [pickle.loads(pickle.dumps(job))() for job in jobs])
    result = json.loads(cli("study sampling --quick --out report.html --json").stdout)
    assert_released_keys("study sampling", result)
    assert (result["trainings_reused"], result["trainings_run"], result["runs_simulated"]) == (3, 26, 0)

    with Backend(Workspace()).client() as client:
        parent = client.get_run(result["mlflow_run_id"])
        children = client.search_runs(["1"], f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
        assert [each.path for each in client.list_artifacts(parent.info.run_id)] == ["report.html"]
    assert (parent.info.status, len(children)) == ("FINISHED", 29)
    [logged] = [each for each in children if each.info.run_name == "combined2 ÷ 25 trees"]
    assert result["f1"]["combined2"]["trees"] == pytest.approx(logged.data.metrics["f1_precise"])

    page = Path("report.html").read_text(encoding="utf-8")
    assert f"{logged.data.metrics['f1_precise/random']:.3f}" in page
    assert "quick trial" in page
    links = re.findall(r'(?:src|href)="(.{5})', page)
    assert (set(links), page.count("<img")) == ({"data:"}, 6)
    with pytest.raises(tracker.TrackerError, match="No value model"):
        tracker.predict()


def test_the_full_plan_has_the_papers_sizes_and_no_two_trainings_alike():
    plan = make_plan(StateSession("test"), FULL, 0)
    runs = {cell.blend: sum(cell.request.blend.counts.values()) * cell.request.runs for cell in plan.cells}
    assert (runs["random"], runs["combined2"], runs["combined3"]) == (30_000, 90_000, 100_020)
    assert runs["combined2, equal runs"] == runs["informed_random, equal runs"] == runs["random"]
    assert runs["combined2, as large as combined3"] == runs["combined3"]
    assert len({cell.key(seed) for cell in plan.cells for seed in plan.seeds}) == 3 * len(plan.cells)


@pytest.mark.parametrize(
    ("rule", "intervals", "word"),
    [
        (beats_all, [(0.01, 0.05), (0.002, 0.01)], "supported"),
        (beats_all, [(0.01, 0.05), (-0.002, 0.01)], "undecided"),
        (beats_all, [(-0.2, 0.05), (-0.02, -0.001)], "refuted"),
        (no_gain, [(-0.01, 0.005)], "supported"),
        (no_gain, [(-0.01, 0.03)], "undecided"),
        (no_gain, [(0.001, 0.03)], "refuted"),
    ],
)
def test_a_verdict_follows_the_intervals(rule, intervals, word):
    assert rule([Lead("rival", sum(each) / 2, *each) for each in intervals])[0] == word
