"""The forward model: from parameters to the mean outcome, and how sure that is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from .coverage import MOST_TREE_WIDTH, Coverage, probes, searchable
from .ensemble import Ensemble, Split, minimise
from .interpolation import Interpolant
from .likelihood import Likelihood
from .method import Arrays, Floats, OnProgress, Rows, Training

_WIDTHS = (64, 64, 64)
_LEAST_DECAY, _MOST_DECAY = 0.01, 0.4
_STEPS = {100: 1_500, 9_000: 4_000, 100_000: 12_000}  # by rows
_EDGE = 0.03
_FEW_ROWS = 2_000
_BANDWIDTHS = (0.0, 0.5, 2.0)  # 0 leaves the network as it is
MOST_ERROR = 0.5  # of a forecast that says nothing


@dataclass(frozen=True)
class Forecast:
    """Each is [points, outputs]."""

    mean: Floats
    error: Floats  # the standard error of that mean
    noise: Floats  # the standard deviation of single runs


class ForwardModel:
    """Networks that give a mean and a spread. On deterministic rows, their residuals are interpolated too."""

    def __init__(self, rows: Rows, arrays: Arrays) -> None:
        self.rows, self._network = rows, Ensemble.load(arrays, "forward")
        self._likelihood = Likelihood(rows)
        self._bandwidth, self._calibration = float(arrays["bandwidth"][0]), arrays["calibration"]
        self.coverage = Coverage(rows)

    @staticmethod
    def train(rows: Rows, rng: np.random.Generator, on_progress: OnProgress) -> Training:
        # With few rows, one member's held-out rows say little, and members are cheap.
        members, share = (5, 0.2) if len(rows) < _FEW_ROWS else (3, 0.1)
        split, likelihood = Split.of(len(rows), members, share, rng), Likelihood(rows)
        x, y = _inputs(torch.from_numpy(rows.x)), torch.from_numpy(rows.y).float()
        network = Ensemble(members, [x.shape[1], *_WIDTHS, 2 * y.shape[1]])

        def loss(network: Ensemble, places: Tensor, training: bool) -> Tensor:
            return likelihood.loss(network(x[places]), y[places], training)

        steps = int(np.interp(len(rows), list(_STEPS), list(_STEPS.values())))
        losses = minimise(network, loss, split, steps, _decay(rows), rng, on_progress)
        bandwidth, errors, sds = _validate(rows, *_predictions(network, likelihood, rows.x), split)
        # A deterministic model's errors have a long tail, at its jumps, so most of them must be covered.
        ratios = np.abs(errors) / sds
        calibration = np.quantile(ratios, 0.8, axis=0) if rows.deterministic else _robust_rms(ratios)
        calibration[likelihood.binary.numpy()] = 1
        return Training(
            {**network.arrays("forward"), "bandwidth": np.array([bandwidth]), "calibration": calibration},
            {"loss/forward": losses},
            {
                "validation/forward_mse": float(np.mean(errors**2)),
                "validation/forward_distance": float(np.median(np.linalg.norm(errors, axis=1))),
                "interpolation_bandwidth": bandwidth,
            },
        )

    def mean(self, x: Tensor) -> Tensor:
        """That of the networks alone, with gradients."""
        return self._likelihood.mean(self._network(_inputs(x))).double().mean(dim=0)

    def moments(self, x: Floats) -> tuple[Floats, Floats]:
        """The networks' own means and standard deviations, which are quicker than a forecast."""
        means, sds = _predictions(self._network, self._likelihood, x)
        return means.mean(axis=0), _rms(sds)

    @property
    def interpolates(self) -> bool:
        return self._bandwidth > 0

    def correction(self, x: Floats) -> Floats:
        """What must be added to `mean`."""
        return self._residuals(x) if self.interpolates else np.zeros((len(x), self.rows.y.shape[1]))

    def forecast(self, x: Floats) -> Forecast:
        means, sds = _predictions(self._network, self._likelihood, x)
        mean, spread = means.mean(axis=0) + self.correction(x), _rms(sds) * self._calibration
        # Away from the data, the members may agree and still be wrong.
        error = self.coverage.strayed(x)[:, None]
        if self.rows.deterministic:
            # The members disagree far more than usual at a jump, and past the last row.
            spread = np.maximum(spread, means.std(axis=0) - self._usual_disagreement)
            return Forecast(mean, np.minimum(error + spread, MOST_ERROR), np.zeros_like(mean))
        # The members share most of their rows, so their disagreement misses the error that those cause.
        shared = spread * min(np.sqrt(10 * x.shape[1] / len(self.rows)), 0.5)
        error = error + np.hypot(means.std(axis=0, ddof=1), shared)
        # On a grid, the held-out rows say nothing of the shape between its points.
        if (between := ((knots := self.coverage.on_grid(x)) != x).any(axis=1)).any():
            error[between] += np.abs(self.mean(torch.from_numpy(knots[between])).numpy() - mean[between]) / 3
        return Forecast(mean.clip(0, 1), np.minimum(error, MOST_ERROR), spread)

    @cached_property
    def _usual_disagreement(self) -> Floats:
        means, _ = _predictions(self._network, self._likelihood, probes(self.rows.x))
        return 3 * np.quantile(means.std(axis=0), 0.9, axis=0)

    @cached_property
    def _residuals(self) -> Interpolant:
        return Interpolant(self.rows.x, self.rows.y - self.moments(self.rows.x)[0], self._bandwidth)


