"""Pictures of birds."""

import math

import numpy as np

from ...contract import Bytes, Floats
from ...rng import kernel

PIXELS = 7  # in a unit of distance
LENGTH = 1.5 * PIXELS
SPREAD = 0.45  # half the width, over the distance behind the tip
NOTCH = 0.2  # how far the tail is cut in, over the length
REACH = math.ceil(LENGTH * math.hypot(0.5, SPREAD))  # pixels from the centre to the farthest corner


@kernel
def draw(poses: Floats, size: int) -> Bytes:
    """White arrowheads on a black torus, north up, from x, y and heading [frames, birds, 3]."""
    side = size * PIXELS
    frames = np.zeros((len(poses), side, side), np.uint8)
    for frame in range(len(poses)):
        for bird in range(poses.shape[1]):
            x, y, heading = (
                poses[frame, bird, 0] * PIXELS,
                poses[frame, bird, 1] * PIXELS,
                poses[frame, bird, 2],
            )
            cosine, sine = math.cos(heading), math.sin(heading)
            for row in range(int(y) - REACH, int(y) + REACH + 1):
                for column in range(int(x) - REACH, int(x) + REACH + 1):
                    east, north = column + 0.5 - x, row + 0.5 - y
                    behind, aside = (
                        LENGTH / 2 - east * cosine - north * sine,
                        abs(north * cosine - east * sine),
                    )
                    if aside <= SPREAD * behind and behind <= LENGTH * (1 - NOTCH) + aside * (NOTCH / SPREAD):
                        frames[frame, side - 1 - row % side, column % side] = 255
    return frames
