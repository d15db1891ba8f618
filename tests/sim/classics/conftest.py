import numpy as np
import pytest

from tracker.sim.classics import CLASSICS
from tracker.sim.contract import Batch


@pytest.fixture
def models():
    return {model.name: model for model in CLASSICS}


@pytest.fixture
def results(models):
    """Runs of one model with seeds 0, 1, 2 and so on. Bare values are the swept parameters, in order."""

    def run(name, *swept, runs=1, **given):
        model = models[name]
        parameters = model.resolve(dict(zip(model.ranges, swept, strict=False)) | given)
        return model.run(Batch([parameters], np.empty((1, 0)), np.zeros(runs, np.int64), np.arange(runs)))

    return run


@pytest.fixture
def mean(results):
    return lambda *swept, **given: results(*swept, **given).outputs.mean(axis=0)
