"""Inside a worker: a stepwise model, whose states can be kept and started from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract import CONDITION_METHODS, Floats, Ints, Parameters
from ..inputs import TrackerError
from .annotations import read_parameters
from .forms import Form, Outcome, Run, numbers
from .generators import seed_globals
from .signature import Signature

METHODS = ("start", "step", "done", "features")
_MAX_STEPS = 10_000


class Stepwise(Form):
    kind = "stepwise model"
    steps_parameter = "max_steps"

    def __init__(self, target: Any) -> None:
        self._build = target if isinstance(target, type) else lambda: target
        self.signature = Signature.of(read_parameters(self._build).values())
        self._takes_limit = "max_steps" in self.signature.kinds
        self.signature.add("max_steps", _MAX_STEPS)
        self.conditions = tuple(name for name, method in CONDITION_METHODS.items() if hasattr(target, method))
        self._latest: _World | None = None

    def prepare(self, parameters: Parameters) -> None:
        self._world(parameters)

    def run(self, run: Run) -> Outcome:
        world = self._world(run.parameters)
        model, rng, limit = world.model, np.random.default_rng(run.seed), run.parameters["max_steps"]
        start = world.origin if run.start is None and hasattr(model, "origin") else run.start
        state = model.start(rng) if start is None else world.state(start)
        steps, codes, ends, states = 0, list[bytes](), list[int](), list[Floats]()
        while True:
            if run.record and steps <= run.record:
                if [code := world.features(state).tobytes()] != codes[-1:]:
                    codes.append(code)
                    ends.append(steps)
                ends[-1] += 1
            while len(states) < len(run.frames) and run.frames[len(states)] == steps:
                states.append(world.vector(state))
            if (done := model.done(state)) or steps >= limit:
                break
            following = model.step(state, rng)
            state, steps = state if following is None else following, steps + 1
        world.vector(state)  # refuses a state that has turned to NaN
        return Outcome(world.outputs(state, steps, done), steps, not done, b"".join(codes), ends, states)

    def origin(self, parameters: Parameters) -> Floats:
        return self._world(parameters).origin

    def feature_names(self, parameters: Parameters) -> tuple[str, ...]:
        return self._world(parameters).feature_names

    def starts(self, parameters: Parameters, method: str, seeds: Ints, originals: Floats | None) -> Floats:
        world = self._world(parameters)
        found = np.empty((len(seeds), len(world.origin)))
        for place, seed in enumerate(seeds.tolist()):
            seed_globals(seed)
            given = [] if originals is None else [world.state(originals[place])]
            drawn = getattr(world.model, method)(*given, np.random.default_rng(seed))
            found[place] = world.vector(given[0] if given and drawn is None else drawn)
        return found

    def features(self, parameters: Parameters, states: Floats) -> NDArray[np.float32]:
        world = self._world(parameters)
        return np.array([world.features(world.state(each)) for each in states])

    def decided(self, parameters: Parameters, starts: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        world = self._world(parameters)
        over = [bool(world.model.done(world.state(each))) for each in starts]
        success = [
            done and world.outputs(world.state(each), 0, done)["success"]
            for each, done in zip(starts, over, strict=True)
        ]
        return np.array(over, bool), np.array(success, bool)

    def _world(self, parameters: Parameters) -> _World:
        if self._latest is None or self._latest.parameters != parameters:
            arguments = self.signature.arguments(parameters)
            if not self._takes_limit:
                del arguments["max_steps"]
            seed_globals(0)  # a world that draws its own layout must come out the same in every worker
            self._latest = _World(parameters, self._build(**arguments))
        return self._latest


class _World:
    """The model with one set of parameters, and the way between its states and our vectors."""

    def __init__(self, parameters: Parameters, model: Any) -> None:
        self.parameters, self.model = parameters, model
        example = model.origin() if hasattr(model, "origin") else model.start(np.random.default_rng(0))
        self._type, self._example = type(example), _array(example, "A state")
        self.origin = self.vector(example)
        named = model.features(self.state(self.origin))
        self._names = list(named) if isinstance(named, Mapping) else None
        count = len(named) if self._names else _array(named, "The result of features").size
        self.feature_names = tuple(map(str, self._names or (f"feature_{each}" for each in range(count))))

    def vector(self, state: Any) -> Floats:
        return _finite(state, "A state", self._example.size, np.float64)

    def state(self, vector: Floats) -> Any:
        """In the shape and type that the model's own starts have."""
        values: Any = vector[: self._example.size].reshape(self._example.shape)
        typed = values.astype(self._example.dtype)
        values = typed if (typed == values).all() else values.copy()
        if self._type is np.ndarray:
            return values
        return tuple(values.tolist()) if self._type is tuple else values.tolist()

    def features(self, state: Any) -> NDArray[np.float32]:
        found = self.model.features(state)
        values = [found[name] for name in self._names] if self._names else found
        return _finite(values, "The result of features", len(self.feature_names), np.float32)

    def outputs(self, state: Any, steps: int, done: bool) -> dict[str, float]:
        own = numbers(self.model.outputs(state)) if hasattr(self.model, "outputs") else {}
        return {"time": float(steps), **own, "success": float(bool(done and own.get("success", True)))}


def _array(value: Any, subject: str) -> NDArray[Any]:
    array = np.array(value)
    if array.dtype.kind not in "biuf" or not array.size:
        raise TrackerError(f"{subject} must be a number, or a list or array of them, not {value!r:.60}.")
    return array


def _finite(value: Any, subject: str, size: int, dtype: type) -> NDArray[Any]:
    array: NDArray[Any] = _array(value, subject).astype(dtype).ravel() + 0  # adding zero turns −0 into 0
    if array.size != size:
        raise TrackerError(f"{subject} had {size} numbers, then {array.size}. Keep to one length.")
    if not np.isfinite(array).all():
        raise TrackerError(f"{subject} holds NaN or infinity.")
    return array
