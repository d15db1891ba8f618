"""Tiny dense networks, trained by Nadam. In torch, the overhead of a step would dwarf its arithmetic.

A network is a table of layers and a flat array of weights, with each unit's bias after its weights.
The values of all units lie in one array [units, BATCH], so every inner loop is a vector operation.
"""

from collections.abc import Sequence
from math import exp, sqrt

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from tracker.compiling import cached

from .method import Floats, Ints

Singles = NDArray[np.float32]
Layers = NDArray[np.uint64]  # unsigned, since a check for negative indices stops loops from vectorising

BATCH = 32
# SAMPLE has no weights. It draws from Gaussians, given their means and then their log-variances.
LINEAR, RELU, SIGMOID, SAMPLE = range(4)

# Keras's defaults in 2019.
LEARNING_RATE, EPSILON = 0.002, 1e-7
_BETA_1, _BETA_2, _MOMENTUM_DECAY = 0.9, 0.999, 0.004

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
# A dead unit's moments, and the slopes of a saturated sigmoid, would otherwise become slow denormals.
_NEGLIGIBLE, _LARGEST_EXPONENT = np.float32(1e-30), np.float32(25)

_compiled = cached(fastmath=True, error_model="numpy", _nrt=False)


def lay_out(inputs: int, plan: Sequence[tuple[int, int]]) -> Layers:
    """From each layer's (width, kind), rows of: kind, first input, first unit, end of units, first weight."""
    layers, source, first, weight = [], 0, inputs, 0
    for width, kind in plan:
        layers.append((kind, source, first, first + width, weight))
        weight += 0 if kind == SAMPLE else width * (first - source + 1)
        source, first = first, first + width
    return np.array(layers, np.uint64)


def weight_count(layers: Layers) -> int:
    _, source, first, end, weight = layers[-1].tolist()
    return weight + (end - first) * (first - source + 1)


def glorot(layers: Layers, rng: np.random.Generator) -> Singles:
    pieces, kinds = [], [*layers[:, 0], LINEAR]
    for (kind, source, first, end, _), following in zip(layers.tolist(), kinds[1:], strict=True):
        if kind != SAMPLE:
            heads = 2 if following == SAMPLE else 1
            limit = sqrt(6 / (first - source + (end - first) / heads))
            weights = rng.uniform(-limit, limit, (end - first, first - source))
            pieces.append(np.pad(weights, ((0, 0), (0, 1))).ravel())
    return np.concatenate(pieces).astype(np.float32)


@cached()
def predict(layers: Layers, weights: Singles, inputs: Singles, noise: Singles) -> Singles:
    """The last layer's values [rows, width]. `noise` is standard normal, [rows, units that sample]."""
    first, end = np.int64(layers[-1, 2]), np.int64(layers[-1, 3])
    values, draws = np.zeros((end, BATCH), np.float32), np.zeros((noise.shape[1], BATCH), np.float32)
    outputs, order = np.empty((len(inputs), end - first), np.float32), np.arange(len(inputs))
    for start in range(0, len(inputs), BATCH):
        rows = order[start : start + BATCH]
        _gather(values, inputs, rows)
        _gather(draws, noise, rows)
        _forward(layers, weights, values, draws)
        outputs[start : start + BATCH] = values[first:, : len(rows)].T
    return outputs


@cached()
def train_epoch(
    layers: Layers,
    weights: Singles,  # [folds, weights]
    moments: Singles,  # [folds, 2, weights that learn], which come before those that are frozen
    clocks: Floats,  # [folds, 2]: the steps taken, and the product of their momenta
    inputs: Singles,  # [folds, rows, width]
    wanted: Singles,  # [folds, rows, width]
    orders: Ints,  # [folds, places]: the rows to visit, and then −1
    noise: Singles,  # [folds, places, units that sample]
    error_weight: float,
    kl_weight: float,
) -> Floats:
    """Updates the weights, moments and clocks. Returns [folds, 2]: a row's mean squared distance and KL."""
    units = np.int64(layers[-1, 3])
    values, slopes = np.zeros((units, BATCH), np.float32), np.zeros((units, BATCH), np.float32)
    draws = np.zeros((noise.shape[2], BATCH), np.float32)
    goals = np.zeros((wanted.shape[2], BATCH), np.float32)
    gradient, losses = np.zeros(moments.shape[2], np.float32), np.zeros((len(weights), 2))
    places = np.arange(orders.shape[1])
    for fold in range(len(weights)):
        size = (orders[fold] >= 0).sum()
        for start in range(0, size, BATCH):
            stop = min(start + BATCH, size)
            count = stop - start
            _gather(values, inputs[fold], orders[fold, start:stop])
            _gather(goals, wanted[fold], orders[fold, start:stop])
            _gather(draws, noise[fold], places[start:stop])
            _forward(layers, weights[fold], values, draws)
            losses[fold, 0] += _compare(values, goals, slopes, count, error_weight / count)
            losses[fold, 1] += _backward(
                layers, weights[fold], values, slopes, gradient, count, kl_weight / count
            )
            _nadam(weights[fold], gradient, moments[fold], clocks[fold])
        losses[fold] /= size
    return losses


@_compiled
def _gather(batch: Singles, table: Singles, rows: Ints) -> None:
    for lane in range(len(rows)):
        for column in range(table.shape[1]):
            batch[column, lane] = table[uint64(rows[lane]), column]


