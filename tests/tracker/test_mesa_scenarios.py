"""Mesa models whose parameters are the fields of a `Scenario`."""

import mesa
import pytest
from mesa.examples import Schelling, WolfSheep
from mesa.examples.basic.schelling.model import SchellingScenario
from mesa.experimental.scenarios import Scenario

import tracker
from tracker.sim.contract import Failure
from tracker.sim.user.forms import Run
from tracker.sim.user.mesa_form import MesaClass
from tracker.sim.user.objects import Survey


class Weather(Scenario):
    rain: float = 1
    wind = 2


class StormWeather(Weather):
    def __init__(self, force: int = 3, **keywords):
        super().__init__(**keywords)
        self.wind = 10 * force


SHARED_SCENARIO = Weather(rain=4)


class Field(mesa.Model):
    def __init__(self, scenario: Weather):
        super().__init__(scenario=scenario)
        self.add_reporters()

    def add_reporters(self):
        self.datacollector = mesa.DataCollector(
            {
                "rain": lambda model: model.scenario.rain,
                "wind": lambda model: model.scenario.wind,
                "draw": lambda model: model.rng.random() + model.random.random(),
            }
        )


class DefaultInBody(Field):
    def __init__(self, scenario=None):
        super().__init__(scenario or Weather(rain=7))


class DefaultInSignature(Field):
    def __init__(self, scenario=SHARED_SCENARIO):
        super().__init__(scenario)


class Untyped(Field):
    def __init__(self, scenario=None):
        super().__init__(scenario or Scenario(rain=5.0, wind=6))


class CustomConstructor(Field):
    def __init__(self, scenario: StormWeather):
        super().__init__(scenario)


class PassesKeywords(DefaultInBody):
    def __init__(self, **keywords):
        super().__init__(**keywords)


class TakesSeed(Field):
    def __init__(self, scenario: Weather | None = None, seed=None):
        mesa.Model.__init__(self, seed=seed, scenario=scenario)
        self.add_reporters()


class TakesRng(Field):
    def __init__(self, wind=8, scenario=None, rng=None):
        mesa.Model.__init__(self, rng=rng, scenario=scenario or Weather(wind=wind, rng=rng))
        self.add_reporters()


class CreatesItsOwn(Field):
    def __init__(self, rain=9.0):
        super().__init__(Weather(rain=rain))


class UsesSharedScenario(Field):
    def __init__(self, rain=None):
        super().__init__(SHARED_SCENARIO)


class DerivesField(Field):
    def __init__(self, clouds=1, scenario=None):
        super().__init__(scenario or Weather(rain=2.0 * clouds))


@pytest.fixture
def run_model(monkeypatch):
    """Run a class through the adapter in this process, and undo its patch of `mesa.Model` afterwards."""
    original = mesa.Model.__init__
    monkeypatch.setattr(mesa.Model, "__init__", original)

    def run(model, seeds=(1,), **parameters):
        mesa.Model.__init__ = original
        adapter = MesaClass(model)
        resolved = adapter.signature.resolve({"steps": 0, **parameters})
        results = [adapter.attempt(Run(resolved, seed)) for seed in seeds]
        return [result.message if isinstance(result, Failure) else result.outputs for result in results]

    return run


@pytest.mark.parametrize(
    ("model", "rain", "wind"),
    [
        (Field, 1, 2),
        (DefaultInBody, 7, 2),
        (DefaultInSignature, 4, 2),
        (Untyped, 5, 6),
        (CustomConstructor, 1, 30),
        (PassesKeywords, 7, 2),
        (TakesSeed, 1, 2),
        (TakesRng, 1, 8),
        (CreatesItsOwn, 9, 2),
    ],
)
def test_fields_have_the_models_defaults_and_the_scenario_gets_the_seed(run_model, model, rain, wind):
    first, repeated, other = run_model(model, seeds=(1, 1, 2))
    assert (first["rain"], first["wind"]) == (rain, wind)
    reference = mesa.Model(rng=1)
    assert reference.rng.random() + reference.random.random() == first["draw"] == repeated["draw"]
    assert other["draw"] != first["draw"]
    [changed] = run_model(model, rain=0.5)
    assert (changed["rain"], changed["wind"]) == (0.5, wind)


def test_a_scenario_that_runs_share_is_not_modified(run_model):
    first, other = run_model(UsesSharedScenario, seeds=(1, 2))
    assert first["draw"] != other["draw"] and SHARED_SCENARIO.rng is None


def test_the_constructors_of_the_scenario_and_of_the_model_get_their_keywords(run_model):
    assert run_model(CustomConstructor, force=5)[0]["wind"] == 50
    assert run_model(TakesRng, wind=3)[0]["wind"] == 3
    with pytest.raises(tracker.TrackerError, match="Did you mean rain"):
        run_model(Field, rainn=1)


def test_an_argument_that_the_scenario_would_override_fails_the_run(run_model):
    assert "derives the scenario field rain=6.0" in run_model(DerivesField, clouds=3)[0]
    assert run_model(DerivesField, rain=6)[0]["rain"] == 6


def test_schelling_matches_a_direct_run():
    result = tracker.sweep(
        "d",
        model=Schelling,
        vary={"homophily": (0.3, 0.9)},
        points=4,
        steps=6,
        parameters={"width": 8},
        workers=1,
        plot=False,
    )
    assert result.notes == []
    for run in result.to_frame().itertuples():
        model = Schelling(SchellingScenario(homophily=run.homophily, width=8, rng=run.run_id % 2**31))
        while model.running and model.steps < 6:
            model.step()
        assert (run.happy, run.population, run.steps) == (model.happy, len(model.agents), model.steps)


def test_the_scheduled_events_of_wolf_sheep_regrow_its_grass(run_model):
    parameters = {"initial_sheep": 1, "initial_wolves": 1, "sheep_reproduce": 0, "grass_regrowth_time": 3}
    assert run_model(WolfSheep, steps=0, **parameters)[0]["Grass"] < 300
    assert run_model(WolfSheep, steps=12, **parameters)[0]["Grass"] > 390


def test_a_notebook_scenario_is_sent_to_workers_and_is_part_of_the_version():
    source = (
        "import mesa\nfrom mesa.experimental.scenarios import Scenario\n"
        "class Settings(Scenario):\n    x: float = 0\n    gain: int = 2\n"
        "class Model(mesa.Model):\n"
        "    def __init__(self, scenario: Settings):\n"
        "        super().__init__(scenario=scenario)\n"
        "        self.datacollector = mesa.DataCollector({'y': lambda m: m.scenario.x * m.scenario.gain})\n"
    )
    exec(source, namespace := {"__name__": "__main__"})
    result = tracker.simulate(model=namespace["Model"], parameters={"x": 0.5}, steps=0, runs=1, workers=1)
    assert result.results[0].outputs == {"y": 1}
    for gain, is_same in [(2, True), (3, False)]:
        exec(source.replace("= 2", f"= {gain}"), edited := {"__name__": "__main__"})
        assert (Survey(edited["Model"]).parts == Survey(namespace["Model"]).parts) == is_same
