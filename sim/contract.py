"""What a model must provide, and the arrays that pass to and from it.

A *start* is a vector of numbers whose meaning belongs to the model. Where starts of several worlds
share an array, the shorter ones are padded with NaN. A *state code* is a short, fixed-width string
of bytes that is equal for two moments exactly when their feature vectors are.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .inputs import TrackerError, choose

Parameters = Mapping[str, Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]

# The method of a stepwise model that each sampling condition needs.
CONDITION_METHODS = {
    "trajectory": "start",
    "random": "start",
    "informed_random": "perturb",
    "near_extremes": "extreme",
}


class Status(IntEnum):
    DONE = 0
    TIMED_OUT = 1
    FAILED = 2


@dataclass(frozen=True)
class Batch:
    """Runs to simulate. A run's result must follow from its parameters, start and seed alone."""

    parameters: Sequence[Parameters]  # [cases]
    starts: Floats  # [cases, start width]
    case: Ints  # [runs], rising: the case of each run
    seeds: Ints  # [runs]

    def worlds(self) -> Iterator[tuple[Parameters, slice]]:
        """Each stretch of runs that share their parameters."""
        stop = 0
        for parameters, cases in groupby(self.parameters):
            first, stop = stop, stop + len(list(cases))
            yield parameters, slice(*np.searchsorted(self.case, [first, stop]))


@dataclass(frozen=True)
class Trajectories:
    """The states of each run from step 0 to the end of the window, as visits laid end to end."""

    visits: Ints  # [runs]
    widths: Ints  # [runs]: bytes in one of the run's state codes
    codes: Bytes  # a state code for each visit
    ends: NDArray[np.int16]  # the first step after each visit


@dataclass(frozen=True)
class Failure:
    message: str
    time_limit: float | None = None  # in seconds, if passing it was the failure


def cause_of(message: str) -> str:
    """Only the words of a message tell its cause."""
    return re.sub(r"(?<!line )(?<!\d)-?\d[\d.e-]*", "0", message)


def commonest(messages: Collection[str]) -> tuple[str, int]:
    """An example of the commonest cause, and its count."""
    causes = {text: cause_of(text) for text in set(messages)}
    cause, count = max(Counter(map(causes.get, messages)).items(), key=lambda pair: pair[::-1])
    return min(text for text in causes if causes[text] == cause), count


@dataclass(frozen=True)
class Results:
    status: NDArray[np.int8]  # [runs]
    steps: Ints  # [runs]
    outputs: Floats  # [runs, outputs]
    trajectories: Trajectories | None = None
    failures: Mapping[int, Failure] = field(default_factory=dict)  # by the run's place in the batch


@dataclass(frozen=True)
class StartRows:
    """Starts from a user's table that have equally many rows."""

    places: Ints  # [starts, rows]: where each row is in the table
    words: Ints  # [starts, rows]: the first column, as places in `vocabulary`
    vocabulary: Sequence[str]
    numbers: Floats  # [other columns, starts, rows], with NaN for an empty cell


@dataclass(frozen=True)
class Scene:
    """A run as pictures need it: agents that move among fixed places, and meters that fill to a goal."""

    places: Sequence[tuple[str, float, float, float]]  # label, x, y and radius
    kinds: Sequence[str]
    agent_kinds: Ints  # [frames, agents]
    positions: Floats  # [frames, agents, 2]
    meter_title: str
    meters: Mapping[str, Ints]  # [frames], by label
    goal: int


