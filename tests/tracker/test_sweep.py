import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tracker
from tracker.axes import Axis
from tracker.sweeps.designs import design_points

AXES = [Axis("a", 1, 1000, log=True), Axis("b", 1, 4, whole=True), Axis("c", levels=["x", "y"])]


def sweep(model="sine", name="d", **options):
    return tracker.sweep(name, model=model, **{"plot": False, **options})


@pytest.mark.parametrize("design", ["uniform", "sobol"])
def test_a_larger_sweep_keeps_the_earlier_points(design):
    small, large = (sweep("arm", design=design, points=each) for each in (10, 25))
    assert (large.runs_simulated, large.runs_reused) == (15, 10)
    assert large.to_frame()[:10].equals(small.to_frame())
    assert sweep("arm", design=design, points=10, seed=1).runs_reused == 0


@pytest.mark.parametrize("design", ["lhs", "sobol"])
def test_an_even_design_fills_every_stretch_of_every_kind_of_axis(design):
    a, b, c = zip(*design_points(design, AXES, 64, seed=3), strict=True)
    assert sorted((np.log10(a) / 3 * 64).astype(int)) == list(range(64))
    assert [b.count(each) for each in (1, 2, 3, 4)] == [16] * 4
    assert c.count("x") == c.count("y") == 32


def test_a_grid_is_the_finest_that_fits():
    a, b, c = map(set, zip(*design_points("grid", AXES, 63, seed=0), strict=True))
    assert (len(a), b, c) == (7, {1, 2, 3, 4}, {"x", "y"})
    assert a >= {1, 10, 100, 1000}
    with pytest.raises(tracker.TrackerError, match="has 8 points"):
        design_points("grid", AXES, 7, seed=0)


def test_a_dataset_has_each_runs_own_parameters_and_outputs(cli, rows):
    result = json.loads(cli("sweep My-Curve --model sine --points 50 --runs 2 --json").stdout)
    assert [result[key] for key in ("points", "runs_simulated", "runs_reused", "runs_failed")] == [
        50,
        100,
        0,
        0,
    ]
    frame = tracker.dataset("my_curve").to_frame()
    assert np.allclose(frame["y"], frame["x"] + np.sin(2 * np.pi * frame["x"]) / 2)
    joined = "SELECT run_id, outputs['y'] FROM datasets JOIN runs USING (run_id) ORDER BY point, replicate"
    assert rows(joined) == list(zip(frame["run_id"], frame["y"], strict=True))
    assert len(np.unique(np.array(Image.open(result["plot"])))) > 50
    lines = cli("dataset my_curve --format csv").stdout.replace('"', "").splitlines()
    assert (lines[0], len(lines)) == ("x,y,point,replicate,run_id,status,steps,message", 101)


def test_a_point_that_comes_up_again_gets_runs_of_its_own():
    frame = sweep("fire", points=12, runs=2, vary={"neighbours": "4,8"}).to_frame()
    assert frame["run_id"].nunique() == frame["burnt"].nunique() == 24
    assert set(frame["neighbours"]) == {4, 8}


def test_reusing_a_name_points_it_at_the_new_runs_and_keeps_the_old():
    old = sweep(points=5)
    sweep("arm", points=3)
    assert [(each.name, each.model) for each in tracker.datasets()] == [("d", "arm")]
    assert len(old.to_frame()) == 5 and tracker.status().runs == 8


def test_setting_a_usual_axis_fixes_it():
    result = sweep("hub_swarm", points=5, parameters={"P-Explore": 0.02}, steps=50)
    assert result.inputs == ["p_assessed", "p_persist", "p_recruit", "p_return"]
    assert result.to_frame()["time"].max() == 50


def test_a_level_can_be_a_list_or_none():
    sites = sweep("hub_swarm", vary={"site_qualities": "[0.9,0.1],[0.5]"}, design="grid", steps=5)
    assert list(map(list, sites.to_frame()["site_qualities"])) == [[0.9, 0.1], [0.5]]
    rules = sweep("schelling", vary={"like_share": "None,0.3"}, design="grid", steps=2)
    assert rules.axes[0].levels == [None, 0.3]


def test_a_range_is_whole_only_where_the_model_and_the_bounds_both_are():
    Path("m.py").write_text("def run(a=1, b=1, c=1, d=1.0, e=1.0): return a")
    vary = {"a": "1:9", "b": "1.0:9", "c": "0:1", "d": "1:9", "e": "1:9:int:log"}
    axes = sweep("m.py:run", vary=vary, points=2).axes
    assert [axis.whole for axis in axes] == [True, False, False, False, True]


def test_names_stay_text_in_the_plot_and_the_csv(cli):
    Path("m.py").write_text("def run(k='a', x=0.5): return {'=1+$\\\\bad{$': 1 / (x < 0.8)}")
    result = sweep(
        "m.py:run", "../$\\oops$", vary={"k": ["=A1", "$\\no{$"], "x": (0, 1)}, points=9, plot=True
    )
    assert Path(result.plot).parent == Path("tracker-workspace/reports").resolve()
    header, *lines = cli(f"dataset '{result.name}' --format csv").stdout.replace('"', "").splitlines()
    assert header.startswith("k,x,'=1+") and any(line.startswith("'=A1") for line in lines)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary density=1:0", "two rising numbers"),
        ("--vary density=0:1:lg", ":log"),
        ("--vary density=0:1:log", "must begin above 0"),
        ("--vary density=0.5", "Give a range"),
        ("--vary density=0:2", "less than or equal to 1"),
        ("--vary size=10.5:20", "whole numbers"),
        ("--vary neighbours=4,5", "neighbours cannot be"),
        ("--vary densty=0:1", "Did you mean density"),
        ("--vary density=0:1 --vary Density=0:1", "two ranges"),
        ("--vary density=0:1 --set density=0.5", "both set and varied"),
        ("--set density=0.5", "Say what to vary"),
        ("--points 0", "points cannot be 0"),
        ("--points 1000000 --runs 1000", "past the limit"),
        ("--design spiral", "Unknown design"),
        ("--timeout 5", "is built in"),
        ("--steps 5", "no parameter for steps"),
        ("--plot nowhere/a.png", "no folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(options, message, cli, workspace):
    result = cli(f"sweep d --model fire {options}")
    assert (result.exit_code, workspace.exists()) == (1, False)
    assert message in result.stderr


def test_a_model_without_states_is_simulated_and_its_pictures_replayed(cli):
    [result] = tracker.simulate(model="turbulence", runs=2).results
    assert 0 < result.outputs["turbulent"] < 1 and result.success_rate is None
    assert "mean turbulent" in cli("simulate --model turbulence --runs 2").stdout
    assert Image.open(tracker.replay(result.first_run_id).file).size == (402, 400)
    [result] = tracker.simulate(model="sine", runs=1).results
    assert "can be drawn" in cli(f"replay {result.first_run_id}").stderr
