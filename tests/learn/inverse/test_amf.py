from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial import KDTree

from tracker.learn.inverse.amf import AmfPlus, Grid, Sizes, regress
from tracker.learn.inverse.method import Refusal, Rows, Settings


def plane(n, m, size=3000, deterministic=True):
    """The outputs are the first parameters."""
    x = np.random.default_rng(0).random((size, n))
    return Rows(x, x[:, :m], deterministic)


def slow_crossings(gaps):
    """Every point that survives pruning, one edge at a time. `gaps` is [knots, ..., knots, m]."""
    knots, n, m = len(gaps), gaps.ndim - 1, gaps.shape[-1]
    sets = []
    for cell in product(range(knots - 1), repeat=n):
        corners = list(product(*((low, low + 1) for low in cell)))
        sets += [list(combinations(each, 2)) for each in (corners[1:], corners[:-1])]
    shared = [[(a, b) for a, b in edges if (gaps[a] * gaps[b] < 0).all()] for edges in sets]
    if counts := [len(edges) for edges in shared if edges]:
        sets = [edges for edges in shared if len(edges) >= np.mean(counts)]
    return [
        (np.multiply(a, gaps[b][j]) - np.multiply(b, gaps[a][j])) / (gaps[b][j] - gaps[a][j]) / (knots - 1)
        for edges in sets
        for (a, b), j in product(edges, range(m))
        if gaps[a][j] * gaps[b][j] < 0
    ]


@pytest.mark.parametrize(("n", "size"), [(1, 200), (3, 330), (2, 3)])
def test_the_regression_is_the_mean_of_the_five_nearest_rows(n, size):
    rng = np.random.default_rng(0)
    x, y, points = rng.random((size, n)), rng.random((size, 2)), rng.random((700, n))
    nearest = KDTree(x).query(points, min(5, size))[1]
    assert np.allclose(regress(x, y, points).T, y[nearest].mean(axis=1))


@pytest.mark.parametrize(("n", "shifts"), [(2, [0]), (3, [1]), (2, [0, 0]), (3, [0, 1]), (2, [0, 99])])
def test_the_crossings_are_a_share_of_those_that_a_slow_twin_finds(n, shifts):
    rng, m = np.random.default_rng(0), len(shifts)
    gaps = rng.normal(shifts, size=(*[6] * n, m))
    expected, found = slow_crossings(gaps), Grid(6, n).crossings(gaps.reshape(-1, m).T, rng)
    assert len(found) == np.ceil(len(expected) / m**n) > 0
    assert KDTree(expected).query(found)[0].max() < 1e-12
    assert m > 1 or np.allclose(found.mean(axis=0), np.mean(expected, axis=0))


@pytest.mark.parametrize(("n", "m"), [(1, 1), (2, 1), (2, 2), (3, 3), (5, 2)])
def test_it_inverts_a_plane(n, m):
    targets = np.array([[0.3, 0.6, 0.5], [0.7, 0.4, 0.35]])[:, :m]
    answers = AmfPlus.fitted(plane(n, m), Settings()).propose(targets, 1)
    assert np.abs(answers[:, 0, :m] - targets).max() < 0.05


def test_repeats_differ_and_the_first_does_not_depend_on_their_number():
    method, targets = AmfPlus.fitted(plane(2, 2, deterministic=False), Settings()), np.full((2, 2), 0.4)
    answers = method.propose(targets, 10)
    assert len(np.unique(answers.reshape(-1, 2), axis=0)) == 20
    assert np.array_equal(answers[:, :1], method.propose(targets, 1))


def test_a_target_out_of_reach_gets_the_closest_knot():
    assert AmfPlus.fitted(plane(2, 1), Settings()).propose(np.array([[1.5]]), 1)[0, 0, 0] > 0.95


def test_an_output_that_is_not_named_does_not_count():
    answer = AmfPlus.fitted(plane(2, 2), Settings()).propose(np.array([[np.nan, 0.2]]), 1)
    assert answer[0, 0, 1] == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("size", [1, 4, 50])
def test_a_few_rows_are_enough_for_an_answer(size):
    answers = AmfPlus.fitted(plane(2, 2, size), Settings()).propose(np.full((1, 2), 0.5), 2)
    assert answers.shape == (1, 2, 2) and ((answers >= 0) & (answers <= 1)).all()


def test_the_sizes_are_the_authors():
    assert Sizes.of(plane(1, 1)) == Sizes.of(plane(2, 2)) == Sizes(2700, 200, 300)
    assert Sizes.of(plane(2, 1, deterministic=False)) == Sizes(2700, 200, 300)
    assert Sizes.of(plane(2, 2, deterministic=False)) == Sizes(1300, 300, 55)
    assert Sizes.of(plane(3, 2)) == Sizes(430, 330, 40)


def test_twenty_parameters_are_refused():
    with pytest.raises(Refusal, match=r"5\^20 = 9.5e\+13 knots"):
        AmfPlus.fitted(plane(20, 5), Settings())
