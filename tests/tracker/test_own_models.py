import importlib
import inspect
import json
import runpy
import sys
from enum import Enum
from pathlib import Path

import numpy as np
import pytest

import tracker
from tracker.sim.user.signature import Signature

EXAMPLES = Path(__file__).parents[2] / "examples"
OUTBREAK = f"{EXAMPLES / 'stepwise.py'}:Outbreak"


def sweep(model, **options):
    return tracker.sweep(
        "d", model=model, plot=False, **{"points": 4, "vary": {"x": (0, 1)}, "workers": 1, **options}
    )


@pytest.mark.parametrize("name", ["function.py", "mesa_model.py"])
def test_the_command_at_the_top_of_an_example(name, cli):
    [line] = [each for each in (EXAMPLES / name).read_text().splitlines() if each.startswith("tracker ")]
    line = line.removeprefix("tracker ").replace("examples/", f"{EXAMPLES}/")
    result = json.loads(cli(f"{line} --json --points 20 --workers 1 --no-plot").stdout)
    assert (result["runs_simulated"], result["runs_failed"], result["notes"]) == (20, 0, [])


def test_every_shared_generator_is_seeded_for_each_run():
    Path("sim.py").write_text(
        "import random, numba, numpy as np\n"
        "compiled = numba.njit(lambda: np.random.random())\n"
        "def run(rng, seed, x=0.5):\n"
        "    return dict(a=random.random(), b=np.random.rand(), c=rng.random(), d=compiled(),\n"
        "                e=np.random.RandomState(seed).rand(), f=hash('text') % 1000 + seed)\n"
    )
    one = sweep("sim.py:run", runs=3, workers=1, workspace="one")
    two = sweep("sim.py:run", runs=3, workers=2, workspace="two")
    assert one.to_frame().equals(two.to_frame())
    assert len(set(one.to_frame()[list("abcdef")].to_numpy().ravel())) == 72
    assert one.notes == []


@pytest.mark.parametrize(
    ("source", "note"),
    [
        ("def run(x=0): return np.random.default_rng().random()", "is not repeatable"),
        (
            "NOISE = np.random.default_rng().random()\ndef run(rng, x=0): return NOISE + rng.random()",
            "is not rep",
        ),
        ("seen = []\ndef run(x=0): return seen.append(x) or len(seen)", "is not repeatable"),
        ("def run(x=0): return np.random.default_rng(42).random()", "identical outputs for every seed"),
    ],
)
def test_the_trial_reports_on_randomness(source, note):
    Path("m.py").write_text(f"import numpy as np\n{source}")
    [said] = sweep("m.py:run").notes
    assert note in said


@pytest.mark.parametrize(
    ("source", "model", "message"),
    [
        ("", "absent.py:run", "There is no file absent.py"),
        ("def other(): ...", "m.py:run", "m.py has no run. It defines: other."),
        ("def other(): ...", "m.py", "as m.py:OBJECT. It defines: other."),
        ("def run(:", "m.py:run", "SyntaxError.*line 1"),
        ("\nimport nowhere", "m.py:run", r"No module named 'nowhere' \(m.py, line 2\)"),
        ("class run:\n    def step(self): ...", "m.py:run", "it needs start, done, features"),
        ("def run(x=0): return {'y': [1, 2]}", "m.py:run", r"gave \[1, 2\] for y"),
        ("def run(x=0): pass", "m.py:run", "returned None. Return a dict"),
        ("def run(size, x=0): pass", "m.py:run", "size has no default"),
        ("def run(xx=0): pass", "m.py:run", "Did you mean xx"),
        ("import tracker\ntracker.simulate(model='m.py:run')", "m.py:run", "__main__"),
    ],
)
def test_a_model_that_cannot_run_is_refused(source, model, message, workspace):
    Path("m.py").write_text(source)
    with pytest.raises(tracker.TrackerError, match=message):
        sweep(model)
    assert not workspace.exists()


def test_a_model_in_a_package_finds_its_relatives():
    Path("lab/models").mkdir(parents=True)
    Path("lab/__init__.py").write_text("GAIN = 2")
    Path("lab/models/lab.py").write_text(
        "from .. import GAIN\nfrom .b import B\ndef run(x=0): return GAIN * B"
    )
    Path("lab/models/b.py").write_text("B = 3")
    assert set(sweep("lab/models/lab.py:run").to_frame()["output"]) == {6}


def test_parameters_reach_the_model_in_the_types_of_its_defaults():
    def model(N=3, n=0.5, rate=1, size: int = 2, on=False, label="a", pair=(1, 0.5), extra=None): ...

    signature = Signature.of(inspect.signature(model).parameters.values())
    given = {"N": "4.0", "n": 1, "RATE": "0.5", "on": "TRUE", "label": "07", "pair": "2,3", "extra": "a,b"}
    assert repr(signature.arguments(signature.resolve(given))) == repr(
        {
            "N": 4,
            "n": 1.0,
            "rate": 0.5,
            "size": 2,
            "on": True,
            "label": "07",
            "pair": (2, 3.0),
            "extra": ["a", "b"],
        }
    )
    for name, value in {
        "size": 2.5,
        "n": "nan",
        "N": "many",
        "on": "2",
        "rate": "0,5",
        "extra": object(),
    }.items():
        with pytest.raises(tracker.TrackerError, match=f"Parameter {name} cannot be"):
            signature.resolve({name: value})


