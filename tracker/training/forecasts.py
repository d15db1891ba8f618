"""A value network's predictions for a model's starts."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from tracker.cases import Cases
from tracker.learn.value import Forecast, ValueNetwork
from tracker.sim.contract import Floats, Parameters, StateModel

_STARTS_AT_ONCE = 4096  # stay in the processor's cache


def forecast(network: ValueNetwork, model: StateModel, parameters: Parameters, starts: Floats) -> Forecast:
    def of_piece(piece: Floats) -> Forecast:
        said = network.forecast(model.outlook(parameters, piece), model.step_limit(parameters))
        # No run passes through a state that is decided, so the network has never seen one.
        over, success = model.decided(parameters, piece)
        said.mean_time[over], said.p_success[over], said.unfamiliar[over] = 0, success[over], False
        return said

    return _joined(map(of_piece, np.split(starts, range(0, len(starts), _STARTS_AT_ONCE)[1:])))


def forecast_cases(network: ValueNetwork, model: StateModel, cases: Cases) -> Forecast:
    by_world = groupby(range(len(cases)), cases.worlds.__getitem__)
    return _joined(
        forecast(network, model, world.parameters, cases.starts[list(at)]) for world, at in by_world
    )


def _joined(parts: Iterable[Forecast]) -> Forecast:
    return Forecast(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
