"""Spends a budget of simulated steps on fresh starts."""

import math
from collections.abc import Callable

import numpy as np

from tracker import limits
from tracker.cases import Cases, Stream, World
from tracker.running.session import StateSession
from tracker.sampling.conditions import fresh_conditions, fresh_starts
from tracker.sampling.datasets import Request
from tracker.sampling.worlds import Worlds
from tracker.sim.contract import Floats, Ints
from tracker.sim.inputs import TrackerError

Judge = Callable[[Floats], Floats]  # how much each start is wanted

LEAST_FAMILIES = 10
_KEPT_SHARE = 0.3  # of the starts that a judge is shown
_PAIRS_A_WORLD = 3
_TRIAL_FAMILIES = 1000
_BATCH_NUMBERS = 5_000_000
_SAFETY = 4  # standard deviations by which a batch is planned to fall short of the budget
_SPARE_SHARE = 0.01  # not worth another batch


class Purse:
    """Buys families of starts: one start each, or in many worlds, one world with a few."""

    def __init__(self, session: StateSession, wanted: Request, budget: int, spent: int) -> None:
        self._session, self._runs, self._budget = session, wanted.runs, budget - spent
        self._worlds, self._most_starts = wanted.blend.worlds, wanted.blend.most_starts or limits.MAX_BUDGET
        self._stream = Stream(session.seed, wanted.split)
        self._fresh = fresh_conditions(session.model)
        self._size = len(self._fresh) * _PAIRS_A_WORLD if self._worlds else 1
        self._width = len(session.default_case().starts[0])
        self._parts: list[Cases] = []
        self._drawn = 0
        self.costs = np.zeros(0, np.int64)  # steps, by family

    def bought(self, most_families: int | None = None) -> tuple[Cases, Ints]:
        """The first starts and their families, as far as the budget covers them."""
        covered = int(np.searchsorted(np.cumsum(self.costs[:most_families]), self._budget, side="right"))
        if covered < LEAST_FAMILIES:
            raise TrackerError(
                f"The budget pays for too few runs here to learn from. "
                f"Give it {3 * LEAST_FAMILIES * self.costs.mean():.0f} or more."
            )
        return Cases.join(self._parts)[: covered * self._size], np.repeat(np.arange(covered), self._size)

    def spend(self, share: float, judge: Judge | None) -> None:
        """Until this share of the budget is gone. A run's cost is unknown before, so batches shrink."""
        session, goal, first = self._session, share * self._budget, len(self.costs)
        enough, most = goal - _SPARE_SHARE * self._budget, math.ceil(share * self._most_starts / self._size)
        worst_cost = self._size * self._runs * session.model.step_limit(session.world.parameters)
        count = int(np.clip((goal - self.costs.sum()) // worst_cost, 2, _TRIAL_FAMILIES))
        while count > 0 and self.costs.sum() < enough and len(self.costs) < most:
            in_memory = math.ceil(_BATCH_NUMBERS / self._width / self._size)
            self._buy(min(count, most - len(self.costs), in_memory), judge)
            recent = self.costs[first:]
            mean = max(recent.mean(), 1)
            if len(recent) >= LEAST_FAMILIES:
                self._check_size(len(self.costs) + max(self._budget - float(self.costs.sum()), 0) / mean)
            expected = max(goal - float(self.costs.sum()), 0) / mean
            margin = _SAFETY * recent.std() / mean * math.sqrt(expected + expected**2 / len(recent))
            count = int(max(min(expected - margin, 30 * len(recent)), min(expected / 4, len(recent))))

    def _buy(self, count: int, judge: Judge | None) -> None:
        session, description = self._session, f"adaptive, {self.costs.sum() / self._budget:.0%} spent"
        cases = self._new_worlds(self._worlds, count) if self._worlds else self._new_starts(count, judge)
        steps = session.runner.steps_of(cases, self._stream, self._runs, session.window, description)
        self._parts.append(cases)
        self._width = max(self._width, cases.starts.shape[1])
        # Equal starts share their runs, so only the first of them costs anything.
        ids = np.hstack([part.ids for part in self._parts])
        is_first = np.bincount(np.unique(ids, return_index=True)[1], minlength=len(ids))[-len(cases) :]
        self.costs = np.append(self.costs, (steps.sum(axis=1) * is_first).reshape(-1, self._size).sum(axis=1))

    def _new_starts(self, count: int, judge: Judge | None) -> Cases:
        pairs = math.ceil(count / (_KEPT_SHARE if judge else 1) / len(self._fresh))
        starts = self._pairs(self._session.world, self._next(pairs))
        chosen = np.sort(np.argsort(-judge(starts), kind="stable")[:count]) if judge else slice(count)
        return Cases.of(self._session.world, starts[chosen])

    def _new_worlds(self, worlds: Worlds, count: int) -> Cases:
        parts = []
        for number in self._next(count).tolist():
            world, positions = worlds.draw(self._stream, number), np.arange(_PAIRS_A_WORLD)
            parts.append(Cases.of(world, self._pairs(world, number * _PAIRS_A_WORLD + positions)))
        return Cases.join(parts)

    def _next(self, count: int) -> Ints:
        self._drawn += count
        return np.arange(self._drawn - count, self._drawn)

    def _pairs(self, world: World, positions: Ints) -> Floats:
        kinds = [
            fresh_starts(self._session, world, each, self._stream.purpose, positions) for each in self._fresh
        ]
        return np.stack(kinds, axis=1).reshape(len(self._fresh) * len(positions), -1)

    def _check_size(self, families: float) -> None:
        starts = min(int(families) * self._size, self._most_starts)
        most = min(limits.MAX_STARTS, limits.MAX_START_NUMBERS // self._width)
        if starts > most or starts * self._runs > limits.MAX_VALUE_RUNS:
            raise TrackerError(
                f"The budget would pay for about {starts:,} starts, and the limit is {most:,} with "
                f"{limits.MAX_VALUE_RUNS:,} runs in all. Lower the budget, or give each start more runs."
            )
