"""Trains the GAT to tell slow starts from fast ones."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import kl_div

from .fitting import CPU, Ints, Loss, OnBatch, Optimiser, hold_out, seeded
from .gat import GAT
from .graphs import StateGraph, Subgraphs
from .presets import GraphSettings

# A small dataset is shown more than once an epoch, or patience would run out before it learnt.
_LEAST_EXAMPLES_AN_EPOCH = 3000
_LEAST_GAIN = 0.01
_LEAST_SCALE = 0.05  # a feature that hardly varies in training must not blow up in a test set
_PREDICTION_BATCH = 256


@dataclass(frozen=True)
class Examples:
    graph: StateGraph
    mean_time: NDArray[np.float64]  # [starts]
    families: Ints  # [starts]
    runs: int  # behind each mean
    threshold: float


def train(
    examples: Examples, settings: GraphSettings, seed: int, on_batch: OnBatch, device: torch.device = CPU
) -> tuple[GAT, list[Loss]]:
    """The network, and the losses of each epoch."""
    graph, rng = examples.graph, np.random.default_rng(seed)
    shown, held = hold_out(examples.families, settings.validation_share, seed)
    targets = _targets(examples, settings.label_softness)
    network = _new_network(graph.x[graph.roots[shown]], settings, seed).to(device)
    optimiser = Optimiser(network, settings.weight_decay, beta2=0.999)
    averaged = optimiser.averaged

    repeats = (
        examples.runs if settings.show_each_run else max(1, round(_LEAST_EXAMPLES_AN_EPOCH / len(shown)))
    )
    batches = math.ceil(repeats * len(shown) / settings.batch_size)
    best, best_loss, gained_at, losses = averaged, math.inf, 0, []
    for epoch in range(1, settings.epochs + 1):
        order, total = rng.permutation(np.repeat(shown, repeats)), 0.0
        for batch in range(batches):
            starts = order[batch * settings.batch_size :][: settings.batch_size]
            logits = _apply(network, graph.sample(starts, settings.neighbours, rng))
            total += optimiser.step(_loss(logits, targets[starts]), settings.learning_rate)
            optimiser.average(1 - settings.weight_averaging)
            on_batch(settings.epochs * batches)

        validation_loss = _loss(_vote(averaged, graph, held, settings, seed), targets[held]).item()
        losses.append(Loss(total / batches, validation_loss))
        if settings.patience:
            if validation_loss < best_loss * (1 - _LEAST_GAIN):
                best, best_loss, gained_at = deepcopy(averaged), validation_loss, epoch
            elif epoch - gained_at >= settings.patience:
                break
    return best.cpu(), losses


def predict_slow(network: GAT, graph: StateGraph, settings: GraphSettings, seed: int) -> NDArray[np.bool_]:
    """One answer for each labelled start of the graph."""
    return _vote(network, graph, np.arange(len(graph.roots)), settings, seed).argmax(1).numpy() == 1


def embed(network: GAT, graph: StateGraph, settings: GraphSettings, seed: int) -> NDArray[np.float32]:
    """The embedding [starts, hidden_channels] of each labelled start of the graph."""
    return _vote(network.embed, graph, np.arange(len(graph.roots)), settings, seed).numpy()


def _new_network(x: NDArray[np.float32], settings: GraphSettings, seed: int) -> GAT:
    with seeded(seed):
        network = GAT(x.shape[1], settings.hidden_channels, settings.heads)
    if settings.standardise:
        network.centre[:] = torch.from_numpy(x.mean(axis=0))
        network.scale[:] = torch.from_numpy(x.std(axis=0)).clamp(min=_LEAST_SCALE)
    return network


def _targets(examples: Examples, softness: float) -> Tensor:
    """[starts, 2]. A soft label says how far from the threshold a start is, which a class throws away."""
    margin = np.log1p(examples.mean_time) - np.log1p(examples.threshold)
    slow = expit(margin / (softness * np.abs(margin).mean())) if softness else (margin > 0).astype(float)
    return torch.tensor(np.column_stack([1 - slow, slow]), dtype=torch.float32)


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, less the targets' own entropy, which is zero for hard labels."""
    return kl_div(logits.log_softmax(1), targets, reduction="batchmean")


def _apply(network: Callable[..., Tensor], batch: Subgraphs) -> Tensor:
    return network(*map(torch.from_numpy, (batch.x, batch.edge_index, batch.edge_attr, batch.roots))).cpu()


@torch.no_grad()
def _vote(
    network: Callable[..., Tensor], graph: StateGraph, starts: Ints, settings: GraphSettings, seed: int
) -> Tensor:
    """The mean result over several sub-graphs of each start."""
    # The same sub-graphs each time, so that two epochs differ by their weights alone.
    rng, repeated = np.random.default_rng(seed), np.repeat(starts, settings.votes)
    parts = np.array_split(repeated, math.ceil(len(repeated) / _PREDICTION_BATCH))
    results = torch.cat([_apply(network, graph.sample(part, settings.neighbours, rng)) for part in parts])
    return results.view(len(starts), settings.votes, -1).mean(1)
