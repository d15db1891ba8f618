"""Whether to train on a GPU. Small networks often lose by it, so a short race decides."""

import logging
import math
import time
from collections.abc import Callable

import torch

from .fitting import CPU, OnBatch

log = logging.getLogger("tracker")

_WARM_UP_BATCHES, _TIMED_BATCHES = 10, 40
_LEAST_GAIN = 1.25  # the processor wins a close race, as only its results repeat exactly


class _Enough(Exception):
    pass


def find_gpu() -> torch.device | None:
    return torch.accelerator.current_accelerator(check_available=True)


def faster_device(train: Callable[[OnBatch, torch.device], object]) -> torch.device:
    """`train` is begun on each, and broken off."""
    if (gpu := find_gpu()) is None:
        return CPU
    try:
        on_gpu = _seconds(train, gpu)
    except RuntimeError as error:  # it is full, or lacks an operation
        log.warning(f"Training on the processor, as the GPU cannot be used: {error}")
        return CPU
    return gpu if on_gpu * _LEAST_GAIN < _seconds(train, CPU) else CPU


def _seconds(train: Callable[[OnBatch, torch.device], object], device: torch.device) -> float:
    """Infinite for a training that is too short to be worth moving."""
    ends: list[float] = []

    def on_batch(_: int) -> None:
        ends.append(time.perf_counter())
        if len(ends) == _WARM_UP_BATCHES + _TIMED_BATCHES:
            raise _Enough

    try:
        train(on_batch, device)
    except _Enough:
        return ends[-1] - ends[-1 - _TIMED_BATCHES]
    return math.inf
