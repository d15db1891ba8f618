import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tracker
from tracker.running.session import StateSession
from tracker.sampling import precise
from tracker.sampling.blends import parse_blend
from tracker.sampling.datasets import request
from tracker.training import adaptive
from tracker.training.adaptive import training_set

RANGES = {"agents": (5, 12), "site_distance": "100:200", "site_qualities": (0.15, 1)}


@pytest.fixture(autouse=True, scope="module")
def shorten_training(select_size):
    with pytest.MonkeyPatch.context() as patch:
        if select_size(short=True, long=False):
            patch.setattr(adaptive, "_GUIDE", replace(adaptive._GUIDE, epochs=3))
            patch.setattr(precise, "ROUNDS", precise.ROUNDS[:5])
        yield


@pytest.fixture(scope="module")
def trained(tmp_path_factory, select_size):
    """A model of many worlds, then one of the default world."""
    folder = tmp_path_factory.mktemp("value")
    options = {
        "arch": "value",
        "epochs": select_size(short=2, long=6),
        "test_starts": 40,
        "workspace": folder,
    }
    many = tracker.train(vary=RANGES, budget="4M", **options)
    return folder, many, tracker.train("adaptive", budget=4e6, **options)


@pytest.fixture
def stocked(trained, workspace):
    shutil.copytree(trained[0], workspace)


def starts_of(condition):
    return tracker.sql(
        "SELECT position AS start, unnest(agents, recursive := true) FROM starts "
        f"WHERE condition = '{condition}' AND split = 'test'"
    )


def observers(*counts):
    return pd.DataFrame({"start": np.repeat(counts, counts), "state": "observe"})


def test_a_budget_is_nearly_spent_and_never_passed(trained, stocked, rows):
    _, many, one = trained
    assert 0.97 * 4e6 < one.training_steps <= 4e6
    assert 0.97 * 4e6 < many.training_steps <= 4e6
    totals = one.training_runs + many.training_runs, one.training_steps + many.training_steps
    assert rows("SELECT count(*), sum(steps) FROM runs WHERE purpose LIKE 'train%'") == [totals]
    [(from_origin,)] = rows("SELECT sum(steps) FROM runs WHERE purpose = 'train_origin'")
    assert 0.05 * 4e6 < from_origin < 0.2 * 4e6
    assert sum(one.f1_precise.values()) / 4 > 0.88
    assert one.calibration_error["p_success"] < 0.05


def test_adaptive_picks_starts_near_the_threshold_and_the_same_ones_again(trained, stocked):
    again = tracker.train(
        "adaptive", arch="value", budget="4,000,000", epochs=1, test_starts=40, learner_seed=1, workers=1
    )
    assert (again.runs_simulated, again.dataset_digest) == (0, trained[2].dataset_digest)
    with StateSession("test") as session:
        session.window = 0
        cases = training_set(
            session,
            request(session, parse_blend("adaptive", "train", budget="4M"), "train"),
            with_origin=True,
        ).cases
        first, last = (
            np.median(np.abs(session.measure(part, "simulate", 100, 0, "").mean_time - 400))
            for part in (cases[:100], cases[-100:])
        )
    assert last < first * 0.6


def test_too_small_or_large_a_budget_is_named():
    with pytest.raises(tracker.TrackerError, match="would pay for about"):
        tracker.train("adaptive", arch="value", budget="50G")
    with pytest.raises(tracker.TrackerError, match="too few runs"):
        tracker.train("adaptive", arch="value", budget=500)


def test_many_worlds_fill_their_ranges_and_are_scored_on_others(trained, stocked, rows):
    worlds = {"train": set(), "scoring": set()}
    for purpose, parameters in rows("SELECT DISTINCT purpose, parameters FROM runs"):
        worlds.get(purpose, set()).add(parameters)
    assert len(worlds["train"] & worlds["scoring"]) == 1  # the default world, of the other model
    drawn = pd.DataFrame(map(json.loads, worlds["train"]))
    assert set(drawn["agents"]) == set(range(5, 13))
    assert set(drawn["site_qualities"].map(len)) == {2, 3, 4, 5, 6}
    assert 100 <= drawn["site_distance"].min() < 102 < 198 < drawn["site_distance"].max() <= 200
    assert rows("SELECT count(*) FROM starts WHERE len(agents) <> (parameters->>'agents')::INT") == [(0,)]
    assert trained[1].unseen_worlds["drawn"] == 8
    assert trained[1].unseen_worlds["median_error"] < 0.3


def test_predictions_match_simulation_and_simulate_nothing(trained, stocked):
    starts, before = starts_of("random"), tracker.status().runs
    prediction = tracker.predict(starts)
    assert (prediction.mlflow_run_id, tracker.status().runs) == (trained[2].mlflow_run_id, before)
    said, found = prediction.to_frame(), tracker.simulate(starts, runs=500).to_frame()
    assert said["start"].tolist() == found["start"].tolist()
    assert (said["mean_time"] / found["mean_time"] - 1).abs().median() < 0.12
    assert (said["p_success"] - found["success_rate"]).abs().mean() < 0.08
    assert ((said["p_slow"] > 0.5) == (said["mean_time"] > 400)).all()
    shuffled = tracker.predict(starts.sample(frac=1, random_state=0)).to_frame().set_index("start")
    np.testing.assert_allclose(shuffled.loc[said["start"], "mean_time"], said["mean_time"], rtol=1e-4)


