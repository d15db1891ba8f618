"""The random generators that a model shares between its runs. Each run seeds them all."""

import random
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

KEPT: list[Any] = []  # those that the model keeps in globals of its own

_SMALL_SEED = 2**31 - 1  # every library takes a seed up to this


def small_seed(seed: int) -> int:
    return seed & _SMALL_SEED


def is_generator(value: object) -> bool:
    return type(value) in (random.Random, np.random.RandomState, np.random.Generator)


def library_generator(kind: type) -> object:
    """The one behind the functions of `random` or of `numpy.random`."""
    function: Any = random.seed if kind is random.Random else np.random.normal
    return function.__self__ if kind in (random.Random, np.random.RandomState) else None


def seed_globals(seed: int) -> None:
    """Each apart from the others, and from any that the model makes from its `seed`."""
    other = small_seed(seed ^ seed >> 32)
    random.seed(seed)
    np.random.seed(other)
    if "numba" in sys.modules:
        _numba_seeder()(small_seed(~other))
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(small_seed(other + 1))
    for place, generator in enumerate(KEPT, start=1):
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)([other, seed, place]).state
        else:
            generator.seed(small_seed(other + 1 + place))


@cache
def _numba_seeder() -> Callable[[int], None]:
    """Compiled code has generators of its own, which only compiled code can seed."""

    def seed(value: int) -> None:
        np.random.seed(value)
        random.seed(value ^ 1)

    return sys.modules["numba"].njit(seed)
