"""Every command and its Python call, on a small and a large input, with peak memory.

The world, the seed and the files are used nowhere else, so nothing was tuned to them. A command is timed
from start to exit. A call is timed in a session that has loaded its libraries, as a notebook has.
"""

import json
import logging
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from measure import TRACKER, Timing, call, command, figure, header, program, row, spread

import tracker

WORLD = {"agents": 14, "site_qualities": [0.35, 0.8, 0.6], "site_distance": 120}
SEED = 20_270
SWARM = {"parameters": WORLD, "seed": SEED}
RUN = "FROM runs SELECT run_id WHERE model = 'hub_swarm' ORDER BY abs(steps - 1000), run_id LIMIT 1"


class Job(NamedTuple):
    title: str
    function: str
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = {}  # noqa: RUF012


def jobs(large: bool, workspace: str):
    """In order, as each may need what an earlier one stored."""

    def size(small: Any, other: Any) -> Any:
        return other if large else small

    def train(arch: str, **keywords: Any) -> Job:
        return Job(f"`train --arch {arch}`", "train", (), {"arch": arch, **keywords, **tests, **SWARM})

    files, tests = size("small", "large"), {"test_starts": size(30, 300)}
    sampling = {"condition": "informed_random", "starts": size(200, 2_000), **SWARM}
    blend = size("trajectory:150,near_extremes:150", "trajectory:1500,near_extremes:1500")
    yield Job("`sample`", "sample", (), sampling)
    yield Job("`sample`, all reused", "sample", (), sampling)
    yield Job("`simulate`", "simulate", (f"{files}-starts.csv",), {"runs": 10, **SWARM})
    yield Job("`graph`", "graph", (), {"blend": "random", "starts": size(200, 2_000), **SWARM})
    [run] = tracker.sql(RUN, workspace=workspace)["run_id"]
    yield Job("`replay`", "replay", (run,), {"frames": size(20, 200), "out": "run.gif"})
    yield train("gat", blend=blend)
    yield train("trees", blend=blend)
    yield train("value", blend="adaptive", budget=size("2M", "20M"))
    yield Job("`predict`", "predict", (f"{files}-starts.csv",), SWARM)
    yield Job("`compare`", "compare")
    yield Job("`ui`, until its link", "ui")
    yield Job("`models`", "models")
    yield Job(
        "`sweep`", "sweep", ("eddies",), {"model": "turbulence", "points": size(500, 50_000), "seed": SEED}
    )
    yield Job("`import`", "import_runs", ("ants", f"{files}-table.csv"))
    yield Job("`dataset`", "dataset", ("eddies",))
    yield Job("`fit`", "fit", ("eddies",))
    yield Job("`invert`", "invert", ("eddies",), {"targets": f"{files}-targets.csv"})
    yield Job("`status`", "status")
    yield Job("`sql`", "sql", ("SELECT purpose, count(*), median(steps) FROM runs GROUP BY ALL",))
    yield Job("`export`", "export", ("runs.parquet",))
    yield Job("`merge`", "merge", (workspace,), {"workspace": f"{workspace}-merged"})
    yield Job("`check`", "check", (), {"runs": size(20, 200)})
    yield Job("`prune`", "prune", (), {"yes": True})


def studies():
    for name in ("sampling", "demonstration"):
        yield Job(f"`study {name} --quick`", "study", (name,), {"quick": True, "seed": SEED})


def write_files(name: str, starts: int, runs: int, steps: int, targets: int) -> None:
    rng, agents = np.random.default_rng(SEED), starts * WORLD["agents"]
    x, y = rng.uniform(-400, 400, (2, agents)).round(1)
    state = rng.choice(["explore", "travel_hub_observe"], agents)
    start = np.arange(agents) // WORLD["agents"]
    pd.DataFrame({"start": start, "state": state, "x": x, "y": y}).to_csv(f"{name}-starts.csv", index=False)
    run, step = np.divmod(np.arange(runs * steps), steps)
    table = {"[run number]": run + 1, "ants": 10 + run % 50, "[step]": step, "food": rng.random(len(run))}
    pd.DataFrame(table).round(4).to_csv(f"{name}-table.csv", index=False)
    pd.DataFrame({"turbulent": rng.uniform(0.05, 0.9, targets)}).to_csv(f"{name}-targets.csv", index=False)


def as_command(job: Job, workspace: str) -> Timing:
    words, keywords = [job.function.removesuffix("_runs"), *job.arguments], dict(job.keywords)
    workspace = keywords.pop("workspace", workspace)
    words += [f"--set={name}={json.dumps(value)}" for name, value in keywords.pop("parameters", {}).items()]
    for name, value in keywords.items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
    return command(workspace, *words)


def as_call(job: Job, workspace: str) -> Timing:
    done = call(getattr(tracker, job.function), *job.arguments, **{"workspace": workspace, **job.keywords})
    if job.function == "ui":
        done.result.stop()
    return done._replace(result=None)


def cell(done: Timing) -> str:
    return f"{figure(done.seconds)} s, {done.gigabytes:.1f} GB"


def start_up() -> None:
    sample = ["sample", "--condition", "informed_random"]
    command("usual", *sample)
    header("In the workspace of the main job's `sample`", "Seconds")
    for words in (["--help"], ["status", "--workspace=usual"], [*sample, "--workspace=usual"]):
        row(f"`{words[0]}`", spread([program(TRACKER, *words).seconds for _ in range(7)]))


def main() -> None:
    logging.disable(logging.WARNING)
    write_files("small", starts=200, runs=100, steps=100, targets=10)
    write_files("large", starts=20_000, runs=2_000, steps=1_000, targets=1_000)
    for job in jobs(False, "warm"):  # loads the libraries, and fills Numba's cache
        as_call(job, "warm")
    start_up()
    cells: dict[str, list[str]] = {}
    for large in (False, True):
        for way in (as_command, as_call):
            workspace = f"{way.__name__}-{large}"
            for job in [*studies()] * (not large):
                cells.setdefault(job.title, []).append(cell(way(job, f"{workspace}-studies")))
            for job in jobs(large, workspace):
                cells.setdefault(job.title, []).append(cell(way(job, workspace)))
    header("", "Small: command", "Python", "Large: command", "Python")
    for title, each in cells.items():
        row(title, *each, *[""] * (4 - len(each)))
    print(f"\nThe large workspace has {tracker.status(workspace=workspace).runs:,} runs.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(Path(folder)):
        main()
