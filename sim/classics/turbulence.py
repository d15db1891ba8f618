"""NetLogo's Turbulence, a ring of coupled maps, by the authors' rules.

The authors count the pixels that equal the brightest one, which is nearly all noise. Here the output
is the turbulent share of the picture, whose shades jump where a cell turns turbulent.
"""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ..contract import Bytes, Parameters
from ..inputs import TrackerError
from ..parameters import ParameterSet
from .base import PictureClassic, Share, Steps, limit

# The mean shade of a picture runs from CALM to TURBULENT with its turbulent share: a line fitted to 300 runs.
CALM, TURBULENT = 47, 217
BLURRED = 0.1  # the share of middle greys, which the model never draws, past which that line does better
TINT = 32  # a spread of red, green and blue that is no longer a grey


class TurbulenceParameters(ParameterSet):
    coupling: Share = 0.5
    roughness: Share = 0.001
    size: int = Field(201, ge=3, le=10_000)
    steps: Steps = Field(200, le=10_000)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        limit("size × steps", self.size * self.steps, 10_000_000)
        return self


class Turbulence(PictureClassic):
    name = "turbulence"
    version = "1"
    summary = "Turbulence spreads or dies out along a ring of coupled cells"
    outputs = ("turbulent",)
    ranges = MappingProxyType({"coupling": (0.0, 1.0), "roughness": (0.0, 0.025)})
    parameter_set = TurbulenceParameters
    framing = ("size", "steps")
    channels = (1, 1, 1)

    def render(self, parameters: Parameters, seed: int) -> Bytes:
        from .kernels.turbulence import draw_history

        return draw_history(seed, **parameters)[None]

    def redraw(self, parameters: Parameters, picture: Bytes) -> Bytes:
        if np.mean(np.ptp(picture, axis=2) > TINT) > 0.01:
            raise TrackerError(
                "the picture has colours, which do not say where it is turbulent. "
                "Give one in greys, with turbulent cells light and calm cells dark."
            )
        grey = np.rint(picture.mean(axis=2)).astype(np.uint8)
        if (grey[0] > TURBULENT).all():  # a ring starts mostly calm
            raise TrackerError("the picture has a light border. Crop it to the world.")
        if np.mean(np.abs(grey - 127.5) < 32) > BLURRED:
            # Blur moves pixels across mid-grey, but keeps their mean.
            calm_share = (TURBULENT - grey.mean()) / (TURBULENT - CALM)
            rank = grey.argsort(axis=None, kind="stable").argsort().reshape(grey.shape)
            grey = np.where(rank < calm_share * grey.size, CALM, TURBULENT).astype(np.uint8)
        return self.coloured(grey)

    def measure_bright(self, bright: Bytes) -> Sequence[float]:
        import cv2

        return (cv2.countNonZero(bright) / bright.size,)
