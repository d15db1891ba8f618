"""The value network: from a state's figures to how long its run will last, and how it will end."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .familiarity import Familiarity
from .fitting import seeded

Floats = NDArray[np.float64]

_MOST_LOG_TIME = 12.0


@dataclass(frozen=True)
class Forecast:
    """One element for each start."""

    mean_time: Floats
    p_success: Floats
    unfamiliar: NDArray[np.bool_]


class ValueNetwork(nn.Module):
    """A perceptron on the figures that varied in training, and on the share of the step limit used up.

    Its buffers hold all else that a prediction needs, so one file of tensors restores it.
    """

    columns: Tensor
    centre: Tensor  # of all figures
    scale: Tensor  # of those in `columns`
    usual_time: Tensor
    doubt: Tensor  # the scale of its error in log mean time

    def __init__(self, figures: int, columns: int, hidden_channels: int, layers: int) -> None:
        super().__init__()
        self.register_buffer("columns", torch.zeros(columns, dtype=torch.int64))
        for name, shape in {"centre": [figures], "scale": [columns], "usual_time": [], "doubt": []}.items():
            self.register_buffer(name, torch.ones(shape))
        self.familiarity = Familiarity(figures)
        widths = pairwise([columns + 1, *[hidden_channels] * layers])
        self.hidden = nn.Sequential(*(each for pair in widths for each in (nn.Linear(*pair), nn.SiLU())))
        self.head = nn.Linear(hidden_channels, 2)

    @classmethod
    def restore(cls, tensors: Mapping[str, Tensor]) -> ValueNetwork:
        layers = sum(name.startswith("hidden.") for name in tensors) // 2
        with seeded(0):
            network = cls(
                len(tensors["centre"]), len(tensors["columns"]), tensors["head.weight"].shape[1], layers
            )
        network.load_state_dict(tensors, assign=True)
        return network

    def forward(self, x: Tensor, steps_left: Tensor) -> tuple[Tensor, Tensor]:
        """The mean steps to come [states] and the logit of success [states], from `encode`'s `x`."""
        # The head keeps full precision, since three digits would show in a mean time.
        with torch.autocast("cpu", torch.bfloat16, enabled=x.dtype == torch.bfloat16):
            hidden = self.hidden(x)
        log_time, logit = self.head(hidden.float()).unbind(1)
        unlimited = self.usual_time * log_time.clamp(-_MOST_LOG_TIME, _MOST_LOG_TIME).exp()
        # The mean of an exponential wait that a timeout cuts off. It can never pass the limit.
        return -unlimited * torch.expm1(-steps_left / unlimited), logit

    def encode(self, figures: Tensor, used: Tensor) -> Tensor:
        scaled = (figures - self.centre).index_select(1, self.columns) / self.scale
        return torch.cat([scaled, used[:, None]], dim=1)

    @torch.no_grad()
    def forecast(self, outlook: NDArray[np.float32], step_limit: int) -> Forecast:
        figures = torch.from_numpy(outlook)
        time, logit = self(self.encode(figures, torch.zeros(len(figures))), torch.tensor(float(step_limit)))
        unfamiliar = self.familiarity.flags(figures)
        return Forecast(time.double().numpy(), logit.double().sigmoid().numpy(), unfamiliar.numpy())

    def p_slow(self, mean_time: Floats, threshold: float) -> Floats:
        """The chance that the true mean time is above the threshold."""
        return (torch.from_numpy(mean_time / threshold).log() / self.doubt).sigmoid().numpy()
