"""Bishop's mixture density network, from outputs to parameters. It also takes targets with gaps."""

import numpy as np
import torch
from torch import Tensor

from .ensemble import Ensemble, Split, minimise
from .method import Arrays, Floats, OnProgress, Rows, Training

COMPONENTS = 8
_WIDTHS = (64, 64)
_DECAY = 0.01
_STEPS = 1_200
_HIDDEN_SHARE = 0.15  # of the outputs, in training


class Mixture:
    def __init__(self, arrays: Arrays) -> None:
        self._network = Ensemble.load(arrays, "mixture")

    @staticmethod
    def train(rows: Rows, rng: np.random.Generator, on_progress: OnProgress) -> Training:
        x, y = torch.from_numpy(rows.x).float(), torch.from_numpy(rows.y).float()
        network = Ensemble(1, [2 * y.shape[1], *_WIDTHS, COMPONENTS * (1 + 2 * x.shape[1])])
        with torch.no_grad():  # components that begin together stay together
            _components(network.biases[-1])[1].copy_(x[rng.integers(len(x), size=COMPONENTS)])

        def loss(network: Ensemble, places: Tensor, training: bool) -> Tensor:
            hidden = torch.rand(*places.shape, y.shape[1]) < _HIDDEN_SHARE * training
            weights, means, log_sds = _components(network(_inputs(y[places].masked_fill(hidden, torch.nan))))
            log_sds = log_sds.clamp(min=-5) - 1
            surprise = 0.5 * ((x[places][..., None, :] - means) / log_sds.exp()) ** 2 + log_sds
            return -(weights.log_softmax(dim=-1) - surprise.sum(dim=-1)).logsumexp(dim=-1)

        losses = minimise(network, loss, Split.of(len(x), 1, 0.1, rng), _STEPS, _DECAY, rng, on_progress)
        return Training(network.arrays("mixture"), {"loss/mixture": losses}, {})

    def modes(self, targets: Floats, count: int) -> Floats:
        """The centres [targets, count, parameters] of the heaviest components."""
        weights, means, _ = _components(
            self._network(_inputs(torch.from_numpy(targets).float().clamp(0, 1)))[0]
        )
        return means.take_along_dim(weights.topk(count).indices[..., None], 1).clamp(0, 1).double().numpy()


def _inputs(y: Tensor) -> Tensor:
    return torch.cat([(5 * (y - 0.5)).nan_to_num(), y.isnan()], dim=-1)


def _components(outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Log weights [..., components], and means and log deviations [..., components, parameters]."""
    grouped = outputs.unflatten(-1, (COMPONENTS, -1))
    means, log_sds = grouped[..., 1:].chunk(2, dim=-1)
    return grouped[..., 0], means, log_sds
