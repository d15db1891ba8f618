from itertools import pairwise

import numpy as np
import pytest
import torch
from safetensors.numpy import load, save
from torch import nn

from tracker.learn.inverse.method import Refusal, Rows, Settings
from tracker.learn.inverse.paper_kernel import glorot
from tracker.learn.inverse.paper_methods import Forward, Reverse, ReverseThroughForward, Variational
from tracker.learn.inverse.paper_networks import Design, train_networks

METHODS = [Forward, Reverse, ReverseThroughForward, Variational]


def smooth(size, n=3, m=3):
    x = np.random.default_rng(0).random((size, n))
    return Rows(x, 0.1 + 0.6 * x[:, :m] + 0.2 * x[:, -m:][:, ::-1] ** 2)


class Twin(nn.Module):
    """One of the networks in torch, from flat weights. Returns its outputs and each row's KL divergence."""

    def __init__(self, kind, n, m, weights):
        super().__init__()
        widths = [n, 2 * n, n * n, m * m, 2 * m, m] if kind == "fm" else [m, 2 * m, m * m, n * n, 2 * n, n]
        shapes = list(pairwise(widths))
        if kind == "variational":
            shapes[2:2] = [(m * m, m * m)] * 2
        self.kind, self.layers = kind, nn.ModuleList(nn.Linear(*shape) for shape in shapes)
        pieces = torch.tensor(weights).split([(inputs + 1) * outputs for inputs, outputs in shapes])
        for layer, piece in zip(self.layers, pieces, strict=True):
            table = piece.view(layer.out_features, -1)
            layer.load_state_dict({"weight": table[:, :-1], "bias": table[:, -1]})

    def forward(self, values, noise=None):
        first, second, *heads, third, fourth, last = self.layers
        values, kl = second(first(values).relu()).relu(), torch.zeros(len(values))
        if heads:
            mean, log_variance = (head(values).relu() for head in heads)
            gaussian = torch.distributions.Normal(mean, (log_variance / 2).exp())
            kl = torch.distributions.kl_divergence(gaussian, torch.distributions.Normal(0, 1)).sum(dim=1)
            values = mean + gaussian.scale * noise
        values = last(fourth(third(values).relu()).relu())
        return values.sigmoid() if self.kind == "fm" else values, kl

    def flat(self):
        tables = [torch.column_stack([layer.weight, layer.bias]).ravel() for layer in self.layers]
        return torch.cat(tables).detach().numpy()


def train_twin(kind, rows, fold, chosen, settings, forward_weights):
    """Draws the same random numbers. Returns the network, and each epoch's squared distance, KL and loss."""
    n, m, rng = rows.x.shape[1], rows.y.shape[1], np.random.default_rng([settings.seed, fold])
    x = torch.tensor((rows.x - rows.x[chosen].mean(axis=0)) / rows.x[chosen].std(axis=0)).float()
    y = torch.tensor(rows.y).float()
    twin = Twin(kind, n, m, glorot(Design(kind, n, m).layers(), rng))
    frozen = Twin("fm", n, m, forward_weights)
    optimiser, curves = torch.optim.NAdam(twin.parameters(), lr=0.002, eps=1e-7), []
    for _ in range(settings.epochs):
        order, epoch = torch.tensor(rng.permutation(chosen)), []
        noise = torch.tensor(rng.standard_normal((len(order), m * m * (kind == "variational")), np.float32))
        for batch, draws in zip(order.split(32), noise.split(32), strict=True):
            outputs, kl = twin((x if kind == "fm" else y)[batch], draws)
            if kind in ("rm_fm", "variational"):
                outputs = frozen(outputs)[0]
            error = ((outputs - (x if kind == "rm" else y)[batch]) ** 2).sum(dim=1)
            loss = (1 - settings.alpha) * error + settings.alpha * kl if kind == "variational" else error / m
            optimiser.zero_grad()
            loss.mean().backward()
            optimiser.step()
            epoch.append(torch.stack([error, kl, loss]).detach())
        curves.append(torch.hstack(epoch).mean(dim=1).numpy())
    return twin, np.transpose(curves)


