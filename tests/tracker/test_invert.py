import json
import shutil
from math import cos, sin
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from PIL import Image

import tracker
from tracker import TrackerError
from tracker.sim.registry import MODELS

MODEL = """
def run(rate=0.5, count=10, rule="add", idle=0.5, offset=0.0):
    if 0.6 < rate < 0.62:
        raise ValueError("resonance")
    return {"level": offset + (count + 10 * rate if rule == "add" else -count * rate)}
"""
VARY = {"rate": (0.0, 1.0), "count": (1, 20), "rule": ["add", "scale"], "idle": (0.1, 10, "log")}


def arm(a, b):
    return [cos(a + b) + sin(a) * sin(b), sin(a + b) + cos(a) * sin(b)]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, limit_fit_steps, select_size):
    folder = tmp_path_factory.mktemp("fitted")
    (folder / "model.py").write_text(MODEL)
    place = {"workspace": folder / "tracker-workspace", "progress": False}
    tracker.sweep("arm", model="arm", points=3_000, plot=False, **place)
    own = f"{folder}/model.py:run"
    tracker.sweep("mine", model=own, points=1_000, vary=VARY, parameters={"offset": 100}, plot=False, **place)
    for name, step_count in (("arm", 750), ("mine", 300)):
        with limit_fit_steps(select_size(short=step_count, long=None)):
            tracker.fit(name, **place)
    return folder


@pytest.fixture
def fitted(prepared):
    shutil.copytree(prepared, ".", dirs_exist_ok=True)


def logged():
    client = MlflowClient("sqlite:///" + str(Path("tracker-workspace/mlflow.db").resolve()))
    return client.search_runs([each.experiment_id for each in client.search_experiments()])


def test_a_target_gets_distinct_candidates_from_the_stored_fit(fitted, cli):
    result = json.loads(cli("invert ARM --target P1=0.3 --target p2=1 --json").stdout)
    [answer] = result["results"]
    assert answer["reachable"] and set(answer["unpinned"]) == {"a", "b"}
    points = np.array([list(each["parameters"].values()) for each in answer["candidates"]])
    assert len(points) == 5 and np.sort(np.abs(points[:, None] - points).max(axis=2))[:, 1].min() > 0.2
    for each in answer["candidates"]:
        assert arm(**each["parameters"]) == pytest.approx([0.3, 1], abs=0.01)
        assert arm(**each["parameters"]) == pytest.approx(list(each["predicted"].values()), abs=0.01)
        assert each["simulated"] is None
    assert result["runs_simulated"] == 0 and len(logged()) == 2
    assert Image.open(result["plot"]).width > 500


def test_outputs_that_never_occur_together_are_out_of_reach(fitted, cli):
    assert "Out of reach" in cli("invert arm --target p1=0.9 --target p2=1.8").stdout
    alone = pd.DataFrame({"p1": [0.9, None], "p2": [None, 1.8]})
    assert [each.reachable for each in tracker.invert("arm", targets=alone, plot=False).results] == [
        True,
        True,
    ]


def test_a_pinned_parameter_stays_and_the_other_makes_up(fitted):
    [answer] = tracker.invert("arm", {"p1": 0.4}, parameters={"a": "1"}, plot=False).results
    assert "a" not in answer.unpinned and len(answer.candidates) == 4
    for each in answer.candidates:
        assert each.parameters["a"] == pytest.approx(1, abs=1e-12)
        assert arm(**each.parameters)[0] == pytest.approx(0.4, abs=0.01)


def test_a_budget_stores_its_runs_and_reuses_them(fitted, rows):
    targets = pd.DataFrame(
        [arm(*each) for each in np.random.default_rng(0).uniform(-6, 6, (20, 2))], columns=["p1", "p2"]
    )
    first, again = (tracker.invert("arm", targets=targets, budget=3, plot=False) for _ in range(2))
    assert 20 <= first.runs_simulated == again.runs_reused <= 60 and again.runs_simulated == 0
    assert rows("SELECT count(*) FROM runs WHERE purpose = 'search'") == [(first.runs_simulated,)]
    assert first.results == again.results
    found = [arm(**each.candidates[0].parameters) for each in first.results]
    assert np.median(np.abs(found - targets.to_numpy())) < 2e-5
    checked = [each for answer in first.results for each in answer.candidates if each.simulated]
    assert len(checked) >= 20
    for each in checked:
        assert list(each.simulated.values()) == pytest.approx(arm(**each.parameters), abs=1e-12)


