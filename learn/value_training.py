"""Trains the value network by temporal differences.

One run's length is a noisy label. The steps to a state a little further on, plus the network's own
estimate from there, are a far quieter one, and every state along a run gets such a label.
"""

import math
from collections.abc import Callable
from copy import deepcopy
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from .fitting import CPU, Ints, Loss, OnBatch, Optimiser, hold_out, seeded
from .presets import ValueSettings
from .value import ValueNetwork
from .walks import Walks, look_ahead, spans

_SAMPLE_STATES = 100_000  # for the inputs' scaling and their familiar range
_LEAST_SCALE = 0.1
_STATES_A_ROUND = 65_536  # whose targets are worked out together
_EPOCHS = 14  # with many more, a small dataset is learnt by heart
_MOST_EXAMPLES = 40_000_000
_LEAST_BATCHES_AN_EPOCH = 150
_WARM_UP = 0.02
_TRUST_FADES_BY = 0.3  # of the training: at first the network's estimates are worth nothing
_WITNESS_EFFORT = 0.5
_DOUBT_PER_DISAGREEMENT = 0.6  # gave the least log loss on the validation split


class Course:
    """Walks, scaled and ready for any number of trainings."""

    def __init__(self, walks: Walks, settings: ValueSettings) -> None:
        self._settings, self._frames, self._firsts = settings, walks.frames, walks.frames.firsts
        self._families, self._success = walks.families, walks.success.astype(np.float32)
        counts, steps = walks.frames.counts, walks.frames.steps
        self._gains = np.diff(steps, append=0).astype(np.float32)
        lasts = self._firsts + counts - 1
        self._gains[lasts] = walks.lengths - steps[lasts]
        limits = np.repeat(walks.step_limits, counts)
        self._left = torch.from_numpy(limits - steps).float()

        self._epochs = settings.epochs or min(_EPOCHS, math.ceil(_MOST_EXAMPLES / len(steps)))
        self._batch_size = int(np.clip(len(steps) / _LEAST_BATCHES_AN_EPOCH, 128, settings.batch_size))
        self._blank = _blank_network(walks, settings)
        # Processors that have bfloat16 multiply it four times as fast; the others, far slower.
        fast = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
        width = len(self._blank.columns) + 1
        self._x = torch.empty(len(steps), width, dtype=torch.bfloat16 if fast else torch.float32)
        used, first = torch.from_numpy(steps / limits).float(), 0
        while walks.figures:  # emptied as it goes, so that the states are not in memory twice
            figures = walks.figures.pop(0).unpack(slice(None))
            rows = slice(first, first := first + len(figures))
            self._x[rows] = self._blank.encode(figures, used[rows])

    def train(
        self, seed: int, on_batch: OnBatch, device: torch.device = CPU
    ) -> tuple[ValueNetwork, list[Loss]]:
        """The network, and the losses of each epoch."""
        settings, epochs, states = self._settings, self._epochs, len(self._x)
        batches = math.ceil(epochs * states * (1 + _WITNESS_EFFORT / 2) / self._batch_size)
        shown, held = hold_out(self._families, settings.validation_share, seed)
        report = partial(on_batch, batches)
        network, losses = self._fit(shown, held, epochs, seed, report, device)

        # Precise labels would cost more than the training data. How far a second network, with half
        # the families and less training, lands from the first shows the scale of the error instead.
        half = hold_out(self._families, 0.5, seed)[0]
        witness, _ = self._fit(half, held, epochs * _WITNESS_EFFORT, seed + 1, report, device)
        starts = torch.from_numpy(self._firsts[:: math.ceil(len(self._firsts) / _SAMPLE_STATES)])
        first, second = (
            _estimate(each, self._x[starts], self._left[starts])[0] for each in (network, witness)
        )
        disagreement = (first / second).log().abs().median().clamp(min=1e-3)
        network.doubt.fill_(_DOUBT_PER_DISAGREEMENT * disagreement)
        return network, losses

    def train_roughly(self, seed: int) -> ValueNetwork:
        """A network that knows nothing of its own error."""
        shown, held = hold_out(self._families, self._settings.validation_share, seed)
        return self._fit(shown, held, self._epochs, seed, lambda: None, CPU)[0]

    def _fit(
        self,
        shown: Ints,
        held: Ints,
        epochs: float,
        seed: int,
        on_batch: Callable[[], None],
        device: torch.device,
    ) -> tuple[ValueNetwork, list[Loss]]:
        settings, rng, network = self._settings, np.random.default_rng(seed), deepcopy(self._blank)
        with seeded(seed):
            for layer in network.modules():
                if isinstance(layer, torch.nn.Linear):
                    layer.reset_parameters()
        optimiser = Optimiser(network.to(device), decay=0, beta2=0.99)

        states = self._frames.counts[shown].sum()
        rounds, held = math.ceil(states / _STATES_A_ROUND), held[:: math.ceil(len(held) / 5000)]
        seen, planned, losses = 0, epochs * states, []
        while seen < planned:
            errors = []
            for runs in np.array_split(rng.permutation(shown), rounds):
                if seen >= planned:
                    break
                trust = 1 - (1 - settings.trust) * min(seen / planned / _TRUST_FADES_BY, 1)
                examples = self._examples(network, runs, trust)
                order = torch.from_numpy(rng.permutation(len(examples[0]))).to(device)
                for batch in order.tensor_split(math.ceil(len(order) / self._batch_size)):
                    pace = min((seen + len(batch)) / planned / _WARM_UP, max(1 - seen / planned, 0))
                    loss = self._loss(network, *(each.index_select(0, batch) for each in examples))
                    errors.append(optimiser.step(loss, settings.learning_rate * pace))
                    seen += len(batch)
                    on_batch()
            with torch.no_grad():
                validation = self._loss(network, *self._examples(network, held, trust))
            losses.append(Loss(float(np.mean(errors)), validation.item()))
        return network.cpu(), losses

    def _examples(self, network: ValueNetwork, runs: Ints, trust: float) -> tuple[Tensor, ...]:
        """For the states of these runs: inputs, steps left, and targets for time and for success."""
        counts = self._frames.counts[runs]
        states = spans(self._firsts[runs], counts)
        x, left = self._x.index_select(0, torch.from_numpy(states)), self._left[states]
        if (device := network.scale.device) != CPU:
            x, left = x.to(device).float(), left.to(device)
        time, chance = (each.cpu().numpy() for each in _estimate(network, x, left))
        time = look_ahead(counts, self._gains[states], np.zeros(len(runs), np.float32), time, trust)
        chance = look_ahead(counts, np.zeros_like(chance), self._success[runs], chance, trust)
        return x, left, torch.from_numpy(time).to(device), torch.from_numpy(chance).to(device)

    def _loss(self, network: ValueNetwork, x: Tensor, left: Tensor, time: Tensor, chance: Tensor) -> Tensor:
        """Poisson deviance, which the mean minimises, weighted so that long runs count by relative error."""
        said, logit = network(x, left)
        deviance = said - time + torch.xlogy(time, time.clamp(min=1e-3) / said)
        relative = deviance / (said.detach() + network.usual_time)
        of_success = binary_cross_entropy_with_logits(logit, chance)
        return relative.mean() + self._settings.success_weight * of_success