@pytest.mark.parametrize("kind", ["fm", "rm", "rm_fm", "variational"])
def test_training_agrees_with_a_twin_in_torch(kind):
    # One fold fills its batches, and the other has a last batch of one row.
    rows, folds = smooth(200, 4, 3), [np.arange(96), np.arange(103, 200)]
    # Seed 1 is ill-conditioned: a change of one ulp in its input moves the reference weights by 2e-3.
    settings = Settings(seed=2, epochs=10, alpha=0.1)
    forward = train_networks("fm", rows, folds, Settings(epochs=50))
    networks = train_networks(kind, rows, folds, settings, forward)
    for fold, chosen in enumerate(folds):
        twin, (error, kl, loss) = train_twin(kind, rows, fold, chosen, settings, forward.weights[fold])
        own, frozen = np.split(networks.weights[fold], [len(twin.flat())])
        assert np.allclose(own, twin.flat(), atol=2e-5)
        assert np.array_equal(frozen, forward.weights[fold] if kind in ("rm_fm", "variational") else [])
        assert np.allclose(networks.curves["loss"][fold], loss, rtol=1e-4)
        if kind == "variational":
            assert np.allclose(networks.curves["reconstruction"][fold], error, rtol=1e-4)
            assert np.allclose(networks.curves["kl"][fold], kl, rtol=1e-3, atol=1e-6)


def test_a_runaway_variance_leaves_the_weights_finite(monkeypatch):
    def runaway(layers, rng):
        weights = glorot(layers, rng)
        weights[:24] *= 1e3  # the first layer's
        return weights

    rows, folds, settings = smooth(64), [np.arange(64)], Settings(epochs=2)
    forward = train_networks("fm", rows, folds, settings)
    monkeypatch.setattr("tracker.learn.inverse.paper_networks.glorot", runaway)
    networks = train_networks("variational", rows, folds, settings, forward)
    assert networks.curves["kl"].max() > 1e15 and np.isfinite(networks.weights).all()


def test_each_head_starts_as_a_layer_of_its_own():
    weights = glorot(Design("variational", 5, 5).layers(), np.random.default_rng(0))
    for layer in Twin("variational", 5, 5, weights).layers:
        limit = np.sqrt(6 / (layer.in_features + layer.out_features))
        assert 0.9 * limit < layer.weight.abs().max() <= limit and not layer.bias.any()


def test_the_error_of_a_reverse_network_that_can_learn_nothing_is_parameters_over_outputs():
    rows = Rows(smooth(500, 2, 1).x, np.full((500, 1), 0.5))
    networks = train_networks("rm", rows, [np.arange(500)], Settings(epochs=50))
    assert networks.mse(0, rows) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_method_inverts_a_smooth_function(method):
    rows, settings, progress = smooth(2000), Settings(epochs=200), []
    training = method.train(rows[50:], settings, progress.append)
    answers = method(rows[50:], settings, load(save(dict(training.arrays)))).propose(rows.y[:50], 4)
    assert answers.shape == (50, 4 if method in (Forward, Variational) else 1, 3)
    assert np.median(np.linalg.norm(answers[:, 0] - rows.x[:50], axis=1)) < 0.1
    assert progress == sorted(progress) and progress[-1] == 1
    for kind in method.stages:
        assert training.figures[f"mse/{kind}"] < training.curves[f"loss/{kind}"][0] / 10


def test_variational_samples_differ_and_are_seeded():
    rows = smooth(100)
    method = Variational.fitted(rows, Settings(epochs=2))
    samples = method.propose(rows.y[:3], 5)
    assert len(np.unique(samples.reshape(-1, 3), axis=0)) == 15
    assert np.array_equal(samples[:, :1], Variational.fitted(rows, method.settings).propose(rows.y[:3], 1))


@pytest.mark.parametrize("method", METHODS)
def test_constant_columns_and_far_targets_give_answers_within_bounds(method):
    rows = smooth(40)
    rows.x[:, 0], rows.y[:, 1] = 0.3, 0
    answers = method.fitted(rows, Settings(epochs=5)).propose(np.array([[0.5, 0, 0.5], [1e6, -9, 3]]), 2)
    assert np.allclose(answers[..., 0], 0.3) and ((answers >= 0) & (answers <= 1)).all()


def test_a_reverse_network_refuses_a_target_with_a_gap():
    with pytest.raises(Refusal, match="every output"):
        Reverse.fitted(smooth(40), Settings(epochs=1)).propose(np.array([[0.5, np.nan, 0.5]]), 1)


def test_only_a_network_that_is_too_large_or_slow_is_refused():
    Design("variational", 20, 5).check_cost(rows=10_000, epochs=1000)
    assert Variational.fitted(smooth(40, 20, 5), Settings(epochs=1)).propose(np.ones((1, 5)), 2).shape == (
        1,
        2,
        20,
    )
    with pytest.raises(Refusal, match="the limit is"):
        Variational.fitted(smooth(40, 100, 5), Settings())
    with pytest.raises(Refusal, match=r"at most [\d,]+ epochs"):
        Forward.fitted(smooth(10_000, 20, 5), Settings(epochs=100_000))
