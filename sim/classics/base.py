"""What the classic models share: one run at a time, from parameters and a seed."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from ..contract import Batch, Bytes, Floats, Model, Parameters, PictureModel, Results, Status
from ..inputs import TrackerError
from ..parameters import ParameterSet

Outcome = tuple[int, Sequence[float] | Floats]  # a run's length in steps, and its outputs
Share = Annotated[float, Field(ge=0, le=1)]
Steps = Annotated[int, Field(ge=1, le=1_000_000)]

WINDOW = 11  # the authors average an output over this many last steps


def limit(what: str, amount: float, most: int) -> None:
    """Refuse parameters that are each in range, but together need too much time or memory."""
    if amount > most:
        raise TrackerError(f"{what} is {amount:,.0f}, past the limit of {most:,}. Lower one of them.")


class Classic(Model):
    parameter_set: type[ParameterSet]

    @abstractmethod
    def simulate(self, parameters: Parameters, seed: int) -> Outcome: ...

    def resolve(self, given: Parameters) -> Parameters:
        return self.parameter_set.checked(given).model_dump()

    def run(self, batch: Batch, record: int = 0) -> Results:
        runs = len(batch.seeds)
        steps, outputs = np.empty(runs, np.int64), np.empty((runs, len(self.outputs)))
        for run, (case, seed) in enumerate(zip(batch.case.tolist(), batch.seeds.tolist(), strict=True)):
            steps[run], outputs[run] = self.simulate(batch.parameters[case], seed)
        return Results(np.full(runs, Status.DONE, np.int8), steps, outputs)


class PictureClassic(Classic, PictureModel):
    """A model drawn in one colour. A run measures the grey frames, and never needs them coloured."""

    steps_parameter = "steps"
    channels: tuple[int, int, int]  # 1 for each of red, green and blue that the colour has

    @abstractmethod
    def render(self, parameters: Parameters, seed: int) -> Bytes:
        """Grey frames [frames, height, width]. Colouring must leave each pixel on its side of mid-grey."""

    @abstractmethod
    def measure_bright(self, bright: Bytes) -> Sequence[float]:
        """The outputs of one frame, from the mask of its pixels above mid-grey."""

    def simulate(self, parameters: Parameters, seed: int) -> Outcome:
        return parameters["steps"], self._measure_grey(list(self.render(parameters, seed)))

    def pictures(self, parameters: Parameters, seed: int) -> Bytes:
        return self.coloured(self.render(parameters, seed))

    def coloured(self, grey: Bytes) -> Bytes:
        return grey[..., None] * np.array(self.channels, np.uint8)

    def measure(self, parameters: Parameters, pictures: Bytes) -> Floats:
        import cv2

        return self._measure_grey([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures])

    def _measure_grey(self, frames: Sequence[np.ndarray]) -> Floats:
        return np.mean([self.measure_bright((frame > 127).view(np.uint8)) for frame in frames], axis=0)
