"""A dataset's runs, as the value learner takes them."""

import numpy as np

from tracker.learn.walks import Frames, PackedFigures, Walks
from tracker.running.session import StateSession
from tracker.sampling.datasets import Dataset
from tracker.sim.contract import Batch, Floats, Ints, Results


def walks_of(session: StateSession, dataset: Dataset) -> Walks:
    """Replay each run of the dataset once, for the states that it passed through."""
    model, parts = session.model, [dataset, *([dataset.origin] if dataset.origin else [])]
    cases = [part.cases[part.cases.first_places()] for part in parts]
    lengths = [
        session.runner.steps_of(each, part.stream, part.runs, 0, part.name).ravel()
        for part, each in zip(parts, cases, strict=True)
    ]
    frames = Frames.along(np.hstack(lengths))

    def keep(
        batch: Batch, counts: Ints, results: Results, states: Floats
    ) -> tuple[PackedFigures, Floats, Ints]:
        bounds, figures, limits = np.append(0, np.cumsum(counts)), [], np.empty(len(counts), np.int64)
        for parameters, runs in batch.worlds():
            figures.append(model.outlook(parameters, states[bounds[runs.start] : bounds[runs.stop]]))
            limits[runs] = model.step_limit(parameters)
        success = results.outputs[:, model.outputs.index("success")]
        return PackedFigures(np.vstack(figures) if len(figures) > 1 else figures[0]), success, limits

    pieces, first = [], 0
    for part, each, count in zip(parts, cases, map(len, lengths), strict=True):
        counts = frames.counts[first:][:count]
        steps = frames.steps[frames.firsts[first] :][: counts.sum()]
        runs = np.divmod(np.arange(count), part.runs)
        pieces += session.runner.replay(model, each, part.stream, runs, (counts, steps), keep)
        first += count
    figures, success, limits = zip(*pieces, strict=True)
    families = np.repeat(dataset.families[dataset.cases.first_places()], dataset.runs)
    # Each run from the origin is a family, or validation might take them all.
    families = np.append(families, -1 - np.arange(first - len(families)))
    return Walks(frames, list(figures), np.hstack(lengths), np.hstack(success), np.hstack(limits), families)
