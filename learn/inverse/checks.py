"""Spends simulator runs on checking the best points, and on correcting them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .method import Floats, Ints
from .pool import DISTINCT, EXACT, Domain, Pool
from .solver import Solver

# From points and how many runs each should have in all, the means of those runs: NaN if any failed.
Simulate = Callable[[Floats, Ints], Floats]

_MOST_EXACT_ROUNDS, _MOST_NOISY_ROUNDS = 30, 10
_MOST_AT_ONCE = 8
_TELLING_RUNS = 10


def check(solver: Solver, pool: Pool, domain: Domain, budget: int, simulate: Simulate) -> Pool:
    """With at most `budget` runs a target."""
    exact = solver.rows.deterministic
    rounds = min(budget, _MOST_EXACT_ROUNDS if exact else _MOST_NOISY_ROUNDS)
    for turn in range(rounds):
        share, cost = (budget + turn) // rounds, pool.cost
        if exact:
            # One run settles a point, so a round has several. Of the stored rows, only a winner is run.
            doubtful = pool.error.any(axis=2) | (cost == cost.min(axis=1, keepdims=True))
            cost[(pool.runs > 0) | ~doubtful] = np.inf
        places = cost.argsort(axis=1, kind="stable")[:, : min(share, _MOST_AT_ONCE) if exact else 1]
        if not (open_ := np.isfinite(np.take_along_axis(cost, places, 1))).any():
            break
        before = pool.take(places)
        _learn(pool, (open_.nonzero()[0], places[open_]), 1 if exact else share, simulate)
        after = pool.take(places)
        _revise_others(pool, after)
        if exact or turn < rounds - 1:  # a noisy answer should be one that has been run
            pool += _corrected(solver, pool, before, after, domain)
    return pool


def try_all(x: Floats, targets: Floats, simulate: Simulate) -> tuple[Floats, Floats]:
    """As the paper spends a budget: one run for each of `x` [targets, points, n].

    Returns the outcomes, and their distances from the targets.
    """
    flat = x.reshape(-1, x.shape[2])
    outcomes = simulate(flat, np.ones(len(flat), np.int64)).reshape(*x.shape[:2], -1)
    gaps = np.where(np.isnan(targets[:, None]), 0, outcomes - targets[:, None])
    return outcomes, np.nan_to_num(np.linalg.norm(gaps, axis=2), nan=np.inf)


def _learn(pool: Pool, at: tuple[Ints, ...], more: int, simulate: Simulate) -> None:
    """Run these points, and update the beliefs about them by Bayes's rule."""
    had, runs = pool.runs[at][:, None], pool.runs[at][:, None] + more
    simulated = simulate(pool.x[at], runs[:, 0])
    fresh = (simulated * runs - np.nan_to_num(pool.simulated[at]) * had) / more
    scatter = pool.noise[at] ** 2
    # Once enough runs contradict the forecast, it was less sure than it claimed.
    shortfall = (simulated - pool.mean[at]) ** 2 - 4 * scatter / runs
    doubt = np.maximum(pool.error[at] ** 2, shortfall * (runs >= _TELLING_RUNS)) + 1e-30
    gain = doubt / (doubt + scatter / more)
    failed = np.isnan(simulated)
    pool.mean[at] += np.nan_to_num(gain * (fresh - pool.mean[at]))
    pool.error[at] = np.where(failed, np.inf, np.sqrt(doubt * (1 - gain)))
    pool.simulated[at], pool.runs[at] = simulated, runs[:, 0]


def _revise_others(pool: Pool, run: Pool) -> None:
    """A forecast that was this far off for one point may be so for the target's others."""
    forecast = (pool.runs == 0) & (pool.error.max(axis=2) > 0)
    surprise = np.abs(run.mean - run.predicted).max(axis=1, keepdims=True)
    for errors in (pool.error, pool.predicted_error):
        np.maximum(errors, surprise, out=errors, where=forecast[..., None])
    # Many starts end at one solution, and its runs speak for them all.
    pool.error[forecast & (_separations(pool, run).min(axis=2) < DISTINCT)] = np.inf


def _corrected(solver: Solver, pool: Pool, before: Pool, after: Pool, domain: Domain) -> Pool:
    """A new point for each that turned out to miss, aimed off by the bias that its runs showed."""

    def modelled(x: Floats) -> Floats:
        return solver.forward.mean(torch.from_numpy(x)).numpy()

    def flat(values: NDArray[Any]) -> Any:
        return values.reshape(-1, values.shape[2])

    old, coverage = flat(after.x), solver.forward.coverage
    bias = flat(after.mean) - modelled(old)
    tilts = np.zeros((*bias.shape, old.shape[1]))
    if solver.rows.deterministic:
        # Broyden's secant: the nearest other run shows how the bias changes.
        apart = _separations(after, pool)
        apart[(apart == 0) | np.isinf(pool.error.max(axis=2))[:, None]] = np.inf
        other = pool.take(apart.argmin(axis=2))
        change, way = flat(other.mean) - modelled(flat(other.x)) - bias, flat(other.x) - old
        tilts = change[..., None] * (way / flat(apart.min(axis=2, keepdims=True)) ** 2)[:, None]

    def expected_bias(x: Floats) -> Floats:
        return bias + (tilts @ (x - old)[..., None])[..., 0]

    goals = flat(np.broadcast_to(after.targets, after.mean.shape)) - expected_bias(0 * old)
    x = solver.move(old, goals, domain, tilts)
    # What was learnt holds less, the farther the point moves.
    moved = np.linalg.norm(x - old, axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        doubt = np.maximum(solver.forward.forecast(x).error, flat(np.abs(after.mean - after.predicted)))
        error = np.hypot(flat(after.error), doubt * np.sqrt(moved / coverage.spacing).clip(max=0.5))
    missed = flat(after.gaps > np.maximum(after.error, EXACT)).any(axis=1, keepdims=True)
    ran = flat((after.runs > before.runs)[..., None])
    error = np.where(ran & missed & (moved > 0), error + coverage.strayed(x)[:, None], np.inf)
    return Pool.of(
        after.targets[:, 0], after.weights, x, modelled(x) + expected_bias(x), error, flat(after.noise)
    )


def _separations(points: Pool, others: Pool) -> Floats:
    """Distances [targets, points, others], which are infinite to any of `others` that has not been run."""
    found = np.linalg.norm(points.x[:, :, None] - others.x[:, None], axis=3)
    return np.where(others.runs[:, None] > 0, found, np.inf)
