import numpy as np
import pytest
import torch

from tracker.learn.fitting import threads
from tracker.learn.inverse.checks import check, try_all
from tracker.learn.inverse.descent import descend
from tracker.learn.inverse.method import Rows, Settings
from tracker.learn.inverse.mixture import Mixture
from tracker.learn.inverse.pool import Domain
from tracker.learn.inverse.scores import median, output_differences, ratio
from tracker.learn.inverse.solver import Solver
from tracker.learn.inverse.verdicts import distinct, judge


@pytest.fixture(autouse=True, scope="module")
def configure_fits(limit_fit_steps, select_size):
    with threads(1), limit_fit_steps(select_size(short=300, long=None)):
        yield


def fitted(function, rows, width, deterministic, keep=lambda x: x):
    x = keep(np.random.default_rng(0).random((rows, width)))
    return Solver.fitted(Rows(x, function(x), deterministic), Settings())


def search(solver, targets):
    return solver.search(np.array(targets, float), Domain.box(solver.rows.x.shape[1]), 5)


def wave(x):
    return x + 0.5 * np.sin(2 * np.pi * x)


def mixing(x):
    weights = np.random.default_rng(1).normal(size=(x.shape[1], 3)) / 3
    return 0.5 + 0.5 * np.tanh((2 * x - 1) @ weights)


@pytest.fixture(scope="module")
def sine():
    return fitted(wave, 500, 1, True)


@pytest.fixture(scope="module")
def wide():
    return fitted(mixing, 1_000, 10, True)


@pytest.fixture(scope="module")
def noisy():
    """A level that scatters more as it rises, and a chance."""

    def function(x):
        rng = np.random.default_rng(2)
        level = 0.2 + 0.5 * x[:, 0] + rng.normal(size=len(x)) * (0.01 + 0.05 * x[:, 0])
        return np.column_stack([level, rng.random(len(x)) < x[:, 1]])

    return fitted(function, 2_000, 3, False)


def test_every_solution_is_found_and_no_other(sine):
    targets = [0.25, 0.4, 0.5, 0.76, 0.1, 0.9]
    pool = search(sine, np.transpose([targets]))
    shown, filled = distinct(pool, judge(pool, sine.forward).solutions, 5)
    assert filled.sum(axis=1).tolist() == [3, 3, 3, 3, 1, 1]
    assert np.abs(wave(shown.x[:, 0, 0]) - targets).max() < 1e-4
    assert np.abs(wave(shown.x[..., 0]) - np.transpose([targets]))[filled].max() < 2e-3


def test_the_mixture_has_a_mode_on_each_branch(sine):
    modes = Mixture(sine.arrays).modes(np.array([[0.5]]), 8).ravel()
    assert np.abs(modes[:, None] - [0.1318, 0.5, 0.8682]).min(axis=0).max() < 0.05


def test_a_run_corrects_a_deterministic_answer_within_the_budget(wide):
    targets, asked = mixing(np.random.default_rng(3).random((30, 10))), []

    def simulate(x, runs):
        asked.extend(runs)
        return mixing(x)

    def error(pool):
        return np.median(np.linalg.norm(mixing(pool.best(1).x[:, 0]) - targets, axis=1))

    unchecked = search(wide, targets)
    checked = check(wide, search(wide, targets), Domain.box(10), 1, simulate)
    assert asked == [1] * 30
    assert error(checked) < error(unchecked) / 10 < 1e-3


def test_a_point_whose_run_fails_is_dropped(wide):
    pool = search(wide, [[0.5, 0.5, 0.5]])
    first = pool.best(1).x
    pool = check(wide, pool, Domain.box(10), 1, lambda x, runs: np.full((len(x), 3), np.nan))
    assert np.abs(pool.best(1).x - first).max() > 0.01


def test_stored_rows_answer_where_the_response_is_jagged(brief_fits):
    def jagged(x):
        return np.repeat(np.sin(1e4 * x.sum(axis=1, keepdims=True)) / 2 + 0.5, 2, axis=1)

    solver = fitted(jagged, 1_000, 2, True)
    pool = search(solver, [[0.3, 0.3], [0.8, 0.8], [0.3, 0.6]])
    assert np.abs(jagged(pool.best(1).x[:2, 0]) - [[0.3], [0.8]]).max() < 0.005
    assert judge(pool, solver.forward).reachable.tolist() == [True, True, False]


