"""Tells whether a state is like those that a network was trained on."""

import torch
from torch import Tensor, nn

_LEAST_VARIANCE = 2e-3
_FAMILIAR_SHARE = 0.98


class Familiarity(nn.Module):
    """A limit on the Mahalanobis distance from the training states."""

    centre: Tensor
    whitening: Tensor
    limit: Tensor

    def __init__(self, figures: int) -> None:
        super().__init__()
        for name, shape in {"centre": [figures], "whitening": [figures, figures], "limit": []}.items():
            self.register_buffer(name, torch.zeros(shape))

    def fit(self, states: Tensor, starts: Tensor) -> None:
        roots = _roots(states).double()
        covariance = roots.T.cov() + _LEAST_VARIANCE * torch.eye(roots.shape[1])
        self.centre[:], self.whitening[:] = roots.mean(dim=0), torch.linalg.cholesky(covariance.inverse())
        # Starts are a small part of the states, and are often the strangest.
        self.limit.fill_(
            max(self._distance(each).quantile(_FAMILIAR_SHARE).item() for each in (states, starts))
        )

    def flags(self, figures: Tensor) -> Tensor:
        """True for an unfamiliar state."""
        return self._distance(figures) > self.limit

    def _distance(self, figures: Tensor) -> Tensor:
        return torch.linalg.vector_norm((_roots(figures) - self.centre) @ self.whitening, dim=1)


def _roots(figures: Tensor) -> Tensor:
    # Most figures are counts. Unless their tails are pulled in, the limit is set by a few rare crowds.
    return figures.abs().sqrt().copysign(figures)