@torch.no_grad()
def _estimate(network: ValueNetwork, x: Tensor, left: Tensor) -> tuple[Tensor, Tensor]:
    # In pieces that stay in the processor's cache.
    times, logits = zip(*map(network, x.split(4096), left.split(4096), strict=True), strict=True)
    return torch.cat(times), torch.cat(logits).sigmoid()


def _blank_network(walks: Walks, settings: ValueSettings) -> ValueNetwork:
    """With its inputs' scaling and familiar range, and untrained weights."""
    pieces = walks.figures
    varying = torch.stack([piece.varying | (piece.first != pieces[0].first) for piece in pieces]).any(dim=0)
    states = _sample(walks, np.arange(len(walks.frames.steps)))
    with seeded(0):
        network = ValueNetwork(len(varying), int(varying.sum()), settings.hidden_channels, settings.layers)
    network.columns[:] = varying.nonzero()[:, 0]
    network.centre[:] = states.double().mean(dim=0)
    network.scale[:] = states[:, varying].std(dim=0).clamp(min=_LEAST_SCALE)
    network.usual_time.fill_(max(np.quantile(walks.lengths, 0.25), 1))
    network.familiarity.fit(states, _sample(walks, walks.frames.firsts))
    return network


def _sample(walks: Walks, among: Ints) -> Tensor:
    """The figures of a sample of these states."""
    chosen = np.sort(np.random.default_rng(0).choice(among, min(len(among), _SAMPLE_STATES), replace=False))
    bounds = np.cumsum([0, *map(len, walks.figures)])
    rows = np.split(chosen, np.searchsorted(chosen, bounds[1:-1]))
    parts = zip(walks.figures, rows, bounds[:-1], strict=True)
    return torch.cat([piece.unpack(torch.from_numpy(each - first)) for piece, each, first in parts])
