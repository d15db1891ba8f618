"""The hub swarm beside a plain step loop compiled with Numba, and beside Mesa."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import mesa_swarm
import numpy as np
import twin
from measure import command, figure, fresh, header, row, spread

from tracker.sim.contract import Batch
from tracker.sim.registry import MODELS

MODEL = MODELS["hub_swarm"]
ROUNDS = 5
SAMPLE = ["sample", "--condition", "informed_random"]


def rates(agents: int, runs: int, mesa_runs: int) -> tuple[float, float, float]:
    """Runs a second on one core, from random starts: ours, the loop's and Mesa's."""
    parameters = MODEL.resolve({"agents": agents})
    starts = MODEL.random_starts(parameters, np.arange(runs))
    batch = Batch([parameters] * runs, starts, np.arange(runs), 10**9 + np.arange(runs))
    world = twin.make_swarms(starts), twin.make_sites(parameters), twin.make_rules(parameters)
    times = [time.perf_counter()]
    ours = MODEL.run(batch).steps
    times.append(time.perf_counter())
    twin.run_all(*world, 1)
    times.append(time.perf_counter())
    theirs = [mesa_swarm.run(parameters, starts[seed], seed) for seed in range(mesa_runs)]
    times.append(time.perf_counter())
    if abs(np.mean(theirs) - ours.mean()) > 4 * ours.std() / np.sqrt(mesa_runs):
        raise RuntimeError(f"Mesa's runs take {np.mean(theirs):.0f} steps and ours {ours.mean():.0f}.")
    # Mesa's few runs may be long or short by chance, so they count by their steps.
    return tuple(np.array([runs, runs, sum(theirs) / ours.mean()]) / np.diff(times))


def main() -> None:
    rates(10, 1_000, 10), fresh(*SAMPLE, "--starts", "10")  # fills Numba's cache
    header("One core, random starts", "Runs a second", "Compiled loop", "Ratio", "Mesa", "Ratio")
    for agents, runs, mesa_runs in [(10, 100_000, 300), (100, 3_000, 10), (1_000, 200, 1)]:
        ours, *peers = np.transpose([rates(agents, runs, mesa_runs) for _ in range(ROUNDS)])
        cells = [cell for each in peers for cell in (figure(median(each)), spread(ours / each))]
        row(f"{agents:,} agents", figure(median(ours)), *cells)

    header("`sample`", "Runs", "Seconds", "Bytes a run", "Memory", "Ratio to the loop", "Ratio to Mesa")
    for options, rounds in [([], ROUNDS), (["--starts", "1000"], 1), (["--starts", "10000"], 1)]:
        timings, ratios = [], []
        for _ in range(rounds):
            with TemporaryDirectory() as workspace:
                timings.append(done := command(workspace, *SAMPLE, *options))
                size, runs = Path(workspace, "tracker.duckdb").stat().st_size, done.result["runs_simulated"]
            ratios.append(runs / done.seconds / np.array(rates(10, 100_000, 100)[1:]))
        seconds, memory = spread([each.seconds for each in timings]), max(each.gigabytes for each in timings)
        cells = f"{runs:,}", seconds, size // runs, f"{memory:.1f} GB", *map(spread, np.transpose(ratios))
        row(" ".join(options) or "The default", *cells)


if __name__ == "__main__":
    main()
