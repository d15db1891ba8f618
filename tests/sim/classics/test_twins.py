"""Each compiled model against its slow twin."""

import classic_twins as twins
import numpy as np
import pytest

from tracker.sim.classics.eum import ACTORS
from tracker.sim.classics.kernels.flocking import fly


def assert_same_means(ours, theirs):
    """Each column's means are within 3.5 standard errors."""
    ours, theirs = np.array(ours), np.array(theirs)
    error = np.sqrt(ours.var(axis=0) / len(ours) + theirs.var(axis=0) / len(theirs))
    np.testing.assert_array_less(abs(ours.mean(axis=0) - theirs.mean(axis=0)), 3.5 * error)


@pytest.mark.parametrize(("density", "neighbours"), [(0.3, 8), (0.42, 8), (0.6, 4), (0.9, 4)])
def test_fire(results, density, neighbours):
    ours = results("fire", density, size=25, neighbours=neighbours, runs=10)
    theirs = [twins.fire(seed, density, 25, neighbours)[:2] for seed in range(10)]
    assert list(zip(ours.steps, ours.outputs[:, 0], strict=True)) == theirs


@pytest.mark.parametrize(
    "given",
    [
        {"steps": 25},
        {"steps": 4},
        {"steps": 25, "density": 1},
        {"steps": 14, "like_neighbours": 2},  # settles inside the last 11 steps
        {"steps": 40, "like_neighbours": 2},  # and before them
        {"steps": 20, "like_share": 0.6, "density": 0.4},
    ],
)
def test_schelling(models, results, given):
    parameters = models["schelling"].resolve({"size": 8, "minority": 0.35, **given})
    ours = results("schelling", runs=5, **parameters).outputs[:, 0]
    assert list(ours) == [twins.schelling(seed, **parameters) for seed in range(5)]


@pytest.mark.parametrize(("coupling", "roughness"), [(0.1, 0.001), (0.5, 0), (0.9, 0.025)])
def test_turbulence(models, mean, coupling, roughness):
    model = models["turbulence"]
    parameters = model.resolve({"coupling": coupling, "roughness": roughness})
    values = twins.turbulence(0, **parameters)
    assert mean("turbulence", **parameters) == (values <= 1).mean()
    shades = model.pictures(parameters, 0)[0, ::2, ::2, 0].astype(int)
    assert np.array_equal(shades > 127, values <= 1)
    assert (np.diff(shades.ravel()[values.argsort(axis=None)]) <= 0).all()


@pytest.mark.parametrize("point", [(0.1, 0.9, 30), (0.7, 0.8, 30), (0, 0, 20), (1, 1, 6)])
def test_eum(mean, point):
    assert mean("eum", *point[:2], steps=point[2]) == pytest.approx(twins.eum(ACTORS, *point), abs=1e-8)


@pytest.mark.parametrize(
    "given",
    [
        {"condom_use": 6, "test_frequency": 3, "coupling_tendency": 7, "steps": 40},
        {"condom_use": 0, "test_frequency": 0, "commitment": 6, "steps": 40, "infected": 8},
        {"condom_use": 2, "test_frequency": 15, "coupling_tendency": 9},
        {"condom_use": 8, "test_frequency": 0, "commitment": 1, "steps": 60, "infected": 10},
    ],
)
def test_aids(models, results, given):
    parameters = models["aids"].resolve({"people": 24, "infected": 4, "size": 3, **given})
    ours = results("aids", runs=2000, **parameters)
    theirs = np.array([twins.aids(seed, **parameters) for seed in range(200)])
    assert_same_means(ours.outputs, theirs[:, 1:])
    assert ours.steps.mean() == pytest.approx(theirs[:, 0].mean(), rel=0.1)


@pytest.mark.parametrize(
    "given", [{}, {"vision": 2, "min_separation": 0.5}, {"vision": 1, "min_separation": 3}]
)
def test_flocking(models, given):
    turns = {"align": 12, "cohere": 7, "separate": 15}
    parameters = models["flocking"].resolve({"birds": 41, "size": 21, "steps": 13, **turns, **given})
    x, y, heading = fly(3, **parameters)[-1].T
    places, headings = twins.flocking(3, **parameters)
    assert x + 1j * y == pytest.approx(places, abs=0.005)
    assert np.exp(1j * heading) == pytest.approx(headings, abs=0.005)


@pytest.mark.parametrize(
    "given",
    [
        {"max_jail_term": 30},
        {"max_jail_term": 2, "legitimacy": 0, "cop_density": 0.2},
        {"max_jail_term": 8, "vision": 3, "citizen_density": 0.7},
        {"max_jail_term": 8, "vision": 2, "round_ratio": True},
    ],
)
def test_civil_violence(models, results, given, select_size):
    parameters = models["civil_violence"].resolve({"size": 8, "steps": 15, "legitimacy": 0.3, **given})
    ours = results("civil_violence", runs=3000, **parameters).outputs
    seeds = range(select_size(short=100, long=300))
    assert_same_means(ours, [twins.civil_violence(seed, **parameters) for seed in seeds])
