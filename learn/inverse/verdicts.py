"""What a pool says of each target: its distinct candidates, and whether it can be reached."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .coverage import probes
from .forward import MOST_ERROR, ForwardModel
from .method import Flags, Floats
from .neighbours import nearest
from .pool import DISTINCT, Pool, spread_out

_TOLERANCE = 0.003  # of the span of an output's middle 90%
_UNSEEN = 0.2  # a miss, in standard deviations of a run
_MOST_LEEWAY = 0.02
_MOST_BEYOND = 0.25
_TRUSTED_EXACT, _TRUSTED_NOISY = 0.01, 0.25
_DEVIATIONS = 3.5
_CROWD = 8
_FAR_APART = 0.15
_RIVAL, _MOST_BEHIND = 0.2, 0.1


ON_AVERAGE, SOME_RUNS, UNSURE, OUT_OF_REACH = "on average", "some runs", "unsure", "out of reach"


@dataclass(frozen=True)
class Verdicts:
    words: list[str]  # for each target
    reachable: Flags  # a best guess, where unsure
    solutions: Flags  # [targets, points]: those that do as well as any
    plausible: Flags  # and those that are forecast to, however unsurely


def judge(pool: Pool, forward: ForwardModel) -> Verdicts:
    rows, targets = forward.rows, pool.targets[:, 0]
    low, high = np.quantile(rows.y, [0.05, 0.95], axis=0)
    tolerance, error = _TOLERANCE * np.where(high > low, high - low, 1), pool.named(pool.error)

    def within(leeway: Floats | float, most_error: float) -> Any:
        return ((error < most_error) & (pool.gaps <= tolerance + leeway)).all(axis=2)

    # Where a deterministic response is jagged, a network passes through outcomes that never occur.
    trusted = _TRUSTED_EXACT if rows.deterministic else _TRUSTED_NOISY
    leeway = np.minimum(error, _MOST_LEEWAY)
    hits = within(leeway, trusted)
    lucky = within(leeway + _DEVIATIONS * pool.noise, trusted)
    doubt = _DEVIATIONS * np.hypot(error, pool.noise)
    usual, near = _among_runs(targets, rows.y)
    on_average = hits.any(axis=1) & (rows.deterministic or _bracketed(pool, forward, tolerance))
    by_luck, possible = lucky.any(axis=1) & usual, within(doubt, np.inf).any(axis=1) & near
    words = np.select([on_average, by_luck, possible], [ON_AVERAGE, SOME_RUNS, UNSURE], OUT_OF_REACH).tolist()
    reachable = on_average | (within(doubt, MOST_ERROR).any(axis=1) & usual)

    # If some points could give the target, the others are no answer, however steady their runs.
    barred = ~lucky & by_luck[:, None] & (not rows.deterministic)
    distance = np.where(barred, np.inf, pool.distance)
    best = np.where(barred, np.inf, pool.cost).argmin(axis=1)
    least = distance.min(axis=1, keepdims=True)
    rivals = distance <= least + np.minimum(_RIVAL * least, _MOST_BEHIND)
    # Where runs hardly scatter, a miss that is small beside the output's span is still plain to see.
    is_close = (pool.gaps <= _UNSEEN * pool.noise).all(axis=2) | rows.deterministic
    is_close |= ~(hits & is_close).any(axis=1, keepdims=True)
    solutions = is_close & hits | (rivals & np.isfinite(distance))
    solutions[np.arange(len(targets)), best] = True
    plausible = is_close & within(0, MOST_ERROR) & reachable[:, None]
    return Verdicts(words, reachable, solutions, solutions | plausible)


def distinct(pool: Pool, solutions: Flags, count: int) -> tuple[Pool, Flags]:
    """Up to `count` solutions that lie apart, best first, and which of those places are filled."""
    order = pool.cost.argsort(axis=1, kind="stable")
    pool, allowed = pool.take(order), np.take_along_axis(solutions, order, 1)
    places = np.ma.masked_less(spread_out(pool.x, allowed, count, DISTINCT, _FAR_APART), 0)
    # A correction that had no run left for it is shown with the run that it came from.
    evidence = (pool.runs > 0) & np.isfinite(pool.cost)
    shown = np.take_along_axis(evidence, places.filled(0), 1).any(axis=1)
    if count > 1:
        places[~shown & evidence.any(axis=1), -1] = evidence.argmax(axis=1)[~shown & evidence.any(axis=1)]
    places.sort(axis=1)
    filled = ~np.ma.getmaskarray(places)
    return pool.take(np.where(filled, places.data, places.data[:, :1])), filled


def _bracketed(pool: Pool, forward: ForwardModel, tolerance: Floats) -> Flags:
    """Whether means surely lie on both sides of each target. A search alone finds the forecast's errors."""
    found = forward.forecast(probes(forward.rows.x))
    highest = np.maximum((found.mean - 2 * found.error).max(axis=0), (pool.mean - 2 * pool.error).max(axis=1))
    lowest = np.minimum((found.mean + 2 * found.error).min(axis=0), (pool.mean + 2 * pool.error).min(axis=1))
    targets = pool.targets[:, 0]
    return ~((targets > highest + tolerance) | (targets < lowest - tolerance)).any(axis=1)


def _among_runs(targets: Floats, y: Floats) -> tuple[Flags, Flags]:
    """Whether each target is like the stored outcomes, and whether it is at least near them."""
    distances, places = nearest(y, targets, 1)
    crowd = nearest(y, np.where(np.isnan(targets), np.nan, y[places[:, 0]]), _CROWD)[0][:, -1]
    beyond = np.nanmax(np.abs(targets - 0.5), axis=1) - 0.5  # the outputs' ranges
    usual = (distances[:, 0] <= crowd) & (beyond <= _MOST_LEEWAY)
    return usual, (distances[:, 0] <= 2 * crowd) & (beyond <= _MOST_BEYOND)