def _decay(rows: Rows) -> float:
    """Weight decay, in step with the share of the outputs' variance that neighbouring rows do not share."""
    if rows.deterministic:
        return _LEAST_DECAY
    some = searchable(rows)
    one, other = some.y[KDTree(some.x).query(probes(some.x), 2)[1].T]
    noise = np.mean((one - other) ** 2, axis=0) / (2 * rows.y.var(axis=0) + 1e-12)
    return _LEAST_DECAY + _MOST_DECAY * noise.clip(max=1).mean() * min(10_000 / len(rows), 1)


def _validate(rows: Rows, means: Floats, sds: Floats, split: Split) -> tuple[float, Floats, Floats]:
    """The interpolation that does best on held-out rows, its errors there, and the networks' own spreads."""
    residuals = rows.y - means

    def errors(bandwidth: float) -> Floats:
        parts = [
            left[held]
            - (Interpolant(rows.x[shown], left[shown], bandwidth)(rows.x[held]) if bandwidth else 0)
            for left, shown, held in zip(residuals, split.shown, split.held, strict=True)
        ]
        return np.concatenate(parts)

    dense = rows.deterministic and rows.x.shape[1] <= MOST_TREE_WIDTH
    tried = {each: errors(each) for each in (_BANDWIDTHS if dense else _BANDWIDTHS[:1])}
    # Interpolation is slow, so it must clearly help.
    best = min(tried, key=lambda each: np.median(np.linalg.norm(tried[each], axis=1)) * (1.25 if each else 1))
    return best, tried[best], np.concatenate([sd[held] for sd, held in zip(sds, split.held, strict=True)])


def _predictions(network: Ensemble, likelihood: Likelihood, x: Floats) -> tuple[Floats, Floats]:
    """Each member's means and standard deviations [members, points, outputs]."""
    outputs = torch.cat([network(part) for part in _inputs(torch.from_numpy(x)).split(2048)], dim=1)
    return likelihood.mean(outputs).double().numpy(), likelihood.sd(outputs).double().numpy()


def _inputs(x: Tensor) -> Tensor:
    """With logarithms, since a rate or a share often acts most steeply near an end of its range."""
    return torch.cat([3 * (x - 0.5), (x + _EDGE).log() + 0.9, (1 + _EDGE - x).log() + 0.9], dim=-1).float()


def _rms(values: Floats) -> Floats:
    return np.sqrt(np.mean(values**2, axis=0))


def _robust_rms(ratios: Floats) -> Floats:
    """One wild run must not widen every spread."""
    return _rms(np.minimum(ratios, 6))
