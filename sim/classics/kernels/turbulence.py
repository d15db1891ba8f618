"""The ring of coupled maps."""

import numpy as np

from ...contract import Bytes
from ...rng import inner, kernel, uniform
from .draws import seeded


@inner
def _shade(value: float) -> np.uint8:
    """Black at 1.5 and white at 0. The middle half of the greys is skipped, so blur keeps the split."""
    return np.uint8(np.int32(255 - 64 * value if value <= 1 else 128 * (1.5 - value)))


@kernel
def draw_history(seed: int, coupling: float, roughness: float, size: int, steps: int) -> Bytes:
    """The ring after each step, from the top down, with 2×2 grey pixels for each cell."""
    rng = seeded(seed)
    ring = np.empty(size + 2)  # each end repeats the cell at the other end
    mapped = np.empty(size)
    picture = np.empty((2 * steps, 2 * size), np.uint8)
    for cell in range(size):
        ring[cell + 1] = 1.5 - 0.75 * uniform(rng)
    for step in range(steps):
        ring[0], ring[size + 1] = ring[size], ring[1]
        for cell in range(size):
            mixed = (1 - coupling) * ring[cell + 1] + coupling * (ring[cell] + ring[cell + 2]) / 2
            folded = mixed if mixed > 1 else 3 * min(mixed, 1 - mixed)
            mapped[cell] = max(0.0, folded - roughness)
        for cell in range(size):
            ring[cell + 1] = mapped[cell]
            picture[2 * step, 2 * cell] = picture[2 * step, 2 * cell + 1] = _shade(mapped[cell])
        for column in range(2 * size):
            picture[2 * step + 1, column] = picture[2 * step, column]
    return picture
