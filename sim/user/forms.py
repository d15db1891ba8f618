"""Inside a worker: what every form of model shares, and the simplest form, a plain function."""

import errno
import math
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..contract import Failure, Floats, Parameters
from ..inputs import TrackerError
from .annotations import read_parameters
from .generators import seed_globals, small_seed
from .parts import is_installed
from .signature import Signature

_MESSAGE_LENGTH = 500


class Run(NamedTuple):
    parameters: Parameters
    seed: int
    start: Floats | None = None  # None for the model's own
    record: int = 0  # steps to keep as a trajectory
    frames: Sequence[int] = ()  # steps at which to keep the full state


class Outcome(NamedTuple):
    outputs: dict[str, float]
    steps: int = 0
    timed_out: bool = False
    codes: bytes = b""
    ends: Sequence[int] = ()
    states: Sequence[Floats] = ()


class Form(ABC):
    kind: str
    signature: Signature
    steps_parameter: str | None = None
    conditions: tuple[str, ...] = ()
    seeded = True  # whether it is handed a seed or a generator

    def attempt(self, run: Run) -> Outcome | Failure:
        try:
            self.prepare(run.parameters)
            seed_globals(run.seed)
            return self.run(run)
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise  # a full disk says nothing of this run, so it must not be stored as its failure
            return Failure(explain(error))

    def prepare(self, parameters: Parameters) -> None:  # noqa: B027
        """Whatever must not draw on the run's own random numbers."""

    @abstractmethod
    def run(self, run: Run) -> Outcome: ...


class Function(Form):
    kind = "function"

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._takes = function, read_parameters(function)
        self.signature = Signature.of(self._takes.values(), supplied=("rng", "seed"))
        self.seeded = "rng" in self._takes or "seed" in self._takes
        self.steps_parameter = next((each for each in ("steps", "max_steps") if each in self._takes), None)

    def run(self, run: Run) -> Outcome:
        arguments = self.signature.arguments(run.parameters)
        if "rng" in self._takes:
            arguments["rng"] = np.random.default_rng(run.seed)
        if "seed" in self._takes:
            arguments["seed"] = small_seed(run.seed)
        returned = self._function(**arguments)
        steps = arguments.get("steps")
        return Outcome(numbers(returned), steps if type(steps) is int else 0)


def numbers(returned: Any) -> dict[str, float]:
    """A model's outputs, checked."""
    if type(returned) is not dict:
        if is_number(returned):
            returned = {"output": returned}
        elif not (isinstance(returned, Mapping) or hasattr(returned, "to_dict")):
            raise TrackerError(f"The model returned {returned!r:.60}. Return a dict of numbers.")
    outputs = {}
    for name, value in returned.items():
        if not is_number(value):
            raise TrackerError(f"The model gave {value!r:.60} for {name}. Each output must be one number.")
        if not math.isfinite(value):
            raise TrackerError(f"The model gave {'NaN' if math.isnan(value) else 'infinity'} for {name}.")
        outputs[str(name)] = float(value)
    if not outputs:
        raise TrackerError("The model gave no outputs. Return a dict of numbers.")
    return outputs


def is_number(value: Any) -> bool:
    return isinstance(value, float | int) or (
        hasattr(value, "__float__") and not isinstance(value, str) and getattr(value, "ndim", 0) == 0
    )


def explain(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's code that it passed through."""
    if isinstance(error, TrackerError):
        return str(error)
    places = [
        (frame.f_code, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not str(frame.f_globals.get("__name__")).startswith(("tracker.", "importlib.", "ast"))
    ]
    own = [place for place in places if not is_installed(place[0].co_filename)] or places
    where = "".join(f" ({Path(code.co_filename).name}, line {line})" for code, line in own[-1:])
    text = " ".join(f"{type(error).__name__}: {error}".removesuffix(": ").split())
    return text[:_MESSAGE_LENGTH].encode(errors="replace").decode() + where
