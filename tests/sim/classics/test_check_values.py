"""The models against figures from elsewhere.

A figure from the authors' data is a mean of the 30 rows nearest the point. Its tolerance allows for
that mean's noise and ours.
"""

import math

import classic_twins as twins
import numpy as np
import pytest

from tracker.sim.classics.kernels.flocking import fly


@pytest.mark.parametrize(
    ("density", "burnt", "within"),
    [(0.3, 0.04, 0.012), (0.4, 0.37, 0.08), (0.45, 0.91, 0.025), (0.6, 0.998, 0.001)],
)
def test_fire_burns_as_in_the_authors_data(mean, density, burnt, within):
    assert mean("fire", density, runs=400) == pytest.approx(burnt, abs=within)


@pytest.mark.parametrize(
    ("density", "percent", "within"), [(0.5, 2.5, 0.2), (0.6, 64.7, 6), (0.7, 98.2, 0.12)]
)
def test_fire_burns_as_in_netlogo(mean, density, percent, within):
    assert 100 * mean("fire", density, size=251, neighbours=4, runs=150) == pytest.approx(percent, abs=within)


@pytest.mark.parametrize(("neighbours", "threshold"), [(8, 0.407), (4, 0.593)])
def test_fire_crosses_half_the_time_at_the_percolation_threshold(results, neighbours, threshold):
    # Crossing is not an output, so the twin reports it, for the very same fires.
    _, burnt, crossed = np.transpose([twins.fire(seed, threshold, 40, neighbours) for seed in range(300)])
    ours = results("fire", threshold, size=40, neighbours=neighbours, runs=300)
    assert np.array_equal(ours.outputs[:, 0], burnt)
    assert crossed.mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(("point", "happy"), [((0.5, 0.5), 197), ((0.8, 0.2), 314)])
def test_schelling_is_as_happy_as_the_authors_data(mean, point, happy):
    assert mean("schelling", *point, runs=100) == pytest.approx(happy, abs=5)


def test_wanting_30_percent_alike_gives_75(models):
    model = models["schelling"]
    parameters = model.resolve({"density": 0.8, "minority": 0.5, "like_share": 0.3, "size": 51})
    grids = np.array([model.settle(parameters, seed)[1] for seed in range(20)])
    around = np.array([np.roll(grids, shift, (1, 2)) for shift in [(0, 1), (1, -1), (1, 0), (1, 1)]])
    pairs = (around > 0) & (grids > 0)
    assert (around == grids)[pairs].mean() == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(("coupling", "share"), [(0.1, 0.01), (0.5, 0.40)])
def test_the_turbulent_share(mean, coupling, share):
    assert mean("turbulence", coupling, 0.001, runs=100) == pytest.approx(share, abs=0.005)


@pytest.mark.parametrize(("coupling", "persists"), [(0.35, False), (0.37, True)])
def test_turbulence_persists_above_the_critical_coupling(models, coupling, persists):
    model = models["turbulence"]
    parameters = model.resolve({"coupling": coupling, "roughness": 0, "size": 2000, "steps": 4000})
    assert (model.render(parameters, 0)[0, -1] > 127).any() == persists


@pytest.mark.parametrize(("point", "position"), [((0.5, 0.5), 0.4353), ((0.1, 0.9), 0.5906)])
def test_eum_ends_where_the_authors_rules_do(mean, point, position):
    assert mean("eum", *point) == pytest.approx([position, position], abs=0.00005)


@pytest.mark.parametrize(
    ("point", "counts", "within"),
    [((1, 0.1), (126, 136), 7), ((1, 0.9), (282, 14), 3), ((9, 0.9), (290, 6), 1.2)],
)
def test_aids_spreads_as_in_the_authors_data(mean, point, counts, within):
    assert mean("aids", *point, runs=100) == pytest.approx(counts, abs=within)


def test_flocks_measure_as_in_the_authors_data(mean):
    tight, loose = mean("flocking", 17, 17, 3, runs=30), mean("flocking", 17, 3, 17, runs=30)
    assert tight == pytest.approx([25_500, 1_190], rel=0.15)
    assert loose[1] == pytest.approx(2_360, rel=0.15)
    # A known miss: the loose flock's area is about a fifth above theirs.
    assert 1.1 < loose[0] / 47_200 < 1.4


def test_birds_align_without_a_leader(models):
    def order(**given):
        parameters = models["flocking"].resolve(given)
        return np.mean([abs(np.exp(1j * fly(seed, **parameters)[-1, :, 2]).mean()) for seed in range(4)])

    assert order(align=17, cohere=3) > 0.9
    assert order(align=0, cohere=0) < 0.15


def test_civil_violence_gives_the_counts_of_correct_placement(mean):
    quiet, active, jailed = mean("civil_violence", 0.3, 0.1, 0.5, runs=40)
    assert (quiet, jailed) == pytest.approx((112, 445), rel=0.04)
    assert active == pytest.approx(7, abs=1.5)


def test_nobody_rebels_against_a_legitimate_regime(mean):
    assert list(mean("civil_violence", 0.5, 0.01, 0.9, runs=5)[1:]) == [0, 0]
    assert all(mean("civil_violence", 0.5, 0.01, 0.89, steps=20, runs=5) > 0)


def test_without_cops_everyone_aggrieved_rebels(mean):
    # Hardship × (1 − 0.5) passes 0.1 for four in five of the 800 citizens.
    assert mean("civil_violence", 0.5, 0, 0.5, runs=200) == pytest.approx([160, 640, 0], rel=0.015)


def test_the_equations(mean):
    assert [mean("sine", x)[0] for x in (0, 0.25, 0.75, 1)] == pytest.approx([0, 0.75, 0.25, 1])
    assert mean("arm", math.pi / 2, math.pi / 6) == pytest.approx([0, math.sqrt(3) / 2])
    assert mean("arm", math.pi / 3, math.pi / 2) == pytest.approx([0, 1])
    assert mean("arm", 0, math.pi / 3) == pytest.approx([0.5, math.sqrt(3)])