def test_the_command_flags_a_strange_start(stocked, cli):
    Path("starts.csv").write_text(
        "start,state,site,x,y\n" + "[b],observe\n" * 10 + "far,travel_hub_recruit,0,900,0\n" * 10
    )
    results = json.loads(cli("predict starts.csv --json --slow-threshold 5000").stdout)["results"]
    assert [each["start"] for each in results] == ["[b]", "far"]
    assert results[1]["unfamiliar"] is True
    assert results[0]["mean_time"] == pytest.approx(623, rel=0.2)
    assert results[0]["p_slow"] < 0.01
    assert "[b]" in cli("predict starts.csv").stdout


def test_a_start_at_quorum_gets_the_exact_answer(stocked):
    states, sites = ["recruit"] * 6 + ["observe"] * 4, [[site] * 6 + [None] * 4 for site in (0, 3)]
    starts = pd.DataFrame({"start": np.repeat([0, 1], 10), "state": states * 2, "site": sites[0] + sites[1]})
    said = tracker.predict(starts).to_frame()[["mean_time", "p_slow", "p_success", "unfamiliar"]]
    assert said.to_numpy().tolist() == [[0, 0, 1, False], [0, 0, 0, False]]


def test_the_latest_model_that_knows_the_worlds_is_chosen(trained, stocked):
    prediction = tracker.predict(observers(10, 6), parameters={"site_qualities": [0.4, 0.9]})
    assert prediction.mlflow_run_id == trained[1].mlflow_run_id
    assert len({400, *prediction.columns["slow_threshold"]}) == 3
    with pytest.raises(tracker.TrackerError, match=r"\(agents=6\) is outside.*world \(default\)"):
        tracker.predict(observers(6), run=trained[2].mlflow_run_id)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"agents": 13}, "agents=5:12"),
        ({"site_distance": 99}, "site_distance=100:200"),
        ({"site_qualities": [0.1, 0.9]}, "site_qualities=0.15:1"),
        ({"site_qualities": [0.5] * 7}, "2 to 6 of them"),
        ({"p_recruit": 0.2}, "trained in the world"),
        ({"site_positions": [150, 0, 0, 150]}, "trained in the world"),
    ],
)
def test_a_world_outside_the_training_is_refused(trained, change, cause):
    world = {"site_qualities": [0.5, 0.9], **change}
    with pytest.raises(tracker.TrackerError, match=cause):
        tracker.predict(parameters=world, run=trained[1].mlflow_run_id, workspace=trained[0])


def test_the_command_in_a_refusal_trains_a_model_that_serves(cli):
    starts, world = observers(4, 6), {"site_qualities": [1, 0.5], "speed": 7.5}
    with pytest.raises(tracker.TrackerError) as refusal:
        tracker.predict(starts, parameters=world, workspace="my runs")
    words = shlex.split(str(refusal.value).partition("with: tracker")[2])
    done = cli(shlex.join(words) + " --budget 300k --epochs 1 --test-starts 5 --no-precise")
    assert "Calibration error" in done.stdout, done.stderr
    assert len(tracker.predict(starts, parameters=world, workspace="my runs").results) == 2


def test_a_model_of_another_version_or_with_damaged_weights_is_refused(
    trained, stocked, workspace, monkeypatch
):
    (workspace / "artifacts" / trained[2].mlflow_run_id / "artifacts" / "weights.safetensors").write_text("x")
    with pytest.raises(tracker.TrackerError, match="damaged"):
        tracker.predict()
    monkeypatch.setattr("tracker.sim.hub_swarm.model.HubSwarm.outlook_version", "2")
    with pytest.raises(tracker.TrackerError, match="inputs of another version"):
        tracker.predict()
    monkeypatch.setattr("tracker.sim.hub_swarm.model.HubSwarm.version", "2")
    with pytest.raises(tracker.TrackerError, match="version 1 of hub_swarm"):
        tracker.predict()


def test_a_default_budget_stops_at_a_number_of_starts(monkeypatch):
    monkeypatch.setattr("tracker.sampling.blends._MOST_STARTS_BY_DEFAULT", 300)
    with StateSession("test") as session:
        dataset = training_set(
            session, request(session, parse_blend("adaptive", "train"), "train"), with_origin=True
        )
    assert len(dataset.cases) == 300


def test_the_example_in_the_manual(stocked):
    page, names = (Path(__file__).parents[2] / "docs" / "predicting.md").read_text(encoding="utf-8"), {}
    exec(page.partition("```python")[2].partition("```")[0], names)
    assert names["prediction"]["p_success"][0] > 0.9
