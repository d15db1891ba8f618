"""Every method on one model's targets, at each budget."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from tracker.learn.inverse.amf import AmfPlus
from tracker.learn.inverse.baselines import Nearest, Random
from tracker.learn.inverse.catalogue import DEFAULT
from tracker.learn.inverse.checks import check, try_all
from tracker.learn.inverse.method import Floats
from tracker.learn.inverse.neighbours import nearest
from tracker.learn.inverse.pool import Domain
from tracker.learn.inverse.solver import Solver
from tracker.learn.inverse.verdicts import judge
from tracker.studies.demonstration.bench import Bench
from tracker.studies.demonstration.plan import BUDGETS, FOLDS

_CANDIDATES = 5  # as `invert` has


@dataclass(frozen=True)
class Contest:
    deterministic: bool
    floor: Floats  # Output Differences [targets, runs] of the true parameters
    differences: dict[str, dict[int, Floats]]  # by method and budget
    flattered: dict[str, Floats]  # at the largest budget, of the very run that chose the answer
    reachable: float  # the share of the targets, all of which a run has given, that our method calls so


def hold_contest(bench: Bench) -> Contest:
    solver, targets = cast("Solver", bench.ours()), bench.targets
    domain, ours = Domain.box(solver.rows.x.shape[1]), {}
    for budget in BUDGETS:
        pool = solver.search(targets, domain, _CANDIDATES)
        if budget:
            pool = check(solver, pool, domain, budget, bench.search)
        else:
            reachable = float(judge(pool, solver.forward).reachable.mean())
        ours[budget] = bench.judge(solver.choose(pool, 1)[:, 0])

    differences, flattered, everyone = {DEFAULT: ours}, {}, np.arange(len(targets))
    for name, x in _proposals(bench).items():
        # With one proposal, or one run, there is nothing to choose between.
        differences[name] = dict.fromkeys(BUDGETS, bench.judge(x[:, 0]))
        if x.shape[1] > 1:
            distances = try_all(x, targets, bench.search)[1]
            differences[name][BUDGETS[-1]] = bench.judge(x[everyone, distances.argmin(axis=1)])
            flattered[name] = distances.min(axis=1, keepdims=True)
    # Rounding in the scaling must not pass for noise.
    floor = bench.judge(bench.held.x[: len(targets)]).round(14)
    return Contest(solver.rows.deterministic, floor, differences, flattered, reachable)


def _proposals(bench: Bench) -> dict[str, Floats]:
    rows, count, forward = bench.training.rows, BUDGETS[-1], bench.networks("fm")
    parts = enumerate(np.array_split(bench.targets, FOLDS))
    return {
        **{
            name: kind.fitted(rows, bench.settings).propose(bench.targets, count)
            for name, kind in {"nearest": Nearest, "amf+": AmfPlus, "random": Random}.items()
        },
        "fm": np.vstack(
            [rows.x[nearest(forward.predict(fold, rows.x), part, count)[1]] for fold, part in parts]
        ),
        "rm": bench.suggestions(bench.networks("rm")),
        "rm_fm": bench.suggestions(bench.networks("rm_fm", forward)),
        "variational": bench.suggestions(bench.networks("variational", forward), count),
    }
