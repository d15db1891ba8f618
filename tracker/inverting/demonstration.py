"""A picture as a target, and what the answer looks like beside it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tracker.cases import Cases
from tracker.inverting.examples import Examples
from tracker.inverting.pictures import comparison_figure, read_demonstration
from tracker.inverting.simulator import Simulator
from tracker.inverting.targets import Targets
from tracker.sim.contract import Bytes, PictureModel
from tracker.sim.inputs import TrackerError
from tracker.sim.registry import MODELS
from tracker.workspace import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tracker.inverting.answers import Answer


@dataclass(frozen=True)
class Demonstration:
    model: PictureModel
    frames: Bytes
    targets: Targets

    @classmethod
    def read(cls, file: PathLike, examples: Examples, pins: Mapping[str, Any]) -> Self:
        name, model = examples.dataset.name, MODELS.get(examples.dataset.model)
        if not isinstance(model, PictureModel):
            drawn = " or ".join(each for each in MODELS if isinstance(MODELS[each], PictureModel))
            raise TrackerError(f"--image needs a sweep of {drawn}, and {name} is not one. Use --target.")
        for unknown in set(model.framing) & examples.space.scales.keys() - pins.keys():
            raise TrackerError(
                f"A picture does not show its scale, and {unknown} varies in {name}. Use --set."
            )
        parameters = {**examples.first_parameters, **pins}
        frames = read_demonstration(file, model, model.resolve(parameters))
        return cls(model, frames, Targets([Path(file).name], model.measure(parameters, frames)[None]))

    def beside(self, answer: Answer, simulator: Simulator) -> Figure:
        """With a stored run of the best candidate."""
        best = answer.candidates[0].parameters
        if (world := simulator.world(best)) is None:
            raise TrackerError(f"{self.model.name} cannot run the best candidate, {best}.")
        case = Cases.across([world])
        simulator.session.runner.ensure(case, simulator.stream, 1, 0, "Simulating")
        result = self.model.pictures(
            world.parameters, simulator.stream.run_ids(case.ids, np.zeros(1, int)).item()
        )
        measured = dict(zip(self.model.outputs, self.model.measure(world.parameters, result), strict=True))
        captions = (
            f"Demonstration: {answer.name}\n{_listed(answer.target)}",
            f"{_listed(best)}\n{_listed(measured)}",
        )
        return comparison_figure(self.frames, result, captions)


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} {value:,.0f}" if value >= 1000 else f"{name} {value:.3g}" for name, value in values.items()
    )
