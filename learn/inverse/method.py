"""What every method of inversion provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Arrays = Mapping[str, NDArray[Any]]
OnProgress = Callable[[float], None]  # called with the share of the work that is done


class Refusal(Exception):
    """A method cannot handle these rows. The message says why."""


@dataclass(frozen=True)
class Rows:
    x: Floats
    y: Floats
    deterministic: bool = False  # whether the same parameters always give the same outputs
    failed: Floats | None = None  # the parameters of any runs that gave no outputs

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: Any) -> Rows:
        return replace(self, x=self.x[chosen], y=self.y[chosen])

    def sample(self, most: int) -> Rows:
        """The same ones each time, scattered so that a grid's first corner does not stand for the whole."""
        return self[np.random.default_rng(0).permutation(len(self))[:most]]


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    epochs: int = 1000  # of each stage of the paper's networks
    alpha: float = 0.0  # the weight of the variational network's KL divergence


@dataclass(frozen=True)
class Training:
    arrays: Arrays  # all that was learnt
    curves: Mapping[str, list[float]]  # losses, by epoch
    figures: Mapping[str, float]


class Method(ABC):
    """Made from the rows that it was trained on, and the arrays that `train` gave."""

    uses: ClassVar[tuple[str, ...]] = ()  # the settings that matter to it, besides the seed

    def __init__(self, rows: Rows, settings: Settings, arrays: Arrays) -> None:
        self.rows, self.settings, self.arrays = rows, settings, arrays

    @classmethod
    def train(cls, rows: Rows, settings: Settings, on_progress: OnProgress) -> Training:
        """Raises `Refusal`."""
        return Training({}, {}, {})

    @classmethod
    def fitted(cls, rows: Rows, settings: Settings) -> Self:
        return cls(rows, settings, cls.train(rows, settings, lambda _: None).arrays)

    @abstractmethod
    def propose(self, targets: Floats, count: int) -> Floats:
        """Parameters [targets, up to count, n] within 0 to 1, best first if the method has an opinion."""