def test_parameters_that_are_stored_as_text_or_lists_are_rebuilt():
    class Rule(Enum):
        FAIR = "a"
        GREEDY = 2

    ones, table = np.ones(2), {"z": 1.0, "a": 2}

    def model(rule=Rule.FAIR, path: Path | None = None, weights=ones, by=table, n: int | None = None): ...

    signature = Signature.of(inspect.signature(model).parameters.values())
    given = {"rule": "2", "path": Path("a.csv"), "weights": "1,2", "by": '{"a": 3, "z": 4}', "n": "5"}
    resolved = json.loads(json.dumps(signature.resolve(given)))
    assert (
        resolved
        == signature.resolve({**given, "rule": "greedy"})
        == signature.resolve({**given, "rule": Rule(2)})
    )
    wanted = [Rule.GREEDY, Path("a.csv"), np.array([1.0, 2.0]), {"z": 4.0, "a": 3}, 5]
    assert repr([signature.arguments(resolved)[name] for name in given]) == repr(wanted)


@pytest.mark.parametrize("in_file", [True, False])
def test_generators_that_are_imported_or_kept_in_globals_are_seeded_too(in_file, tmp_path, monkeypatch):
    source = (
        "import numpy as np, pydantic\nfrom random import random\nfrom numpy.random import normal\n"
        "from scipy.stats import norm\nRNG = np.random.default_rng(42)\n"
        "class Settings(pydantic.BaseModel):\n    gain: float = 1\n"
        "def run(x=0.5): return dict(a=random(), b=normal(), c=norm.rvs(), d=Settings().gain * RNG.random())"
    )
    Path("drawing.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    results = []
    for _ in range(2):
        exec(source, names := {"__name__": "__main__"})
        model = importlib.import_module("drawing").run if in_file else names["run"]
        model()
        results.append(sweep(model, points=20))
    sys.modules.pop("drawing", None)
    assert (results[0].notes, results[1].runs_simulated) == ([], 0)
    assert results[0].model == ("drawing.py:run" if in_file else "__main__:run")
    assert len(set(results[0].to_frame()[list("abcd")].to_numpy().ravel())) == 80


def test_a_stepwise_model_is_sampled_graphed_and_learnt(cli, rows):
    options = {"model": OUTBREAK, "parameters": {"villages": 3, "infection": 0.1}, "slow_threshold": 11}
    sampled = tracker.sample("informed_random", split="train", starts=20, runs=4, **options)
    assert sampled.starts > 20 and sampled.splits[0].success_rate == 1
    graph = tracker.graph("trajectory", starts=30, runs=4, **options)
    # Each step of each run is one transition.
    [(steps,)] = rows(
        "SELECT sum(steps) FROM runs SEMI JOIN (FROM starts WHERE condition = 'trajectory') USING (start_id) "
        "WHERE purpose = 'train' AND replicate < 4"
    )
    assert rows(f"SELECT sum(count) FROM edges WHERE source <= target AND graph = '{graph.digest}'") == [
        (steps,)
    ]

    sizes = {"starts": 300, "runs": 4, "test_starts": 8, "epochs": 4}
    for arch in ("gat", "value"):
        trained = tracker.train("random", arch=arch, **sizes, **options)
        assert len(trained.f1) == 4 and trained.f1_precise is None
        assert sum(trained.f1.values()) / 4 > 0.6
    Path("starts.csv").write_text("start,state\nfew,1 0 0\nmany,12 12 12\nnone,0 0 0\n")
    few, many, none = tracker.predict("starts.csv", **options).results
    truth = tracker.simulate("starts.csv", runs=200, **options).results
    assert [few.mean_time, many.mean_time] == pytest.approx([each.mean_time for each in truth[:2]], rel=0.3)
    assert none.mean_time == truth[2].mean_time == 0
    assert "stepwise.py:Outbreak version" in cli("compare").stdout


def test_a_stepwise_models_threshold_is_a_median_and_its_conditions_are_those_it_supports():
    class Countdown:
        def start(self, rng):
            return [int(rng.integers(1, 8))]

        def step(self, left, rng):
            left[0] -= 1

        def done(self, left):
            return left[0] == 0

        def features(self, left):
            return {"left": left[0]}

        def perturb(self, left, rng):
            return left

    assert tracker.sample("informed_random", starts=5, runs=1, model=Countdown).slow_threshold == 4
    with pytest.raises(tracker.TrackerError, match="no method `extreme`, which near_extremes needs"):
        tracker.graph("combined3", model=Countdown)
    with pytest.raises(tracker.TrackerError, match="cannot begin from a given state"):
        tracker.sample("random", model="fire")
    short = tracker.sweep("d", model=Countdown, vary={"max_steps": [1, 9]}, points=30, plot=False).to_frame()
    assert set(short[short.max_steps == 9].status) == {"done"}
    assert set(short[short.status == "timed_out"].success) == {0}


def test_models_describes_the_built_in_and_your_own(cli):
    listed = {each["name"]: each for each in json.loads(cli("models --json").stdout)["models"]}
    assert len(listed) == 10
    assert listed["fire"]["ranges"] == {"density": [0, 1]} and listed["fire"]["outputs"] == ["burnt"]
    assert "neighbours=8" in cli("models").stdout
    function = runpy.run_path(str(EXAMPLES / "function.py"))["exchange"]
    [own] = tracker.models(function).models
    assert (own.parameters["people"], own.outputs) == (200, ["gini", "richest"])