def test_a_poor_forecast_is_corrected_run_by_run(brief_fits):
    def peak(x):
        return 16 * np.exp(-((x - 0.5) ** 2).sum(axis=1, keepdims=True) / 0.02)

    grid = np.indices((4, 4)).reshape(2, -1).T / 3
    solver = Solver.fitted(Rows(grid, peak(grid), True), Settings())
    pool = check(solver, search(solver, [[14]]), Domain.box(2), 30, lambda x, runs: peak(x))
    assert peak(solver.choose(pool, 1)[0]).item() == pytest.approx(14, abs=0.01)


def test_few_rows_leave_it_unsure_but_a_far_target_is_out_of_reach():
    solver = fitted(lambda x: np.sin(15 * x) / 2 + 0.5, 30, 2, True)
    verdicts = judge(search(solver, [[0.5, 0.5], [0.5, 1.5]]), solver.forward)
    assert verdicts.words == ["unsure", "out of reach"]


def test_answers_stay_near_the_data(brief_fits):
    """The rows lie along the diagonal, and the target is met only off it."""

    def function(x):
        return np.column_stack([x[:, 0], x[:, 1] ** 2])

    solver = fitted(function, 500, 2, True, lambda x: x[:, :1] * 0.95 + x[:, 1:] * [0, 0.05])
    pool = search(solver, [[0.8, 0.1], [0.5, 0.275]])
    assert np.abs(np.diff(pool.best(1).x[:, 0])).max() < 0.1
    assert judge(pool, solver.forward).reachable.tolist() == [False, True]


def test_the_mean_and_the_scatter_of_noisy_runs_are_learnt(noisy):
    found = noisy.forward.forecast(np.array([[0.2, 0.2, 0.5], [0.8, 0.8, 0.5]]))
    assert found.mean == pytest.approx(np.array([[0.3, 0.2], [0.6, 0.8]]), abs=0.06)
    assert found.noise == pytest.approx(np.array([[0.02, 0.4], [0.05, 0.4]]), rel=0.25)


def test_a_chance_is_met_on_average_and_a_lucky_run_is_told_apart(noisy):
    pool = search(noisy, [[0.45, 0.9], [0.76, np.nan], [1.3, np.nan], [np.nan, 1.2]])
    verdicts = judge(pool, noisy.forward)
    assert pool.best(1).x[0, 0, :2] == pytest.approx([0.5, 0.9], abs=0.07)
    assert verdicts.words == ["on average", "some runs", "out of reach", "out of reach"]
    assert verdicts.reachable.tolist() == [True, True, False, False]


@pytest.mark.parametrize("shift", [0.1, 0.015])
def test_many_runs_overrule_a_wrong_forecast(noisy, shift):
    def shifted(x, runs):
        return np.column_stack([0.2 + shift + 0.5 * x[:, 0], x[:, 1]])

    pool = check(noisy, search(noisy, [[0.45, 0.5]]), Domain.box(3), 4000, shifted)
    assert pool.runs.sum() == 4000
    assert pool.best(1).x[0, 0, 0] == pytest.approx(0.5 - 2 * shift, abs=0.008)


def test_descent_keeps_to_bounds_and_to_the_free_parameters():
    def model(x):
        return torch.stack([x.sum(dim=1), x[:, 0] ** 2], dim=1)

    goals, free = np.array([[1.5, 0.49], [9, np.nan]]), np.array([True, True, False])
    x = descend(model, np.full((2, 3), 0.25), goals, free, 20, np.zeros((2, 2, 3)))
    assert x == pytest.approx(np.array([[0.7, 0.55, 0.25], [1, 1, 0.25]]), abs=1e-5)


def test_the_best_of_several_ignores_open_outputs_and_failed_runs():
    x = np.array([[[0.1, 9], [0.4, 9], [np.nan, 0]]])
    assert try_all(x, np.array([[0.5, np.nan]]), lambda x, runs: x)[1] == pytest.approx(
        np.array([[0.4, 0.1, np.inf]])
    )


def test_each_fresh_run_is_scored_and_a_ratio_is_paired():
    def simulate(x, runs):  # replicate k gives x + k
        return x + (runs[:, None] - 1) / 2

    differences = output_differences(np.arange(1.0, 41)[:, None], np.zeros((40, 1)), simulate, 3)
    assert differences[0].tolist() == [1, 2, 3]
    assert median(differences).low < 21.5 == median(differences).value < median(differences).high
    assert list(vars(ratio(differences, 2 * differences)).values()) == [0.5] * 3
