"""Our Schelling and civil violence beside Mesa's own examples: alone on one core, and swept on all.

Mesa's examples run unchanged, so their time includes collecting data at each step. Each side's time
is process CPU time a step, setup included. No setting lets either side stop or skip ahead.

A sweep is the whole command in an empty workspace, with start-up, storage and the plot. Mesa's side is
a pool of processes that has already started, and stores nothing.
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import mesa
import numpy as np
import sweeps
from joblib import Parallel, cpu_count, delayed
from measure import figure, header, row, spread
from mesa.examples.advanced.epstein_civil_violence.model import EpsteinCivilViolence, EpsteinScenario
from mesa.examples.basic.schelling.model import Schelling, SchellingScenario

from tracker.sim.contract import Batch, Floats
from tracker.sim.registry import MODELS

ROUNDS = 3
OUR_RUNS = 50  # for each of Mesa's, so that ours take long enough to time
SWEEP_POINTS = 4_000


class Match(NamedTuple):
    model: str
    ours: dict[str, Any]
    peer: Callable[..., mesa.Model]
    scenario: Callable[..., Any]
    theirs: dict[str, Any]
    steps: int


def schelling(minority: float, like_share: float) -> Match:
    # Mesa's grid does not wrap, and its agent without neighbours is unhappy. Neither changes the work much.
    ours = {"size": 20, "density": 0.8, "minority": minority, "like_share": like_share}
    theirs = {"width": 20, "height": 20, "density": 0.8, "minority_pc": minority, "homophily": like_share}
    return Match("schelling", ours, Schelling, SchellingScenario, theirs, steps=1010)


def civil_violence(vision: int, steps: int) -> Match:
    citizens, cops = 0.7, 0.074  # shares of the cells
    shared = {"cop_density": cops, "legitimacy": 0.8, "max_jail_term": 1000}
    # Ours puts a citizen on a cell without a cop with chance citizen_density + cop_density.
    ours = {
        "size": 40,
        "citizen_density": citizens / (1 - cops) - cops,
        "vision": vision,
        "round_ratio": True,
    }
    theirs = {"citizen_density": citizens, "max_iters": steps}
    theirs |= {"citizen_vision": vision, "cop_vision": vision}
    peer = partial(EpsteinCivilViolence, width=40, height=40)
    return Match("civil_violence", shared | ours, peer, EpsteinScenario, shared | theirs, steps)


MATCHES = {
    "Schelling, most agents move": schelling(minority=0.5, like_share=0.9),
    "Schelling, most agents stay": schelling(minority=0.1, like_share=1.0),
    "Civil violence, vision 1": civil_violence(vision=1, steps=300),
    "Civil violence, vision 7": civil_violence(vision=7, steps=100),
}


def simulate(match: Match, seeds: range, **changes: Any) -> Floats:
    model = MODELS[match.model]
    parameters = model.resolve({**match.ours, "steps": match.steps, **changes})
    return model.run(
        Batch([parameters], np.empty((1, 0)), np.zeros(len(seeds), int), np.array(seeds))
    ).outputs


def time_ours(match: Match, seeds: range) -> float:
    began = time.process_time()
    outputs = simulate(match, seeds)
    seconds = time.process_time() - began
    if match.model == "schelling":
        population = simulate(match, seeds, like_share=0)
        skipped = (outputs > population - 1).any()  # somebody must be unhappy in each step
    else:
        skipped = (outputs[:, -1] == 0).any()  # a run that skips its steps jails nobody
    if skipped:
        raise RuntimeError(f"One of our runs may have settled early, so the timing is unfair: {match}")
    return seconds / (len(seeds) * match.steps)


def time_mesa(match: Match, seed: int) -> float:
    began = time.process_time()
    model = match.peer(scenario=match.scenario(**match.theirs, rng=seed))
    for _ in range(match.steps):
        model.step()
    seconds = time.process_time() - began
    if not model.running:
        raise RuntimeError(f"Mesa's run settled early, so the timing is unfair: {match}")
    return seconds / match.steps


def sweep_rate(match: Match) -> float:
    """Runs a second. The range is narrow, so that each point is a case of its own with the same work."""
    fixed = {**match.ours, "steps": match.steps}
    name = "density" if match.model == "schelling" else "legitimacy"
    centre = fixed.pop(name)
    options = [f"--set={each}={value}" for each, value in fixed.items()]
    options.append(f"--vary={name}={centre - 0.001}:{centre + 0.001}")
    return SWEEP_POINTS / sweeps.seconds(match.model, SWEEP_POINTS, *options)


def mesa_rate(match: Match) -> float:
    with Parallel(cpu_count()) as pool:
        pool(delayed(time_mesa)(match._replace(steps=20), seed) for seed in range(2 * cpu_count()))
        began, runs = time.perf_counter(), 2 * cpu_count()
        pool(delayed(time_mesa)(match, seed) for seed in range(runs))
        return runs / (time.perf_counter() - began)


def main() -> None:
    print(f"\nMesa {mesa.__version__}")
    header("Setting", "Steps", "Simulator: ratio", "Sweep: runs a second", "Mesa's", "Ratio")
    for title, match in MATCHES.items():
        simulate(match, range(1))  # compiles
        alone = [
            time_mesa(match, turn) / time_ours(match, range(turn * OUR_RUNS, (turn + 1) * OUR_RUNS))
            for turn in range(ROUNDS)
        ]
        ours, theirs = np.transpose([(sweep_rate(match), mesa_rate(match)) for _ in range(ROUNDS)])
        row(
            title,
            f"{match.steps:,}",
            spread(alone),
            figure(median(ours)),
            figure(median(theirs)),
            spread(ours / theirs),
        )


if __name__ == "__main__":
    main()
