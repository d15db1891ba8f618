"""A short trial of a new version: does it run, what does it output, and does a seed settle a run?"""

import time
from collections.abc import Sequence
from concurrent.futures import Executor, wait
from contextlib import closing
from dataclasses import dataclass

from ..contract import Failure, Parameters, commonest
from ..inputs import TrackerError
from .forms import Outcome, Run
from .workers import Workers

_MOST_FAILURES = 24
_MOST_TIMEOUTS = 8
_MOST_ROUNDS = 8
_FURTHER_SECONDS = 0.3
_SEED = 0x1F3D5B79A1C3E5


@dataclass(frozen=True)
class Verdict:
    outputs: tuple[str, ...]
    erratic: tuple[str, ...]  # what differed between two runs with one seed
    stochastic: bool
    seeded: bool

    def notes(self, name: str) -> list[str]:
        if self.erratic:
            return [
                f"{name} is not repeatable: with one seed, two runs differed in {', '.join(self.erratic)}. "
                "Its runs are stored, but cannot be reproduced. Look for a generator that it makes without "
                "a seed, state that is kept between runs, or the clock."
            ]
        if not self.stochastic:
            return [
                f"{name} gave identical outputs for every seed in its short trial. If it is deterministic, "
                "one run a point is enough. If it should have varied, look for a fixed seed in it."
            ]
        return []


def run_trial(
    workers: Workers, candidates: Sequence[Parameters], timeout: float | None, executor: Executor
) -> Verdict:
    """On the first of `candidates` that runs."""
    failures = list[Failure]()

    def attempt(where: Workers, number: int, further: int = 0) -> Outcome | Failure:
        run = Run(candidates[number % len(candidates)], _SEED * (2 * number + further + 1), record=1)
        return where.run([run], timeout)[0]

    def second_opinion(number: int) -> tuple[Outcome | Failure, Outcome | Failure]:
        """In another process and after another run, to show state that is drawn at import or carried over."""
        return attempt(twin, number, further=1), attempt(twin, number)

    with closing(Workers(workers.origin, workers.workspace)) as twin:
        began = time.monotonic()
        ours, theirs = executor.submit(attempt, workers, 0), executor.submit(second_opinion, 0)
        first, seconds = ours.result(), time.monotonic() - began
        wait([theirs])
        while isinstance(first, Failure):
            failures.append(first)
            _give_up_if_hopeless(workers.origin.name, failures)
            first = attempt(workers, len(failures))
        trios = list[tuple[Outcome | Failure, ...]]()
        trios.append((first, *(second_opinion(len(failures)) if failures else theirs.result())))

        # A quick model gets more, since outputs that are whole numbers can agree by chance. They are left
        # to the twin, so that how many there are cannot change the parts that name the version.
        deadline = time.monotonic() + _FURTHER_SECONDS
        while len(trios) < _MOST_ROUNDS and time.monotonic() + 3 * seconds < deadline:
            number = len(failures) + len(trios)
            trios.append((attempt(twin, number), *second_opinion(number)))
    fair = [trio for trio in trios if not any(isinstance(each, Failure) and each.time_limit for each in trio)]
    erratic = dict.fromkeys(name for one, _, again in fair for name in _differences(one, again))
    stochastic = not fair or any(one != other for one, other, _ in fair)
    return Verdict(tuple(first.outputs), tuple(erratic), stochastic, workers.description.seeded)


def _differences(one: Outcome | Failure, other: Outcome | Failure) -> list[str]:
    if isinstance(one, Failure) or isinstance(other, Failure):
        return [] if type(one) is type(other) else ["whether they failed"]
    names = [name for name in one.outputs if one.outputs[name] != other.outputs.get(name)]
    return names or ["their steps"] * (one != other)


def _give_up_if_hopeless(name: str, failures: list[Failure]) -> None:
    if len(failures) == _MOST_FAILURES or sum(bool(each.time_limit) for each in failures) == _MOST_TIMEOUTS:
        cause, _ = commonest([each.message for each in failures])
        raise TrackerError(f"{name} failed in all {len(failures)} runs of its trial. {cause}")
