"""The adapters that put a user's model behind the contract."""

import re
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract import (
    Batch,
    Bytes,
    Failure,
    Floats,
    Ints,
    Model,
    Parameters,
    Results,
    StartRows,
    StateModel,
    Status,
    Trajectories,
)
from ..inputs import RowError, TrackerError, refuse_rows
from .forms import Outcome, Run
from .origins import InMemory
from .parts import Parts
from .trial import Verdict
from .workers import Workers

_MOST_STEPS = 10**9
_NUMBER = re.compile(r"[+-]?\d{0,30}\.?\d+([eE][+-]?\d{1,2})?")


class UserModel(Model):
    """It has no version or outputs until `settle`."""

    built_in = False

    def __init__(self, workers: Workers, timeout: float | None) -> None:
        self.workers, self.timeout, about = workers, timeout, workers.description
        self.name, self.summary = workers.origin.name, about.summary or f"A {about.kind}"
        self.steps_parameter, self._signature = about.steps_parameter, about.signature

    @cached_property
    def fixed_parts(self) -> Parts:
        """Those that are known without running it."""
        origin = self.workers.origin
        return {**(origin.parts if isinstance(origin, InMemory) else {}), **self.workers.loaded}

    def settle(self, version: str, verdict: Verdict) -> None:
        self.version, self.verdict, self.outputs = version, verdict, verdict.outputs

    def close(self) -> None:
        self.workers.close()

    @property
    def defaults(self) -> Parameters:
        return {name: self._signature.defaults.get(name) for name in self._signature.kinds}

    def parameter(self, typed: str) -> str:
        return self._signature.name(typed)

    def is_whole(self, name: str) -> bool:
        return self._signature.kinds.get(name) is int

    def resolve(self, given: Parameters) -> Parameters:
        values = self._signature.resolve(given)
        steps = values.get(self.steps_parameter or "")
        if self.steps_parameter in self._signature.declared and not 0 <= (steps or 0) <= _MOST_STEPS:
            raise TrackerError(f"{self.steps_parameter} cannot be {steps}. Give from 0 to {_MOST_STEPS:,}.")
        return values

    def run(self, batch: Batch, record: int = 0) -> Results:
        return self._results(self.workers.run(self._runs(batch, record), self.timeout), record)

    def _runs(self, batch: Batch, record: int) -> list[Run]:
        starts = list(batch.starts) if batch.starts.shape[1] else [None] * len(batch.starts)
        pairs = zip(batch.case.tolist(), batch.seeds.tolist(), strict=True)
        return [Run(batch.parameters[case], seed, starts[case], record) for case, seed in pairs]

    def _results(self, outcomes: list[Outcome | Failure], record: int) -> Results:
        names, failures, kept = set(self.outputs), {}, []
        blank = Outcome(dict.fromkeys(names, np.nan))
        for place, outcome in enumerate(outcomes):
            if isinstance(outcome, Outcome) and outcome.outputs.keys() != names:
                outcome = Failure(
                    f"The outputs were {', '.join(outcome.outputs)}, but in the trial they were "
                    f"{', '.join(self.outputs)}. Every run must give the same ones, as numbers."
                )
            if isinstance(outcome, Failure):
                failures[place], outcome = outcome, blank
            kept.append(outcome)
        outputs, steps, timed_out, codes, ends, _ = zip(*kept, strict=True)
        status = np.where(timed_out, Status.TIMED_OUT, Status.DONE).astype(np.int8)
        status[list(failures)] = Status.FAILED
        paths = None
        if record:
            visits = np.array([len(each) for each in ends])
            widths = np.array([len(each) for each in codes]) // np.maximum(visits, 1)
            flat = np.array([end for each in ends for end in each], np.int16)
            paths = Trajectories(visits, widths, np.frombuffer(b"".join(codes), np.uint8), flat)
        values = np.array([[each[name] for name in self.outputs] for each in outputs])
        return Results(status, np.array(steps, np.int64), values, paths, failures)