def test_the_latest_answer_to_each_question_is_in_sql_and_follows_its_dataset(fitted, rows):
    for count in (5, 2):
        [answer] = tracker.invert("arm", {"p1": 0.3}, candidates=count, plot=False).results
    tracker.invert("mine", 95, candidates=1, parameters={"idle": 1}, plot=False)
    query = "SELECT (parameters->>'a')::DOUBLE, predicted['p1'] FROM candidates WHERE wanted['p1'] = 0.3"
    expected = [(each.parameters["a"], each.predicted["p1"]) for each in answer.candidates]
    assert rows(f"{query} ORDER BY rank") == expected and len(expected) == 2
    for _ in range(2):
        tracker.merge("tracker-workspace", workspace="other")
    assert rows(f"{query} ORDER BY rank", "other") == expected
    tracker.prune(forget=["arm"], yes=True)
    assert rows("SELECT dataset, pinned->>'idle' FROM candidates") == [("mine", "1.0")]
    assert rows("SELECT count(*) FROM _candidate") == [(1,)]


def test_a_dataset_is_a_table_in_sql(fitted):
    pd.testing.assert_frame_equal(
        tracker.sql("FROM Mine"), tracker.dataset("mine").to_frame(), check_dtype=False
    )
    assert tracker.sql("WITH arm AS (SELECT 7 AS x) FROM arm")["x"].tolist() == [7]


def test_a_spreadsheets_file_gives_the_answers_of_a_clean_one(fitted, cli):
    Path("clean.csv").write_text("name,p1,p2\n=cmd,0.5,-0.25\nopen,,1.5\n")
    Path("saved.csv").write_bytes(
        "\ufeffMy targets;;\r\n;;\r\nName;P1;P2\r\n=cmd;0,5;-0,25\r\nopen;;1,5\r\n;;\r\n".encode()
    )
    clean, saved = (
        cli(f"invert arm --targets {each}.csv --format csv").stdout for each in ("clean", "saved")
    )
    assert clean == saved
    header, first, *_ = clean.replace('"', "").splitlines()
    assert header.startswith("target,rank,reachable,verdict,a,b,") and first.startswith("'=cmd,1,true")


def test_own_model_in_its_own_units_with_whole_numbers_and_levels(fitted, caplog):
    result = tracker.invert("mine", 95, budget=4, model="model.py:run")
    [answer] = result.results
    for each in answer.candidates:
        rate, count, rule = (each.parameters[name] for name in ("rate", "count", "rule"))
        assert type(count) is int and rule == "scale" and rate * count == pytest.approx(5, abs=0.3)
    assert answer.candidates[0].simulated["level"] == pytest.approx(95, abs=0.01)
    assert {"idle", "count"} <= set(answer.unpinned) and "rule" not in answer.unpinned
    assert result.fixed["offset"] == 100 and "failed, and are left out" in caplog.text
    assert not tracker.invert("mine", 95, parameters={"rule": "ADD"}, plot=False).results[0].reachable


def test_a_check_that_fails_does_not_stop_the_answer(fitted):
    pins = {"rule": "add", "count": 5, "idle": 1}
    result = tracker.invert("mine", 111.1, parameters=pins, budget=1, model="model.py:run", plot=False)
    assert result.runs_failed == 1 and "resonance" in result.commonest_failure
    assert result.results[0].candidates[0].simulated is None


