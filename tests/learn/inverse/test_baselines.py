import numpy as np

from tracker.learn.inverse.baselines import Nearest, Random
from tracker.learn.inverse.method import Rows, Settings

ROWS = Rows(np.array([[0.1], [0.2], [0.3], [0.4]]), np.array([[0, 0], [1, 1], [0.6, 0.1], [1, 1.1]]))


def test_the_nearest_rows_come_first():
    method, targets = Nearest.fitted(ROWS, Settings()), np.array([[0.9, 0.9], [0.4, 0]])
    assert method.propose(targets, 1)[..., 0].tolist() == [[0.2], [0.3]]
    assert method.propose(targets, 10)[..., 0].tolist() == [[0.2, 0.4, 0.3, 0.1], [0.3, 0.1, 0.2, 0.4]]


def test_an_output_that_is_not_named_does_not_count():
    assert Nearest.fitted(ROWS, Settings()).propose(np.array([[0.7, np.nan]]), 1).item() == 0.3


def test_random_points_are_uniform_seeded_and_differ_between_targets():
    method, targets = Random.fitted(ROWS, Settings()), np.zeros((2, 2))
    points = method.propose(targets, 2000)
    assert np.allclose(np.sort(points[..., 0]), np.linspace(0, 1, 2000), atol=0.04)
    assert np.array_equal(points[:, :1], method.propose(targets, 1))
    others = method.propose(targets + 1, 1), Random.fitted(ROWS, Settings(seed=1)).propose(targets, 1)
    assert len(np.unique([points[:, :1], *others])) == 6