@_compiled
def _forward(layers: Layers, weights: Singles, values: Singles, draws: Singles) -> None:
    lanes = values.shape[1]
    for layer in range(len(layers)):
        kind, source, first, end, place = layers[layer]
        for unit in range(first, end):
            if kind == SAMPLE:
                draw, mean, log_variance = unit - first, source + unit - first, first + unit - end
                for lane in range(lanes):
                    values[unit, lane] = values[mean, lane] + draws[draw, lane] * exp(
                        min(_HALF * values[log_variance, lane], _LARGEST_EXPONENT)
                    )
                continue
            bias = weights[place + first - source]
            for lane in range(lanes):
                values[unit, lane] = bias
            for origin in range(source, first):
                weight = weights[place + origin - source]
                for lane in range(lanes):
                    values[unit, lane] += weight * values[origin, lane]
            place += first - source + uint64(1)
            if kind == RELU:
                for lane in range(lanes):
                    values[unit, lane] = max(values[unit, lane], _ZERO)
            elif kind == SIGMOID:
                for lane in range(lanes):
                    values[unit, lane] = _ONE / (_ONE + exp(min(-values[unit, lane], _LARGEST_EXPONENT)))


@_compiled
def _compare(values: Singles, goals: Singles, slopes: Singles, count: int, scale: float) -> float:
    """The summed squared error of the first `count` lanes. Starts `slopes` afresh from it."""
    for unit in range(len(slopes)):
        for lane in range(slopes.shape[1]):
            slopes[unit, lane] = 0
    total = _ZERO
    for output in range(len(goals)):
        unit = uint64(len(values) - len(goals) + output)
        for lane in range(count):
            error = values[unit, lane] - goals[output, lane]
            total += error * error
            slopes[unit, lane] = np.float32(2 * scale) * error
    return float(total)


@_compiled
def _backward(
    layers: Layers,
    weights: Singles,
    values: Singles,
    slopes: Singles,
    gradient: Singles,
    count: int,
    kl_scale: float,
) -> float:
    """Fills `gradient`, and returns the summed KL divergence of the first `count` lanes."""
    lanes, divergence, scale = values.shape[1], _ZERO, np.float32(kl_scale)
    for layer in range(len(layers) - 1, -1, -1):
        kind, source, first, end, place = layers[layer]
        for unit in range(first, end):
            if kind == SAMPLE:
                mean, log_variance = source + unit - first, first + unit - end
                for lane in range(count):
                    # With α = 0, nothing holds back the variance of a sample that later layers ignore.
                    variance = exp(min(values[log_variance, lane], _LARGEST_EXPONENT + _LARGEST_EXPONENT))
                    centre = values[mean, lane]
                    divergence += _HALF * (variance - _ONE - values[log_variance, lane] + centre * centre)
                    slopes[mean, lane] = slopes[unit, lane] + scale * centre
                    slopes[log_variance, lane] = _HALF * (
                        slopes[unit, lane] * (values[unit, lane] - centre) + scale * (variance - _ONE)
                    )
                continue
            if kind == RELU:
                for lane in range(lanes):
                    slopes[unit, lane] *= np.float32(values[unit, lane] > 0)
            elif kind == SIGMOID:
                for lane in range(lanes):
                    slopes[unit, lane] *= values[unit, lane] * (_ONE - values[unit, lane])
            if layer > 0:
                for origin in range(source, first):
                    weight = weights[place + origin - source]
                    for lane in range(lanes):
                        slopes[origin, lane] += weight * slopes[unit, lane]
            if place < len(gradient):
                for origin in range(source, first):
                    total = _ZERO
                    for lane in range(lanes):
                        total += slopes[unit, lane] * values[origin, lane]
                    gradient[place + origin - source] = total
                total = _ZERO
                for lane in range(lanes):
                    total += slopes[unit, lane]
                gradient[place + first - source] = total
            place += first - source + uint64(1)
    return float(divergence)


@_compiled
def _nadam(weights: Singles, gradient: Singles, moments: Singles, clock: Floats) -> None:
    step = clock[0] + 1
    momentum = _BETA_1 * (1 - 0.5 * 0.96 ** (step * _MOMENTUM_DECAY))
    next_momentum = _BETA_1 * (1 - 0.5 * 0.96 ** ((step + 1) * _MOMENTUM_DECAY))
    product = _flushed(clock[1] * momentum)
    clock[0], clock[1] = step, product
    slope_rate = np.float32(LEARNING_RATE * (1 - momentum) / (1 - product))
    mean_rate = np.float32(LEARNING_RATE * next_momentum / (1 - product * next_momentum))
    correction = np.float32(1 / (1 - _BETA_2**step))
    for place in range(len(gradient)):
        slope, mean, square = gradient[place], moments[0, place], moments[1, place]
        mean = _flushed(mean + np.float32(1 - _BETA_1) * (slope - mean))
        square = _flushed(square + np.float32(1 - _BETA_2) * (slope * slope - square))
        moments[0, place], moments[1, place] = mean, square
        spread = np.sqrt(square * correction) + np.float32(EPSILON)
        weights[place] -= (slope_rate * slope + mean_rate * mean) / spread


@_compiled
def _flushed(value: np.floating) -> np.floating:
    return value if abs(value) > _NEGLIGIBLE else _ZERO
