from itertools import count

import pytest
import torch

from tracker.learn import devices
from tracker.learn.fitting import CPU, Optimiser

GPU = torch.device("meta")


@pytest.mark.parametrize(
    ("pace", "batches", "chosen"), [(0.5, 99, GPU), (0.9, 99, CPU), (0.1, 20, CPU), (None, 99, CPU)]
)
def test_a_gpu_is_taken_only_if_it_works_and_clearly_wins(monkeypatch, pace, batches, chosen):
    def train(on_batch, device):
        if device == GPU and pace is None:
            raise torch.OutOfMemoryError("full")
        monkeypatch.setattr(devices.time, "perf_counter", count(0, pace if device == GPU else 1).__next__)
        for _ in range(batches):
            on_batch(batches)

    monkeypatch.setattr(devices, "find_gpu", lambda: GPU)
    assert devices.faster_device(train) == chosen


def test_the_optimiser_is_pytorchs_adamw():
    ours, theirs, x = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2), torch.randn(8, 3)
    theirs.load_state_dict(ours.state_dict())
    optimiser = Optimiser(ours, decay=0.1, beta2=0.99)
    plain = torch.optim.AdamW(theirs.parameters(), lr=0.05, weight_decay=0.1, betas=(0.9, 0.99))
    for _ in range(20):
        optimiser.step(ours(x).square().mean(), 0.05)
        plain.zero_grad()
        theirs(x).square().mean().backward()
        plain.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
