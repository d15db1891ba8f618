"""Forest fire, as a breadth-first flood fill."""

import numpy as np

from ...rng import kernel, uniform
from .draws import seeded


@kernel
def burn(seed: int, density: float, size: int, neighbours: int) -> tuple[int, float]:
    """The steps until the fire is out, and the share of the trees that it burnt."""
    rng = seeded(seed)
    width = size + 2  # a bare border saves testing for the edge
    standing = np.zeros(width * width, np.uint8)
    trees = 0
    for row in range(1, size + 1):
        for column in range(1, size + 1):
            planted = uniform(rng) < density
            standing[row * width + column] = planted
            trees += planted

    # Cells are queued whether or not they catch, and kept only if they do, which avoids a branch.
    queue = np.empty(trees + 1, np.uint32)
    burnt = lit = steps = 0
    for row in range(1, size + 1):
        queue[lit] = row * width + 1
        lit += standing[row * width + 1]
        standing[row * width + 1] = 0

    offsets = (-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1)
    while burnt < lit:
        front, burnt = range(burnt, lit), lit
        for place in front:
            for side in range(neighbours):
                cell = np.uint32(queue[place] + offsets[side])
                queue[lit] = cell
                lit += standing[cell]
                standing[cell] = 0
        steps += 1
    return steps, burnt / max(trees, 1)