class Model(ABC):
    """A simulator. `run` is called from several threads at once."""

    name: str
    version: str  # must change whenever any run's result or state codes would
    outputs: tuple[str, ...]
    summary: str  # one line
    built_in = True  # so its runs are cheap, and cannot fail
    deterministic = False  # whether a built-in model ignores its seed
    ranges: Mapping[str, tuple[float, float]] = {}  # what a sweep varies unless told otherwise
    steps_parameter: str | None = None  # the one that bounds a run's length
    list_lengths: Mapping[str, tuple[int, int]] = {}  # least and most, for each list that can be varied

    @property
    def defaults(self) -> Parameters:
        """Every parameter, with its default."""
        return self.resolve({})

    def parameter(self, typed: str) -> str:
        """The name of the parameter that the user means."""
        return choose("parameter", typed, self.defaults)

    def is_whole(self, name: str) -> bool:
        return type(self.defaults[name]) is int

    def own_start(self, parameters: Parameters) -> Floats:
        """The start of a sweep's runs. With an empty one, each run sets itself up."""
        return np.zeros(0)

    def close(self) -> None:  # noqa: B027
        """Stop any processes."""

    @abstractmethod
    def resolve(self, given: Parameters) -> Parameters:
        """Checked, canonical, JSON-ready parameters with the defaults filled in."""

    @abstractmethod
    def run(self, batch: Batch, record: int = 0) -> Results:
        """Simulate, keeping each run's first `record` steps. Recording must not change a result."""


class PictureModel(Model):
    """A model whose outputs are measured from pictures of it."""

    framing: tuple[str, ...]  # the parameters that set the size of its pictures

    @abstractmethod
    def pictures(self, parameters: Parameters, seed: int) -> Bytes:
        """The RGB pictures [frames, height, width, 3] that the run with this seed is measured from."""

    @abstractmethod
    def measure(self, parameters: Parameters, pictures: Bytes) -> Floats:
        """The outputs, from any number of pictures of the size that `pictures` gives."""

    @abstractmethod
    def redraw(self, parameters: Parameters, picture: Bytes) -> Bytes:
        """A user's RGB picture, resized to ours, in the colours that `measure` expects.

        Undoes what blur does to the outputs, and refuses a picture that cannot be of this model.
        """


class StateModel(Model):
    """A model that can begin from a given state, which sampling and the state graph need.

    Each method that takes seeds gives one start a seed, whatever else is in the call.
    """

    conditions: tuple[str, ...]  # the sampling conditions whose starts it can make
    outlook_version: str  # must change whenever `outlook` would
    start_columns: tuple[str, ...]  # of a start file: a required column of words, then numbers

    @abstractmethod
    def default_start(self, parameters: Parameters) -> Floats: ...

    @abstractmethod
    def random_starts(self, parameters: Parameters, seeds: Ints) -> Floats: ...

    @abstractmethod
    def extreme_starts(self, parameters: Parameters, positions: Ints, seeds: Ints) -> Floats:
        """Rare starts. `positions` are their places in the sequence, so that kinds can alternate."""

    @abstractmethod
    def perturbed_starts(self, parameters: Parameters, starts: Floats, seeds: Ints) -> Floats: ...

    @abstractmethod
    def read_starts(self, given: Parameters, rows: StartRows, seed: int) -> tuple[Parameters, Floats]:
        """The resolved parameters that the rows imply, and their starts. Raises `RowError`."""

    @abstractmethod
    def states_at(self, batch: Batch, counts: Ints, steps: Ints) -> tuple[Results, Floats]:
        """Replay runs, and give their full states [steps, start width].

        `steps` has `counts` steps for each run in turn: one or more, rising, and within the run.
        """

    @abstractmethod
    def outlook(self, parameters: Parameters, states: Floats) -> NDArray[np.float32]:
        """Full states and their world as figures [states, figures] that ignore the order of the agents.

        Every world gives the same figures. Each is of order 1 where it matters.
        """

    @abstractmethod
    def decided(self, parameters: Parameters, starts: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Whether each start's runs are over at step 0, and if so, whether as a success."""

    @abstractmethod
    def step_limit(self, parameters: Parameters) -> int:
        """The step at which a run times out."""

    @abstractmethod
    def feature_names(self, parameters: Parameters) -> tuple[str, ...]: ...

    @abstractmethod
    def features(self, parameters: Parameters, codes: Bytes) -> NDArray[np.float32]:
        """Feature vectors [states, features] from state codes [states, width]."""

    def scene(self, parameters: Parameters, states: Floats) -> Scene:
        """How to draw these full states of one run."""
        raise TrackerError(f"{self.name} has no way to draw its runs.")

    def slow_threshold(self, parameters: Parameters) -> float | None:
        """The customary mean time above which a start is slow, if these parameters have one."""
        return None
