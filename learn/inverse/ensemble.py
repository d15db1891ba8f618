"""Several small networks that train side by side, each with its own rows held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from ..fitting import Optimiser, seeded
from .method import Arrays, Ints, OnProgress

_BATCH = 256
_LEARNING_RATE = 1e-2
_CHECKS = 60
_AVERAGING = 0.02
_MOST_HELD = 2_000

# Each row's loss, from a network, places [members, rows], and whether it is for training.
RowLoss = Callable[["Ensemble", Tensor, bool], Tensor]


class Ensemble(nn.Module):
    """Maps [members, rows, inputs], or [rows, inputs] for all alike, to [members, rows, outputs]."""

    def __init__(self, members: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(torch.randn(members, a, b) * a**-0.5 for a, b in pairwise(widths))
        self.biases = nn.ParameterList(torch.zeros(members, 1, width) for width in widths[1:])
        with torch.no_grad():
            self.biases[0].uniform_(-1.5, 1.5)  # so that the first layer bends all over its inputs' range
            self.weights[-1].mul_(0.1)

    @classmethod
    def load(cls, arrays: Arrays, name: str) -> Self:
        state = {key.removeprefix(f"{name}."): arrays[key] for key in arrays if key.startswith(f"{name}.")}
        shapes = [state[f"weights.{layer}"].shape for layer in range(len(state) // 2)]
        with seeded(0):
            network = cls(shapes[0][0], [shapes[0][1], *(shape[2] for shape in shapes)])
        network.load_state_dict({key: torch.tensor(state[key]) for key in state}, assign=True)
        return network.requires_grad_(False)

    def arrays(self, name: str) -> Arrays:
        return {f"{name}.{key}": value.numpy() for key, value in self.state_dict().items()}

    def forward(self, x: Tensor) -> Tensor:
        x = x.expand(len(self.weights[0]), -1, -1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, nn.functional.silu(x) if layer else x, weight)
        return x


@dataclass(frozen=True)
class Split:
    shown: Ints  # [members, rows]
    held: Ints

    @classmethod
    def of(cls, rows: int, members: int, share: float, rng: np.random.Generator) -> Self:
        """No row is held out by two members."""
        order, size = rng.permutation(rows), int(np.clip(rows * share, 1, _MOST_HELD))
        turns = np.array([np.roll(order, -member * size) for member in range(members)])
        return cls(turns[:, size:], turns[:, :size])


def minimise(
    network: Ensemble,
    loss: RowLoss,
    split: Split,
    steps: int,
    decay: float,
    rng: np.random.Generator,
    on_progress: OnProgress,
) -> list[float]:
    """Leaves each member as it was at its best on its held-out rows. Returns the losses on those."""
    optimiser = Optimiser(network, decay, beta2=0.99, most_norm=5.0)
    shown, held = torch.from_numpy(split.shown), torch.from_numpy(split.held)
    batches = torch.from_numpy(rng.integers(shown.shape[1], size=(steps, min(_BATCH, 2 * shown.shape[1]))))
    rates = _LEARNING_RATE * np.interp(np.arange(steps) / steps, [0, 0.05, 0.3, 1], [0.02, 1, 1, 0])
    best, least = [each.detach().clone() for each in network.parameters()], torch.full([len(held)], torch.inf)
    averaged, losses = optimiser.averaged, []
    for step in range(steps):
        optimiser.step(loss(network, shown[:, batches[step]], True).mean(), rates[step])
        # Noisy rows stop the training early, while single steps still jump about.
        optimiser.average(max(_AVERAGING, 5 / (step + 5)))
        if (steps - 1 - step) % max(steps // _CHECKS, 1) == 0:
            with torch.no_grad():
                now = loss(averaged, held, False).mean(dim=1)
                better, least = now < least, torch.fmin(now, least)
                for kept, each in zip(best, averaged.parameters(), strict=True):
                    kept[better] = each[better]
            losses.append(now.mean().item())
            on_progress((step + 1) / steps)
    for kept, each in zip(best, network.requires_grad_(False).parameters(), strict=True):
        each.copy_(kept)
    return losses
