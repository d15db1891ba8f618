"""`tracker.train`"""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from tracker import limits
from tracker.learn.presets import PRESETS
from tracker.running.session import Options, StateSession
from tracker.sampling.blends import ADAPTIVE, parse_blend
from tracker.sampling.datasets import held_out_requests, request
from tracker.sampling.worlds import GivenRanges, parse_worlds
from tracker.sim.inputs import TrackerError, choose

if TYPE_CHECKING:
    from tracker.training.run import Training

_LEAST_STARTS = 20  # two families of `trajectory`: one to learn from and one to validate on


def train(
    blend: str | None = None,
    *,
    arch: str = "gat",
    preset: str = "default",
    starts: int | None = None,
    runs: int | None = None,
    budget: float | str | None = None,
    vary: GivenRanges | None = None,
    test_starts: int | None = None,
    epochs: int | None = None,
    learner_seed: int = 0,
    precise: bool | None = None,
    drop_failed: bool = False,
    gpu: bool | None = None,
    **options: Unpack[Options],
) -> "Training":
    """Sample what is missing, train on a blend, score on a test set of each condition and log to MLflow.

    `blend` is a condition, `combined2`, `combined3`, counts such as `trajectory:1500,random:300`, or
    `adaptive`, which spends `budget` simulated steps. `vary={"agents": (5, 50)}` learns across worlds.
    `seed` selects the simulations and `learner_seed` the learner, so repeats share their runs.
    `precise` is on by default only for a built-in model. `drop_failed` leaves out starts with a failed run.
    Unless `gpu` says which, it takes a GPU if there is one and a short trial is faster on it.
    """
    arch = choose("arch", arch, PRESETS)
    preset = choose(f"preset of {arch}", preset, PRESETS[arch])
    settings = PRESETS[arch][preset]
    if epochs is not None:
        settings = replace(settings, epochs=limits.whole_number("epochs", epochs, 1, limits.MAX_EPOCHS))
    learner_seed = limits.whole_number("learner_seed", learner_seed, 0, limits.MAX_SEED)
    if blend is None and not vary and budget is None:
        raise TrackerError("Name a blend to train on, as in --blend combined3.")
    if gpu and arch == "trees":
        raise TrackerError("trees cannot use a GPU. Leave out --gpu.")
    if vary and arch != "value":
        raise TrackerError(f"{arch} learns one world at a time. To vary parameters, use --arch value.")

    with StateSession("train", **options, refuse_failures=not drop_failed) as session:
        if worlds := parse_worlds(session.world, vary) if vary else None:
            session.settle_in(worlds.home)
        if arch == "value":
            session.window = 0  # it needs no trajectories, so none are kept
        precise = session.model.built_in if precise is None else precise
        chosen = parse_blend(ADAPTIVE if blend is None else blend, "train", starts, budget, worlds)
        wanted = request(session, chosen, "train", runs)
        total = sum(chosen.counts.values())
        if chosen.counts and total < _LEAST_STARTS:
            raise TrackerError(f"The blend is too small to train on. Give it {_LEAST_STARTS} starts or more.")
        if arch == "value" and total * wanted.runs > limits.MAX_VALUE_RUNS:
            raise TrackerError(f"value learns from at most {limits.MAX_VALUE_RUNS:,} runs. Ask for fewer.")
        tests = held_out_requests(session, "test", test_starts)

        # Only now, so that bad input is refused without waiting for PyTorch and MLflow to load.
        from tracker.training.run import Learner, train_and_score

        learner, gpu = Learner(arch, preset, settings), False if arch == "trees" else gpu
        return train_and_score(session, wanted, tests, learner, learner_seed, precise, gpu)
