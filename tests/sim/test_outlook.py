import numpy as np
import pytest

from tracker.sim.contract import Batch
from tracker.sim.registry import find_model

MODEL = find_model("hub_swarm")
WORLDS = [
    {},
    {"agents": 40, "site_qualities": [0.2, 0.9]},
    {"agents": 30, "site_qualities": np.linspace(0.1, 1, 9).tolist()},
    {"p_return": 0, "p_explore": 0, "p_persist": 1, "p_assessed": 0, "site_qualities": [0, 1]},
    {"p_return": 1, "p_explore": 1, "p_persist": 0, "quorum": 0.9},
]


@pytest.mark.parametrize("world", WORLDS)
def test_an_outlook_ignores_the_order_of_agents_and_tells_starts_apart(world):
    parameters = MODEL.resolve(world)
    starts = MODEL.random_starts(parameters, np.arange(200))
    order = np.random.default_rng(0).permutation(parameters["agents"])
    shuffled = starts.reshape(200, -1, 5)[:, order].reshape(200, -1)
    figures = MODEL.outlook(parameters, starts)
    assert np.isfinite(figures).all()
    np.testing.assert_allclose(MODEL.outlook(parameters, shuffled), figures, atol=1e-5)
    assert len(np.unique(figures, axis=0)) == 200
    assert figures.shape[1] == MODEL.outlook(MODEL.resolve({}), np.zeros((1, 50))).shape[1]


def test_a_crowd_at_the_worst_of_many_sites_is_seen():
    parameters = MODEL.resolve({"agents": 4, "site_qualities": np.linspace(0.1, 1, 9).tolist()})
    figures = MODEL.outlook(parameters, np.array([[0, site, 0, 0, 0] * 4 for site in (0, 1)], float))
    assert np.isclose(figures, 0.1).any(axis=1).tolist() == [True, False]


def test_padding_changes_neither_runs_nor_states_nor_outlooks():
    parameters = MODEL.resolve({"agents": 5})
    starts = MODEL.random_starts(parameters, np.arange(50))
    found = []
    for each in (starts, np.hstack([starts, np.full((50, 15), np.nan)])):
        batch = Batch([parameters] * 50, each, np.arange(50), np.arange(50))
        results, states = MODEL.states_at(batch, np.ones(50, int), MODEL.run(batch).steps // 2)
        found.append(np.hstack([results.outputs, states[:, :25], MODEL.outlook(parameters, states)]))
    assert np.array_equal(*found)


def test_a_change_of_figures_comes_with_a_new_version():
    figures = MODEL.outlook(MODEL.resolve({}), MODEL.random_starts(MODEL.resolve({}), np.arange(100)))
    fingerprint = figures.sum(axis=0, dtype=float) @ np.cos(np.arange(figures.shape[1]))
    assert (MODEL.outlook_version, fingerprint) == ("1", pytest.approx(-277.16, abs=0.01))
