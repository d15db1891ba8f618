"""Schelling's rules."""

import numpy as np
from numpy.typing import NDArray

from ...contract import Bytes
from ...rng import below, kernel, uniform
from ..base import WINDOW
from ..torus import Cells
from .draws import seeded, shuffle

# One sum over the neighbours counts both kinds, in four bits each.
EMPTY, MAJORITY, MINORITY = 0, 1, 16


@kernel
def settle(
    seed: int, density: float, minority: float, neighbours: Cells, content: NDArray[np.bool_], steps: int
) -> tuple[float, Bytes]:
    """The mean number of happy agents over the last steps, and the last grid."""
    rng = seeded(seed)
    cells = len(neighbours)
    grid = np.zeros(cells, np.uint8)
    homes, vacant = np.empty(cells, np.uint32), np.empty(cells, np.uint32)
    agents = vacancies = 0
    for cell in range(cells):
        if uniform(rng) < density:
            grid[cell] = MINORITY if uniform(rng) < minority else MAJORITY
            homes[agents] = cell
            agents += 1
        else:
            vacant[vacancies] = cell
            vacancies += 1

    window, total = min(WINDOW, steps), 0
    for remaining in range(steps - 1, -1, -1):
        shuffle(rng, homes, agents)
        happy = 0
        for agent in range(agents):
            home, around = homes[agent], 0
            for side in range(8):
                around += grid[neighbours[home, side]]
            kind, minor, major = grid[home], around >> 4, around & 15
            like, unlike = (minor, major) if kind == MINORITY else (major, minor)
            if content[like, unlike]:
                happy += 1
            elif vacancies:
                choice = np.uint64(below(rng, vacancies))
                homes[agent], vacant[choice] = vacant[choice], home
                grid[home], grid[homes[agent]] = EMPTY, kind
        if happy == agents or not vacancies:  # nobody moved, so nobody ever will
            total += happy * min(window, remaining + 1)
            break
        if remaining < window:
            total += happy
    return total / window, grid
