"""Imports of the frames that Mesa's `batch_run` returns."""

from pathlib import Path

import mesa
import pandas as pd
import pytest
from mesa.experimental.scenarios import Scenario

from tracker import TrackerError
from tracker.importing import read_runs

REPORTERS = ["double", "size", "gap"]


class Growth(mesa.Model):
    """Gains an agent each step, so a mean over agents' rows would be biased."""

    def __init__(self, n=1, rule="add", width=5, cap=None, seed=None, rng=None, scenario=None):
        super().__init__(rng=0)
        n = scenario.n if scenario else n
        self.datacollector = mesa.DataCollector(
            {
                "double": lambda _: 2 * n,
                "size": lambda model: len(model.agents),
                "gap": lambda _: n - 1 or None,
            },
            {"wealth": "unique_id", "alive": lambda _: 1},
        )
        mesa.Agent.create_agents(self, n)
        self.datacollector.collect(self)

    def step(self):
        mesa.Agent(self)
        self.datacollector.collect(self)


def run_batch(seeds=(11, 12), **parameters):
    rows = mesa.batch_run(
        Growth, parameters, rng=seeds, max_steps=2, data_collection_period=1, display_progress=False
    )
    return pd.DataFrame(rows)


def run_batch_as_mesa_3_3(iterations=2, **parameters):
    """Before 3.4, a frame had no seed column of its own, and `seed` was an ordinary parameter."""
    renamed = {"width" if name == "seed" else name: values for name, values in parameters.items()}
    frame = run_batch([None] * iterations, **renamed).drop(columns="seed")
    return frame.rename(columns={"width": "seed"}) if "seed" in parameters else frame


def read_as_csv(frame, **options):
    Path("runs.csv").write_text(frame.to_csv())
    return read_runs("runs.csv", **options)


def get_columns(runs):
    return list(runs.inputs), list(runs.outputs)


def get_content(runs):
    outputs = {name: repr(values.tolist()) for name, values in runs.outputs.items()}
    return repr(runs.inputs), outputs, runs.steps.tolist(), list(runs.failures)


@pytest.mark.parametrize(("run", "seed_columns"), [(run_batch, {"seed"}), (run_batch_as_mesa_3_3, set())])
def test_a_frame_with_steps_and_agents(run, seed_columns):
    frame = run(rule=["add", "mix"], n=[1, 3])
    runs = read_runs(frame, reduce="mean")
    assert runs.format == "Mesa batch_run frame"
    assert runs.inputs == {"rule": ["add", "add", "mix", "mix"] * 2, "n": [1, 3] * 4}
    assert runs.outputs["size"].tolist() == [2, 4] * 4
    assert list(runs.outputs) == REPORTERS
    assert list(runs.failures) == [0, 2, 4, 6]
    assert set(runs.ignored) == {"RunId", "iteration", "AgentID", "wealth", "alive"} | seed_columns
    assert get_content(read_as_csv(frame.sample(frac=1, random_state=0), reduce="mean")) == get_content(runs)
    with pytest.raises(TrackerError, match="wealth differs between the agents"):
        read_runs(frame, outputs=["wealth"])
    with pytest.raises(TrackerError, match="already has step"):
        read_runs(pd.concat([frame, frame]))


@pytest.mark.parametrize(
    ("run", "parameters", "inputs"),
    [
        (run_batch, {"n": [2, 3], "width": 7}, ["n", "width"]),
        (run_batch, {"n": 2}, ["n"]),
        (run_batch, {"n": [2, 3], "cap": [None, 4]}, ["n", "cap"]),
        (run_batch, {"seeds": None, "n": [2, 3]}, ["n"]),
        (run_batch, {"seeds": [None] * 2, "n": [2, 3], "width": 7}, ["n", "width"]),
        (run_batch, {"seeds": 5, "n": [2, 3], "rule": ["add", "mix"]}, ["n", "rule"]),
        (run_batch, {"seed": 0, "n": [2, 3]}, ["n"]),
        (run_batch_as_mesa_3_3, {"width": 7, "n": [2, 3], "rule": "add"}, ["width", "n", "rule"]),
        (run_batch_as_mesa_3_3, {"iterations": 1, "seed": [1, 2], "n": [2, 3]}, ["n"]),
        (run_batch_as_mesa_3_3, {"n": [2, 3], "cap": [None, 4]}, ["n", "cap"]),
    ],
)
def test_parameters_that_the_data_determine(run, parameters, inputs):
    frame = run(**parameters)
    assert get_columns(read_runs(frame)) == (inputs, REPORTERS)
    assert get_content(read_as_csv(frame)) == get_content(read_runs(frame))


def test_a_swept_rng_is_no_input():
    frame = run_batch_as_mesa_3_3(iterations=1, n=[2, 3], seed=[1, 2]).rename(columns={"seed": "rng"})
    assert get_columns(read_runs(frame)) == (["n"], REPORTERS)


@pytest.mark.parametrize(
    ("parameters", "inputs"),
    [
        ({"n": [2, 3], "width": 7}, ["n", "width"]),
        ({"iterations": 1, "n": [2, 3]}, ["n"]),
        ({"n": [2, 3], "seed": None, "cap": 7}, ["n", "cap"]),
    ],
)
def test_parameters_that_the_data_leave_ambiguous(parameters, inputs):
    frame = run_batch_as_mesa_3_3(**parameters)
    with pytest.raises(TrackerError, match=f"Perhaps: --input {' --input '.join(inputs)} --output double"):
        read_runs(frame)
    assert get_columns(read_runs(frame, inputs=inputs)) == (inputs, REPORTERS)
    assert get_columns(read_runs(frame, outputs=REPORTERS)) == (inputs, REPORTERS)


@pytest.mark.parametrize(("n", "first_run"), [(2, 0), ([2, 2, 3], 0), ([2, 3], 1)])
def test_a_reporter_is_not_guessed_to_be_a_parameter(n, first_run):
    frame = run_batch_as_mesa_3_3(n=n)
    with pytest.raises(TrackerError, match="whether these are inputs or outputs: n, double"):
        read_runs(frame[frame["RunId"] >= first_run])


def test_the_fields_of_scenarios_are_inputs():
    scenarios = [Scenario(n=2, rate=0.1), Scenario(n=3, rate=0.1), Scenario(n=3, rate=0.7)]
    runs = read_runs(run_batch(scenario=scenarios))
    assert runs.inputs == {"n": [2, 3, 3] * 2, "rate": [0.1, 0.1, 0.7] * 2}
    assert list(runs.outputs) == REPORTERS and runs.outputs["double"].tolist() == [4, 6, 6] * 2
    with pytest.raises(TrackerError, match="memory address"):
        read_as_csv(run_batch(scenario=scenarios))
