"""Mesa classes with plain keywords. `make verify` also runs this file on earlier releases of Mesa."""

import inspect
from pathlib import Path

import mesa
import pytest

import tracker

SEEDED_MODEL = """
import mesa

class Model(mesa.Model):
    def __init__(self, x=0.5, scenario="baseline", seed=None):
        super().__init__(seed=seed)
        self.total = x + len(scenario)
        self.datacollector = mesa.DataCollector({"total": "total"})

    def step(self):
        self.total += self.random.random()
"""


def sweep_model(model, **options):
    defaults = {"points": 4, "vary": {"x": (0, 1)}, "workers": 1, "plot": False}
    return tracker.sweep("d", model=model, **defaults | options)


@pytest.mark.filterwarnings("ignore:The use of the `seed` keyword:FutureWarning")
def test_a_model_with_a_seed_matches_a_direct_run_and_prints_no_warning(capfd):
    Path("m.py").write_text(SEEDED_MODEL)
    result = sweep_model("m.py:Model", steps=3, parameters={"scenario": "lockdown"})
    assert (result.notes, result.runs_failed) == ([], 0)
    assert "Warning" not in capfd.readouterr().err
    exec(SEEDED_MODEL, namespace := {})
    for run in result.to_frame().itertuples():
        model = namespace["Model"](run.x, "lockdown", seed=run.run_id % 2**31)
        for _ in range(3):
            model.step()
        assert run.total == model.total


def test_a_model_that_takes_no_seed_is_repeatable():
    Path("m.py").write_text(
        "import mesa\n"
        "class M(mesa.Model):\n"
        "    def __init__(self, x=0.5):\n"
        "        super().__init__()\n"
        "        self.count = 0\n"
        "        self.dc = mesa.DataCollector({'r': lambda m: getattr(m, 'rng', m.random).random(),\n"
        "                                      'x': 'count', 't': lambda m: ''})\n"
        "    def step(self): self.count += 1\n"
    )
    result = sweep_model("m.py:M", steps=7)
    assert (result.notes, result.outputs) == ([], ["r", "x"])
    assert set(result.to_frame()["output_x"]) == {7}


def test_a_notebook_class_has_the_parameters_that_it_passes_on():
    class Town(mesa.Model):
        def __init__(self, width=20, height=20, density=0.8):
            super().__init__()
            self.datacollector = mesa.DataCollector({"population": lambda _: width * height * density})

    class SquareTown(Town):
        def __init__(self, size=5, **keywords):
            super().__init__(width=size, height=size, **keywords)

    frame = sweep_model(SquareTown, vary={"size": (3, 4)}, parameters={"density": 1}, steps=0).to_frame()
    assert frame["population"].tolist() == (frame["size"] ** 2).tolist()
    with pytest.raises(tracker.TrackerError, match="Did you mean density"):
        sweep_model(SquareTown, vary={"densty": (0, 1)})


@pytest.mark.skipif("rng" not in inspect.signature(mesa.Model.__init__).parameters, reason="Needs Mesa 3.")
def test_a_model_that_takes_a_simulator_has_its_events_fired(capfd):
    class Alarm(mesa.Model):
        def __init__(self, delay=1, simulator=None):
            super().__init__()
            simulator.setup(self)
            simulator.schedule_event_relative(self.ring, delay)
            self.has_rung = False
            self.datacollector = mesa.DataCollector({"has_rung": "has_rung"})

        def ring(self):
            self.has_rung = True

    frame = sweep_model(Alarm, vary={"delay": [2, 9]}, design="grid", steps=5).to_frame()
    assert frame[["has_rung", "steps"]].to_numpy().tolist() == [[1, 5], [0, 5]]
    assert "Warning" not in capfd.readouterr().err
