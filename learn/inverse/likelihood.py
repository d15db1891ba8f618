"""Reads a network's outputs as the mean and spread of each of a model's outputs."""

import numpy as np
import torch
from torch import Tensor

from .method import Floats, Rows

_LEAST_LOG_SD = -7.0
_LARGEST = 12.0
_BETA = 0.25


class Likelihood:
    """Normal, through a sinh that tames a long tail. A yes or no that varies from run to run is a chance."""

    def __init__(self, rows: Rows) -> None:
        low, middle, high = np.quantile(rows.y, [0.25, 0.5, 0.75], axis=0)
        self._centre = _tensor(middle)
        self._scale = _tensor(np.maximum(high - low, 0.2 * rows.y.std(axis=0)) + 1e-9)
        binary = np.isin(rows.y, [0, 1]).all(axis=0) & rows.y.any(axis=0) & (not rows.deterministic)
        self.binary, self._any_binary = torch.from_numpy(binary), binary.any()

    def mean(self, outputs: Tensor) -> Tensor:
        z = self._level(outputs)
        mean = self._centre + self._scale * z.sinh()
        return torch.where(self.binary, z.sigmoid(), mean) if self._any_binary else mean

    def sd(self, outputs: Tensor) -> Tensor:
        z, log_sd = self._level(outputs), outputs[..., len(self._scale) :].clamp(max=_LARGEST)
        sd = self._scale * z.detach().cosh() * (log_sd.exp() + np.exp(_LEAST_LOG_SD))
        return torch.where(self.binary, 0.5 / (z.detach() / 2).cosh(), sd) if self._any_binary else sd

    def loss(self, outputs: Tensor, y: Tensor, training: bool) -> Tensor:
        """For each row."""
        sd = self.sd(outputs)
        squares = ((y - self.mean(outputs)) / sd) ** 2
        if training:
            # Seitzer and others' β-NLL. Without it, the mean is neglected wherever it is hard to learn.
            weights = sd.detach() ** (2 * _BETA)
            surprise = (0.5 * squares + sd.log()) * weights / weights.mean(dim=(0, 1))
        else:
            # Student's t, so that one wild run does not decide when to stop.
            surprise = 5.5 * (squares / 10).log1p() + sd.log()
        if self._any_binary:
            z = self._level(outputs)
            surprise = torch.where(self.binary, torch.nn.functional.softplus(z) - z * y, surprise)
        return surprise.mean(dim=-1)

    def _level(self, outputs: Tensor) -> Tensor:
        return outputs[..., : len(self._scale)].clamp(-_LARGEST, _LARGEST)


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