class StepwiseModel(UserModel, StateModel):
    """A state code is the features themselves, as 32-bit floats."""

    outlook_version = "1"
    start_columns = ("state",)

    def __init__(self, workers: Workers, timeout: float | None) -> None:
        super().__init__(workers, timeout)
        self.conditions = workers.description.conditions
        self._outlook_width: int | None = None

    def _ask(self, method: str, *arguments: Any) -> Any:
        return self.workers.call("ask", method, *arguments)

    def default_start(self, parameters: Parameters) -> Floats:
        return self._ask("origin", parameters)

    def random_starts(self, parameters: Parameters, seeds: Ints) -> Floats:
        return self._ask("starts", parameters, "start", seeds, None)

    def extreme_starts(self, parameters: Parameters, positions: Ints, seeds: Ints) -> Floats:
        return self._ask("starts", parameters, "extreme", seeds, None)

    def perturbed_starts(self, parameters: Parameters, starts: Floats, seeds: Ints) -> Floats:
        return self._ask("starts", parameters, "perturb", seeds, starts)

    def read_starts(self, given: Parameters, rows: StartRows, seed: int) -> tuple[Parameters, Floats]:
        """A start's rows hold its numbers in order, one or several to a cell."""
        parameters, cells = self.resolve(given), [_numbers(text) for text in rows.vocabulary]
        refuse_rows(
            np.array([not len(each) for each in cells])[rows.words],
            rows.places,
            lambda at: (
                f"state is {rows.vocabulary[rows.words[at]]!r:.60}. Give numbers, with spaces between."
            ),
        )
        starts = [np.concatenate([cells[word] for word in words]) for words in rows.words]
        width = len(self.default_start(parameters))
        for start, place in zip(starts, rows.places[:, 0], strict=True):
            if len(start) != width:
                raise RowError(int(place), f"This start has {len(start)} numbers, and a state has {width}.")
        return parameters, np.array(starts) + 0.0

    def states_at(self, batch: Batch, counts: Ints, steps: Ints) -> tuple[Results, Floats]:
        frames = np.split(steps, np.cumsum(counts)[:-1])
        runs = [
            run._replace(frames=each.tolist()) for run, each in zip(self._runs(batch, 0), frames, strict=True)
        ]
        # No timeout: these runs have finished once, and keeping their states takes longer.
        outcomes = self.workers.run(runs, None)
        states, firsts = np.full((len(steps), batch.starts.shape[1]), np.nan), np.cumsum(counts) - counts
        for outcome, count, first in zip(outcomes, counts, firsts, strict=True):
            if isinstance(outcome, Failure) or len(outcome.states) < count:
                cause = outcome.message if isinstance(outcome, Failure) else "It ended sooner."
                raise TrackerError(f"A stored run of {self.name} did not repeat when replayed. {cause}")
            states[first : first + count, : len(outcome.states[0])] = outcome.states
        return self._results(outcomes, 0), states

    def outlook(self, parameters: Parameters, states: Floats) -> NDArray[np.float32]:
        world = [value for value in parameters.values() if isinstance(value, int | float)]
        figures = np.hstack([self._ask("features", parameters, states), np.tile(world, (len(states), 1))])
        self._outlook_width = self._outlook_width or figures.shape[1]
        if figures.shape[1] != self._outlook_width:
            raise TrackerError(f"To learn across worlds, {self.name} must have as many features in each.")
        # The features can be of any size. This leaves small ones as they are, and tames large ones.
        return np.arcsinh(figures).astype(np.float32)

    def decided(self, parameters: Parameters, starts: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        return self._ask("decided", parameters, starts)

    def step_limit(self, parameters: Parameters) -> int:
        return parameters["max_steps"]

    def feature_names(self, parameters: Parameters) -> tuple[str, ...]:
        return self._ask("feature_names", parameters)

    def features(self, parameters: Parameters, codes: Bytes) -> NDArray[np.float32]:
        return np.array(codes).view(np.float32)


def _numbers(text: str) -> Floats:
    """Those in a cell, or none if it holds anything else. A comma can only be a decimal mark."""
    words = text.replace(",", ".").split()
    return np.array([float(word) for word in words] if all(map(_NUMBER.fullmatch, words)) else [])
