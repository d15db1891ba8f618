"""The paper's further figures, on the one model where its networks compete."""

from dataclasses import dataclass

import numpy as np

from tracker.learn.inverse.amf import AmfPlus
from tracker.learn.inverse.catalogue import DEFAULT
from tracker.learn.inverse.method import Floats
from tracker.studies.demonstration.bench import Bench
from tracker.studies.demonstration.plan import ALPHAS


@dataclass(frozen=True)
class Cloud:
    """The variational network's suggestions for one target, scaled."""

    parameters: list[str]
    outputs: list[str]
    truth: Floats
    target: Floats
    x: Floats
    predicted: Floats  # by FM
    differences: Floats


@dataclass(frozen=True)
class CloseLook:
    by_size: dict[str, list[Floats]]  # Output Differences with no simulator run, by method
    by_alpha: dict[float, Floats]
    cloud: Cloud


def look_closely(bench: Bench) -> CloseLook:
    by_size: dict[str, list[Floats]] = {DEFAULT: [], "amf+": [], "rm_fm": []}
    for size in bench.plan.sizes:
        forward = bench.networks("fm", size=size)
        proposals = {
            DEFAULT: bench.ours(size).propose(bench.targets, 1),
            "amf+": AmfPlus.fitted(bench.training.rows[:size], bench.settings).propose(bench.targets, 1),
            "rm_fm": bench.suggestions(bench.networks("rm_fm", forward, size)),
        }
        for name, x in proposals.items():
            by_size[name].append(bench.judge(x[:, 0]))

    # The last size is all the training rows.
    variational = {alpha: bench.networks("variational", forward, alpha=alpha) for alpha in ALPHAS}
    by_alpha = {alpha: bench.judge(bench.suggestions(each)[:, 0]) for alpha, each in variational.items()}
    # The network of middling training loss, since the worst may have learnt nothing.
    losses, target = variational[0].curves["loss"][:, -1], bench.targets[:1]
    fold = int(losses.argsort()[len(losses) // 2])
    [x] = variational[0].suggest(fold, target, bench.plan.cloud, bench.settings.seed)
    differences = bench.judge(x, np.repeat(target, len(x), axis=0))
    names = [*bench.training.space.scales], bench.training.dataset.outputs
    cloud = Cloud(*names, bench.held.x[0], target[0], x, forward.predict(fold, x), differences)
    return CloseLook(by_size, by_alpha, cloud)