def test_a_budget_needs_the_very_model_of_the_sweep(fitted, caplog):
    assert tracker.invert("mine", 95, plot=False) and "before an edit" not in caplog.text
    with pytest.raises(TrackerError, match=r"Add: --model model\.py:run"):
        tracker.invert("mine", 95, budget=1)
    with pytest.raises(TrackerError, match="not by arm"):
        tracker.invert("mine", 95, budget=1, model="arm")
    Path("model.py").write_text(MODEL.replace("10 * rate", "20 * rate"))
    with pytest.raises(TrackerError, match="has changed since mine was made"):
        tracker.invert("mine", 95, budget=1, model="model.py:run")
    assert tracker.invert("mine", 95, plot=False) and "before an edit to the code in model.py" in caplog.text


def test_a_dataset_that_is_made_again_is_fitted_again(fitted, brief_fits):
    before = tracker.invert("arm", {"p1": 0.5}, plot=False)
    tracker.sweep("arm", model="sine", points=50, plot=False)
    after = tracker.invert("arm", 0.1, plot=False)
    assert after.mlflow_run_id != before.mlflow_run_id
    assert after.results[0].candidates[0].parameters == {"x": pytest.approx(0.0242, abs=0.005)}


@pytest.mark.parametrize(
    "method", ["fm", "rm", "RM+FM", "variational --alpha 0.5", "amf+", "nearest", "random"]
)
def test_the_papers_methods_fit_log_and_answer(fitted, cli, method):
    name, epochs = method.split()[0], "" if method in ("amf+", "nearest", "random") else "--epochs 3"
    fit = json.loads(cli(f"fit arm --method {method} {epochs} --learner-seed 4 --json").stdout)
    run = logged()[0]
    assert run.info.run_id == fit["mlflow_run_id"] and run.info.status == "FINISHED"
    assert run.data.params["learner_seed"] == "4" and run.data.metrics["rows"] == 3_000
    line = f"invert arm --target p1=0.3 --target p2=1 --method {name} --budget 4 --no-plot --json"
    result = json.loads(cli(line).stdout)
    assert result["mlflow_run_id"] == fit["mlflow_run_id"] and 1 <= result["runs_simulated"] <= 4
    candidates = result["results"][0]["candidates"]
    for each in candidates:
        assert list(each["simulated"].values()) == pytest.approx(arm(**each["parameters"]))
    assert not tracker.compare().runs


def test_an_imported_file_needs_no_simulator(limit_fit_steps, select_size):
    density = np.repeat(np.arange(10, 101, 10), 30)
    share = 1 / (1 + np.exp((59 - density) / 2))
    burnt = 100 * (share + np.random.default_rng(0).normal(size=300) * 0.3 * share * (1 - share))
    frame = pd.DataFrame({"density": density, "% burnt": burnt})
    tracker.import_runs("forest", frame, inputs=["density"], outputs=["% burnt"], plot=False)
    with limit_fit_steps(select_size(short=300, long=None)):
        tracker.fit("forest")
    near, far, between = tracker.invert("forest", targets=pd.DataFrame({"% burnt": [65, 150, 30]})).results
    assert between.candidates[0].standard_error["% burnt"] > 2 * near.candidates[0].standard_error["% burnt"]
    assert near.verdict == "on average" and not near.unpinned
    assert [each.parameters["density"] for each in near.candidates] == [pytest.approx(60, abs=1.5)]
    assert 3 < near.candidates[0].spread["% burnt"] < 14
    assert not far.reachable and far.candidates[0].predicted["% burnt"] == pytest.approx(100, abs=1)
    # Low densities all burn next to nothing, but their runs hardly scatter, so they can be told apart.
    [low] = tracker.invert("forest", 0.5, plot=False).results
    assert all(abs(each.predicted["% burnt"] - 0.5) < each.spread["% burnt"] for each in low.candidates)
    with pytest.raises(TrackerError, match="no simulator"):
        tracker.invert("forest", 65, budget=1)


def test_an_output_that_spans_decades_is_met_at_its_small_end_too(brief_fits):
    tracker.sweep("growth", model=lambda x=0.5: 10 ** (12 * x), vary={"x": (0.0, 1.0)}, plot=False)
    small, negative, vast = tracker.invert(
        "growth", targets=pd.DataFrame({"output": [1e3, -5, 1e308]})
    ).results
    assert [each.parameters["x"] for each in small.candidates] == [pytest.approx(0.25, abs=1e-3)]
    assert small.candidates[0].predicted["output"] == pytest.approx(1e3, rel=0.01)
    assert negative.verdict == vast.verdict == "out of reach"


