"""The networks of Budhraja, Gao and Oates (arXiv:1910.04724), trained on all folds at once.

FM maps standardised parameters to outputs. RM maps back, and learns either from the rows' parameters or
through a frozen FM. The variational RM has a Gaussian sample at its middle.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .baselines import streams
from .method import Floats, Ints, OnProgress, Refusal, Rows, Settings
from .paper_kernel import (
    LINEAR,
    RELU,
    SAMPLE,
    SIGMOID,
    Layers,
    Singles,
    glorot,
    lay_out,
    predict,
    train_epoch,
    weight_count,
)

Kind = Literal["fm", "rm", "rm_fm", "variational"]
THROUGH_FORWARD = ("rm_fm", "variational")

MOST_WEIGHTS = 1_000_000
MOST_WORK = 3e12  # weights × rows × epochs of one fold, which is about ten minutes


@dataclass(frozen=True)
class Design:
    kind: Kind
    n: int
    m: int

    @property
    def sampled(self) -> int:
        return self.m**2 if self.kind == "variational" else 0

    def layers(self, whole: bool = False) -> Layers:
        """Its own layers, or the `whole` network that it trains in, which may end with FM."""
        n, m = self.n, self.m
        forward = [(2 * n, RELU), (n * n, RELU), (m * m, RELU), (2 * m, RELU), (m, SIGMOID)]
        if self.kind == "fm":
            return lay_out(n, forward)
        heads = [(2 * self.sampled, RELU), (self.sampled, SAMPLE)] if self.sampled else []
        reverse = [(2 * m, RELU), (m * m, RELU), *heads, (n * n, RELU), (2 * n, RELU), (n, LINEAR)]
        return lay_out(m, reverse + forward if whole and self.kind in THROUGH_FORWARD else reverse)

    def check_cost(self, rows: int, epochs: int) -> None:
        weights = weight_count(self.layers(whole=True))
        size = f"With {self.n} parameters and {self.m} outputs, the paper's network has {weights:,} weights"
        if weights > MOST_WEIGHTS:
            raise Refusal(f"{size}, and the limit is {MOST_WEIGHTS:,}. Use another method.")
        if weights * rows * epochs > MOST_WORK:
            raise Refusal(
                f"{size}, so {epochs:,} epochs on {rows:,} rows would take too long. "
                f"Use another method, or at most {int(MOST_WORK / weights / rows):,} epochs."
            )


@dataclass(frozen=True)
class Networks:
    """One trained network for each fold."""

    design: Design
    weights: Singles  # [folds, weights]: its own, then those of any FM that it was trained through
    centres: Floats  # [folds, n], of the parameters that each fold trained on
    spreads: Floats
    curves: Mapping[str, Floats] = field(default_factory=dict)  # [folds, epochs]

    def predict(self, fold: int, x: Floats) -> Floats:
        """FM's outputs [points, m]."""
        assert self.design.kind == "fm"
        return self._run(fold, self._standardised(fold, x), np.empty((len(x), 0)))

    def suggest(self, fold: int, targets: Floats, count: int = 1, seed: int = 0) -> Floats:
        """A reverse network's parameters [targets, 1, n], or `count` samples from the variational one."""
        assert self.design.kind != "fm"
        if np.isnan(targets).any():
            raise Refusal("The paper's reverse networks need a target for every output.")
        if sampled := self.design.sampled:
            noise = np.vstack([rng.standard_normal((count, sampled)) for rng in streams(seed, targets)])
        else:
            count, noise = 1, np.empty((len(targets), 0))
        x = self._run(fold, targets.repeat(count, axis=0), noise) * self.spreads[fold] + self.centres[fold]
        return x.clip(0, 1).reshape(len(targets), count, self.design.n)

    def mse(self, fold: int, rows: Rows, seed: int = 0) -> float:
        """As in Tables III and IV: the squared distance over the number of outputs, even for RM."""
        inputs, wanted = self._examples(fold, rows)
        noise = np.random.default_rng(seed).standard_normal((len(rows), self.design.sampled))
        return float(((self._run(fold, inputs, noise, whole=True) - wanted) ** 2).sum() / rows.y.size)

    def _examples(self, fold: int, rows: Rows) -> tuple[Floats, Floats]:
        """What the whole network is given, and what it should answer."""
        x, kind = self._standardised(fold, rows.x), self.design.kind
        return x if kind == "fm" else rows.y, x if kind == "rm" else rows.y

    def _standardised(self, fold: int, x: Floats) -> Floats:
        spread = self.spreads[fold]
        return np.divide(x - self.centres[fold], spread, out=np.zeros(x.shape), where=spread > 0)

    def _run(self, fold: int, inputs: Floats, noise: Floats, whole: bool = False) -> Floats:
        inputs32, noise32 = (np.ascontiguousarray(each, np.float32) for each in (inputs, noise))
        return predict(self.design.layers(whole), self.weights[fold], inputs32, noise32).astype(np.float64)


def train_networks(
    kind: Kind,
    rows: Rows,
    folds: Sequence[Ints],
    settings: Settings,
    forward: Networks | None = None,
    on_progress: OnProgress = lambda _: None,
) -> Networks:
    """`folds` holds each fold's training rows. `forward` is FM on the same folds, for the kinds that need it.

    The curve "loss" is the epoch's MSE. The variational network's is (1 − α) × "reconstruction" + α × "kl",
    where the first is the squared error summed over outputs. Raises `Refusal`.
    """
    design, longest = Design(kind, rows.x.shape[1], rows.y.shape[1]), max(map(len, folds))
    design.check_cost(longest, settings.epochs)
    rngs = [np.random.default_rng([settings.seed, fold]) for fold in range(len(folds))]
    weights = np.stack([glorot(design.layers(), rng) for rng in rngs])
    moments = np.zeros((len(folds), 2, weights.shape[1]), np.float32)
    clocks = np.tile([0.0, 1.0], (len(folds), 1))
    if kind in THROUGH_FORWARD:
        assert forward is not None and forward.design == Design("fm", design.n, design.m)
        weights = np.hstack([weights, forward.weights])

    errors, divergences = losses = np.empty((2, len(folds), settings.epochs))
    centres, spreads = (
        np.array([each(rows.x[fold], axis=0) for fold in folds]) for each in (np.mean, np.std)
    )
    spreads[spreads < 1e-12] = 0  # a constant column's is only rounding error
    untrained = Networks(design, weights, centres, spreads)
    examples = zip(*(untrained._examples(fold, rows) for fold in range(len(folds))), strict=True)
    inputs, wanted = (np.ascontiguousarray(each, np.float32) for each in examples)
    orders = np.full((len(folds), longest), -1)
    noise = np.zeros((len(folds), longest, design.sampled), np.float32)
    error_weight, kl_weight = (
        (1.0 - settings.alpha, float(settings.alpha)) if design.sampled else (1 / design.m, 0.0)
    )
    layers = design.layers(whole=True)
    for epoch in range(settings.epochs):
        for fold, rng, order, draws in zip(folds, rngs, orders, noise, strict=True):
            order[: len(fold)] = rng.permutation(fold)
            rng.standard_normal(dtype=np.float32, out=draws[: len(fold)])
        losses[..., epoch] = train_epoch(
            layers, weights, moments, clocks, inputs, wanted, orders, noise, error_weight, kl_weight
        ).T
        on_progress((epoch + 1) / settings.epochs)

    parts = {"reconstruction": errors, "kl": divergences} if design.sampled else {}
    curves = {"loss": error_weight * errors + kl_weight * divergences, **parts}
    return Networks(design, weights, centres, spreads, curves)
