"""Where batches run. A cluster fills the same interface."""

import time
from concurrent.futures import ThreadPoolExecutor

from tracker.sim.contract import Batch, Model, Results

Timed = tuple[Results, float]  # and the seconds that they took


class Workforce(ThreadPoolExecutor):
    """This machine. Compiled models release the GIL, and a user's has processes, so threads will do."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._workers = workers

    def slots(self) -> int:
        """How many batches to have in hand now."""
        return self._workers + 1

    def batch_seconds(self, model: Model) -> float:
        # A user's model waits idle for a few milliseconds between batches.
        return 0.1 if model.built_in else 0.5

    def simulate(self, model: Model, batch: Batch, window: int) -> Timed:
        """The task to submit."""
        return run_timed(model, batch, window)


def run_timed(model: Model, batch: Batch, window: int) -> Timed:
    began = time.perf_counter()
    return model.run(batch, window), max(time.perf_counter() - began, 1e-9)