def test_a_model_that_takes_a_generator_is_not_trusted_to_be_deterministic():
    def rarely_noisy(rng, x=0.5):
        return x + (rng.normal() if x > 0.99 else 0)

    for model, deterministic in [(rarely_noisy, False), (lambda x=0.5: x, True)]:
        made = tracker.sweep("line", model=model, vary={"x": (0.0, 0.9)}, points=20, plot=False)
        assert "identical outputs" in made.notes[0]
        assert tracker.fit("line", method="nearest").deterministic == deterministic


def test_a_region_where_runs_fail_is_not_suggested(brief_fits):
    def holed(x=0.5):
        return {"y": np.nan if 0.4 < x < 0.6 else x}

    tracker.sweep("holed", model=holed, vary={"x": (0.0, 1.0)}, plot=False)
    [answer] = tracker.invert("holed", 0.5, plot=False).results
    assert not answer.reachable
    assert all(abs(each.parameters["x"] - 0.5) > 0.08 for each in answer.candidates)


def test_a_picture_is_answered_and_shown_beside_a_stored_run(cli, rows, brief_fits):
    tracker.sweep("eddies", model="turbulence", points=500, plot=False)
    model = MODELS["turbulence"]
    world = model.resolve({"coupling": 0.3, "roughness": 0.01})
    Image.fromarray(model.pictures(world, 5)[0]).resize((700, 700)).save("shown.jpg")
    result = json.loads(cli("invert eddies --image shown.jpg --out both.png --json").stdout)
    found = model.resolve(result["results"][0]["candidates"][0]["parameters"])
    assert model.simulate(found, 6)[1] == pytest.approx(model.simulate(world, 5)[1], abs=0.05)
    assert Image.open("both.png").width > 800
    assert rows("SELECT count(*) FROM runs WHERE purpose = 'search'") == [(1,)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("invert arm", "exactly one of"),
        ("invert arm --target p1=1 --targets a.csv", "exactly one of"),
        ("invert nothing --target p1=1", "Unknown dataset"),
        ("invert arm --target p3=1", "Unknown output"),
        ("invert arm --target p1=1 --set a=7", "a cannot be pinned at '7'"),
        ("invert arm --target p1=1 --set c=1", "Unknown parameter"),
        ("invert mine --target 1 --set count=2.5", "whole numbers"),
        ("invert mine --target 1 --set rule=other", "one of add, scale"),
        ("invert mine --target 1 --set offset=3", "Every run of mine has offset=100"),
        ("invert arm --target p1=1 --candidates 0", "candidates cannot be 0"),
        ("invert arm --target p1=1 --budget -1", "budget cannot be -1"),
        ("invert arm --target p1=1 --budget 101 --method random", "from 0 to 100."),
        ("invert arm --image a.png", "needs a sweep of turbulence or flocking"),
        ("fit arm --method best", "Unknown method"),
        ("fit arm --alpha 0.5", "has no alpha"),
        ("fit arm --method variational --alpha 2", "from 0 to 1"),
    ],
)
def test_bad_input_names_its_cause(prepared, cli, line, cause):
    result = cli(f"{line} --workspace {prepared}/tracker-workspace")
    assert result.exit_code == 1 and cause in result.stderr


def test_datasets_that_cannot_be_fitted_are_refused():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.random((30, 21)), columns=[*(f"x{each}" for each in range(20)), "y"])
    for name, frame, cause in [
        ("few", wide[:9], "a fit needs 10"),
        ("still", wide.assign(**dict.fromkeys(wide.columns[:20], 1)), "No parameter varies"),
        ("wide", wide, "AMF\\+ cannot search 20 dimensions"),
    ]:
        tracker.import_runs(name, frame, inputs=list(wide.columns[:20]), outputs=["y"], plot=False)
        with pytest.raises(TrackerError, match=cause):
            tracker.fit(name, method="amf+")
