"""What every learner's training has in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.optim.adamw import adamw

Ints = NDArray[np.int64]
OnBatch = Callable[[int], None]  # called after each batch, with the most batches that there will be

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Loss:
    train: float
    validation: float


class Optimiser[Network: nn.Module]:
    """AdamW, with a moving average of the weights.

    It uses PyTorch's functional API, because the `AdamW` class takes two seconds to import the compiler.
    """

    def __init__(self, network: Network, decay: float, beta2: float, most_norm: float | None = None) -> None:
        self.averaged = deepcopy(network).requires_grad_(False)
        self._weights: list[Tensor] = list(network.parameters())
        self._averages = list(self.averaged.parameters())
        self._state: dict[str, Any] = {
            "exp_avgs": [torch.zeros_like(weight) for weight in self._weights],
            "exp_avg_sqs": [torch.zeros_like(weight) for weight in self._weights],
            "max_exp_avg_sqs": [],
            "state_steps": [torch.zeros((), device=weight.device) for weight in self._weights],
        }
        self._settings: dict[str, Any] = {
            "beta1": 0.9,
            "beta2": beta2,
            "weight_decay": decay,
            "eps": 1e-8,
            "amsgrad": False,
            "maximize": False,
        }
        self._most_norm = most_norm

    def step(self, loss: Tensor, rate: float) -> float:
        """Returns the loss."""
        for weight in self._weights:
            weight.grad = None
        loss.backward()
        if self._most_norm:
            nn.utils.clip_grad_norm_(self._weights, self._most_norm, foreach=True)
        gradients: list[Any] = [each.grad for each in self._weights]
        with torch.no_grad():
            adamw(self._weights, gradients, lr=rate, fused=True, **self._state, **self._settings)
        return loss.item()

    @torch.no_grad()
    def average(self, share: float) -> None:
        """Move `averaged` this share of the way to the network."""
        for average, weight in zip(self._averages, self._weights, strict=True):
            average.lerp_(weight, share)


def hold_out(families: Ints, share: float, seed: int) -> tuple[Ints, Ints]:
    """Places for training and for validation, with no family in both."""
    from sklearn.model_selection import GroupShuffleSplit  # takes a second to load

    return next(GroupShuffleSplit(1, test_size=share, random_state=seed).split(families, groups=families))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds a network's first weights, and leaves the caller's own random numbers alone."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    with threadpool_limits(count):
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)
