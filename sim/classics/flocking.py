"""Reynolds's boids as NetLogo's Flocking has them, with the authors' vision and measures.

The authors measure pictures that NetLogo drew. These are drawn here, without smoothing.
"""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..contract import Bytes, Parameters
from ..inputs import TrackerError
from ..parameters import ParameterSet
from .base import PictureClassic, Steps, limit

Turn = Annotated[float, Field(ge=0, le=180)]  # degrees
Distance = Annotated[float, Field(ge=0, le=1_000)]

DILATION = np.ones((17, 17), np.uint8)  # merges the birds of a flock into one shape


class FlockingParameters(ParameterSet):
    align: Turn = 5.0
    cohere: Turn = 3.0
    separate: Turn = 1.5
    birds: int = Field(300, ge=1, le=4_000)
    size: int = Field(71, ge=5, le=300)
    vision: Distance = 10.0
    min_separation: Distance = 1.0
    steps: Steps = 210

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        limit("birds² × steps", self.birds**2 * self.steps, 50_000_000_000)
        return self


class Flocking(PictureClassic):
    name = "flocking"
    version = "1"
    summary = "Birds align, cohere and separate, and so form flocks"
    outputs = ("area", "perimeter")
    ranges = MappingProxyType({"align": (1.0, 20.0), "cohere": (1.0, 20.0), "separate": (1.0, 20.0)})
    parameter_set = FlockingParameters
    framing = ("size",)
    channels = (1, 1, 0)

    def render(self, parameters: Parameters, seed: int) -> Bytes:
        from .kernels.arrowheads import draw
        from .kernels.flocking import fly

        return draw(fly(seed, **parameters), parameters["size"])

    def redraw(self, parameters: Parameters, picture: Bytes) -> Bytes:
        """Birds are whatever stands out from a plain background, in any colours."""
        import cv2

        from .kernels.arrowheads import LENGTH

        # The share of the picture that the birds could cover, blurred to five times their area.
        room = 2 * parameters["birds"] * LENGTH**2 / picture[..., 0].size
        # In a world so crowded, the usual colour may be that of the birds.
        background = np.median(picture, axis=(0, 1)) if room < 2 else 0.0
        contrast = np.abs(picture - background).max(axis=2).astype(np.uint8)
        # Shrinking dims a lone bird to below mid-grey. Otsu's threshold follows it down.
        _, birds = cv2.threshold(contrast, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
        if (covered := np.count_nonzero(birds) / birds.size) > room:
            raise TrackerError(
                f"{covered:.0%} of the picture stands out, which is more than {parameters['birds']:,} birds "
                "can cover. Give a picture of birds on a plain background, cropped to the world."
            )
        if room < 2 and (birds.all(axis=0).any() or birds.all(axis=1).any()):
            raise TrackerError("a border or a line runs right across the picture. Crop it to the world.")
        return self.coloured(birds.astype(np.uint8))

    def measure_bright(self, bright: Bytes) -> Sequence[float]:
        import cv2

        # The authors dilate and then threshold, which gives the same mask.
        contours, _ = cv2.findContours(cv2.dilate(bright, DILATION), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        return (
            max((cv2.contourArea(contour) for contour in contours), default=0.0),
            max((cv2.arcLength(contour, closed=True) for contour in contours), default=0.0),
        )
