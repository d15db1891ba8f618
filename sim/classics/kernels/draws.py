"""Random draws that several models make."""

import numpy as np

from ...rng import Generator, below, inner, kernel, reseed


@kernel
def seeded(seed: int) -> Generator:
    rng = np.empty(1, np.uint64)
    reseed(rng, seed)
    return rng


@inner
def shuffle(rng: Generator, items: np.ndarray, count: int) -> None:
    """Put the first `count` items in random order."""
    for last in range(count - 1, 0, -1):
        other = np.uint64(below(rng, last + 1))
        items[last], items[other] = items[other], items[last]
