"""The birds' rules.

Each bird looks at every other in one loop that the compiler vectorises. Positions are 32-bit fractions
of the world's width, so overflow wraps them round the torus. Unit vectors are summed as integers,
whose order cannot change the result.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...contract import Floats
from ...rng import inner, kernel, uniform
from ..base import WINDOW
from .draws import seeded, shuffle

Fixed = NDArray[np.int32]

WORLD = 2.0**32
UNIT = np.float32(2**19)  # the sum of 4,095 unit vectors still fits 32 bits
FAR = np.int32(2**31 - 1)
X, Y, EAST, NORTH = range(4)  # the rows of a flock: each bird's position, and its heading as a unit vector


@inner
def _turn(angle: float, most: float) -> float:
    """The angle wrapped to half a turn either way, then clipped."""
    return max(-most, min(most, angle - math.tau * np.rint(angle / math.tau)))


@inner
def _towards(heading: float, east: int, north: int, most: float) -> float:
    if east == 0 and north == 0:
        return heading
    return heading + _turn(math.atan2(float(north), float(east)) - heading, most)


@inner
def _face(flock: Fixed, headings: Floats, bird: int, heading: float) -> None:
    headings[bird] = heading
    flock[EAST, bird], flock[NORTH, bird] = UNIT * math.cos(heading), UNIT * math.sin(heading)


@inner
def _offset(flock: Fixed, bird: int, other: int) -> tuple[np.float32, np.float32, np.float32]:
    """The shortest way to the other bird, and its squared length."""
    east = np.float32(np.int32(flock[X, other] - flock[X, bird]))
    north = np.float32(np.int32(flock[Y, other] - flock[Y, bird]))
    return east, north, east * east + north * north


@inner
def _intruder(flock: Fixed, bird: int, reach: np.float32) -> int:
    """The nearest other bird if its squared distance is below `reach`, or else the bird itself."""
    nearest = np.int64(np.float32(reach).view(np.int32)) << 32
    for other in range(flock.shape[1]):
        # Positive floats sort as their bits do, so one integer minimum finds the distance and the bird.
        bits = np.float32(_offset(flock, bird, other)[2]).view(np.int32)
        nearest = min(nearest, np.int64(FAR if other == bird else bits) << 32 | (other + 1))
    found = nearest & FAR
    return found - 1 if found else bird


@inner
def _flockmates(flock: Fixed, bird: int, sight: np.float32) -> tuple[int, int, int, int]:
    """Over the birds in sight, the sum of their headings and the sum of the unit vectors towards them."""
    along_east = along_north = to_east = to_north = np.int32(0)
    for other in range(flock.shape[1]):
        east, north, squared = _offset(flock, bird, other)
        seen = np.int32((squared <= sight) & (other != bird))
        scale = UNIT / np.sqrt(squared + np.float32(1))
        along_east = np.int32(along_east + seen * flock[EAST, other])
        along_north = np.int32(along_north + seen * flock[NORTH, other])
        to_east = np.int32(to_east + seen * np.int32(east * scale))
        to_north = np.int32(to_north + seen * np.int32(north * scale))
    return int(along_east), int(along_north), int(to_east), int(to_north)


@kernel
def fly(
    seed: int,
    align: float,
    cohere: float,
    separate: float,
    birds: int,
    size: int,
    vision: float,
    min_separation: float,
    steps: int,
) -> Floats:
    """Each bird's x, y and heading (radians from east) in the last steps: [frames, birds, 3]."""
    rng = seeded(seed)
    stride = WORLD / size
    sight = np.float32((vision * stride) ** 2)
    reach = np.float32((min(min_separation, vision) * stride) ** 2)
    flock, headings, order = np.empty((4, birds), np.int32), np.empty(birds), np.empty(birds, np.int64)
    for bird in range(birds):
        order[bird] = bird
        flock[X, bird], flock[Y, bird] = int(WORLD * uniform(rng)), int(WORLD * uniform(rng))
        _face(flock, headings, bird, math.tau * uniform(rng))

    frames = min(WINDOW, steps)
    poses = np.empty((frames, birds, 3))
    for frame in range(frames - steps, frames):
        shuffle(rng, order, birds)
        for turn in range(birds):
            bird = order[turn]
            heading, intruder = headings[bird], _intruder(flock, bird, reach)
            if intruder != bird:
                heading += _turn(heading - headings[intruder], math.radians(separate))
            else:
                along_east, along_north, to_east, to_north = _flockmates(flock, bird, sight)
                heading = _towards(heading, along_east, along_north, math.radians(align))
                heading = _towards(heading, to_east, to_north, math.radians(cohere))
            _face(flock, headings, bird, heading)
        for bird in range(birds):
            flock[X, bird] += int(flock[EAST, bird] * stride / UNIT)
            flock[Y, bird] += int(flock[NORTH, bird] * stride / UNIT)
            if frame >= 0:
                poses[frame, bird, 0] = np.uint32(flock[X, bird]) / stride
                poses[frame, bird, 1] = np.uint32(flock[Y, bird]) / stride
                poses[frame, bird, 2] = headings[bird]
    return poses
