"""Answers targets, in the user's units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracker.inverting.examples import Examples
from tracker.inverting.targets import Targets
from tracker.learn.fitting import threads
from tracker.learn.inverse.checks import Simulate, check, try_all
from tracker.learn.inverse.method import Flags, Floats, Method
from tracker.learn.inverse.pool import Domain, Pool
from tracker.learn.inverse.solver import Solver
from tracker.learn.inverse.verdicts import distinct, judge
from tracker.showing.progress import progress_bar

_CHUNK = 1_000


@dataclass(frozen=True)
class Candidate:
    parameters: dict[str, Any]  # those that vary in the dataset
    predicted: dict[str, float]  # the mean outcome
    spread: dict[str, float]  # the standard deviation of one run about that prediction
    standard_error: dict[str, float]  # of the prediction itself
    simulated: dict[str, float] | None  # the mean of its runs, where it was checked
    runs: int


@dataclass(frozen=True)
class Answer:
    name: int | str
    target: dict[str, float]
    reachable: bool  # if not, the first candidate is the closest behaviour
    verdict: str  # on average, some runs, unsure or out of reach
    unpinned: dict[str, list[Any]]  # bounds or levels, of each parameter on which the solutions disagree
    candidates: list[Candidate]  # best first


@dataclass(frozen=True)
class Question:
    targets: Targets
    pins: Mapping[str, Any]
    count: int  # of candidates
    budget: int


def answer(
    examples: Examples,
    solver: Solver,
    method: Method,
    question: Question,
    simulate: Simulate | None,
    progress: bool,
) -> list[Answer]:
    """`method` proposes the candidates. Their predictions and the verdicts are always the solver's."""
    names, values = question.targets.names, question.targets.values
    domain, answers = examples.space.domain(question.pins), list[Answer]()
    with threads(1), progress_bar("Inverting", len(values), "targets", progress) as bar:
        for first in range(0, len(values), _CHUNK):
            part = Targets(names[first : first + _CHUNK], values[first : first + _CHUNK])
            pool = solver.search(examples.scale.scaled(part.values), domain, question.count)
            if simulate and method is solver:
                pool = check(solver, pool, domain, question.budget, simulate)
            verdicts = judge(pool, solver.forward)
            if method is solver:
                shown, filled = distinct(pool, verdicts.solutions, question.count)
            else:
                shown = _proposed(solver, method, pool, domain, question, simulate)
                filled = np.isfinite(shown.cost) | (np.arange(shown.x.shape[1]) == 0)
            for at, candidates in enumerate(_candidates(examples, shown, filled)):
                target = _named(examples, part.values[at])
                unpinned = examples.space.loose(pool.x[at, verdicts.plausible[at]])
                verdict = bool(verdicts.reachable[at]), verdicts.words[at]
                answers.append(Answer(part.names[at], target, *verdict, unpinned, candidates))
            bar.update(len(part.names))
    return answers


def _proposed(
    solver: Solver, method: Method, ours: Pool, domain: Domain, question: Question, simulate: Simulate | None
) -> Pool:
    targets = ours.targets[:, 0]
    x = method.propose(targets, question.budget or question.count)
    pool = solver.assess(targets, domain.admit(x.reshape(-1, x.shape[2])))
    if not simulate:
        return pool.best(question.count)
    pool.simulated[:], distances = try_all(pool.x, targets, simulate)
    pool.runs[:] = 1
    return pool.take(distances.argsort(axis=1, kind="stable")[:, : question.count])


def _candidates(examples: Examples, pool: Pool, filled: Flags) -> list[list[Candidate]]:
    # A correction from noisy runs can overshoot, and make a chance negative.
    predicted = pool.predicted[filled] if examples.rows.deterministic else pool.predicted[filled].clip(0, 1)
    slope = examples.scale.slope(predicted)
    errors = pool.predicted_error[filled].round(10) * slope
    columns = zip(
        examples.scale.unscaled(predicted),
        np.hypot(errors, pool.noise[filled].round(10) * slope),
        errors,
        examples.scale.unscaled(pool.simulated[filled]),
        strict=True,
    )
    figures = ([_named(examples, each) for each in row] for row in columns)
    rows = zip(examples.space.points(pool.x[filled]), figures, pool.runs[filled].tolist(), strict=True)
    made = (
        Candidate(point, mean, sd, error, ran or None, runs) for point, (mean, sd, error, ran), runs in rows
    )
    return [[next(made) for _ in range(count)] for count in filled.sum(axis=1)]


def _named(examples: Examples, values: Floats) -> dict[str, float]:
    pairs = zip(examples.dataset.outputs, values.tolist(), strict=True)
    return {name: value for name, value in pairs if value == value}
