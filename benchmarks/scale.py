"""A store of ten million runs beside an empty one, and what one writer and one Dask client can take.

Usage: scale.py [store] [cluster]
"""

import shutil
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from distributed import LocalCluster
from measure import Timing, command, fresh, spread

import tracker
from tracker.cases import Stream
from tracker.running.cluster import driver
from tracker.running.executors import Timed
from tracker.running.writer import Writer
from tracker.sim.contract import Batch, Model, Results
from tracker.sim.registry import MODELS
from tracker.store.database import Store
from tracker.store.runs import stage

ROUNDS = 3
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
SAMPLE = ["sample", "--condition", "informed_random"]
FILL = ["sample", "--condition", "random", "--split", "train", "--starts", "333334"]


def report(name: str, commands: list[Timing]) -> None:
    peak = max(each.gigabytes for each in commands)
    print(f"{name}: {spread([each.seconds for each in commands])} s, {peak:.2f} GB", flush=True)


def writer_rate(workspace: str, window: int, seed: int, runs: int = 2_000_000) -> float:
    """Runs a second, from finished batches of 10,000 to committed. One real batch is sent under new ids."""
    model, size = MODELS["hub_swarm"], 10_000
    parameters, places = model.resolve({}), np.arange(size)
    results = model.run(
        Batch([parameters] * size, model.random_starts(parameters, places), places, places), window
    )
    writer = Writer(Store(Path(workspace, "tracker.duckdb")), Stream(0, "train"), model, window)
    ids = np.random.default_rng(seed).integers(2**63, size=(runs // size, size // 25)).repeat(25, axis=1)
    began = time.perf_counter()
    with writer:
        for case_ids in ids:
            writer.add(stage(case_ids, places % 25, results, window))
            writer.commit_if_due()
    writer.finish()
    return writer.new / (time.perf_counter() - began)


def instant(rng: np.random.Generator) -> dict[str, float]:
    return {"y": rng.random()}


def batch_rate(runs: int = 3_000) -> float:
    """Batches a second, of one run each, with the scheduler and two workers on these same cores."""
    with (
        TemporaryDirectory() as workspace,
        LocalCluster(n_workers=2, threads_per_worker=4, **LOCAL) as cluster,
        patch.object(driver, "BATCH_SECONDS", 0),
    ):
        options = {"model": f"{__file__}:instant", "scheduler": cluster, "workspace": workspace}
        seconds = []
        for seed, count in enumerate([100, 100, 100 + runs]):  # the difference leaves out start-up
            began = time.perf_counter()
            tracker.simulate(runs=count, seed=seed, progress=False, **options)
            seconds.append(time.perf_counter() - began)
    return runs / (seconds[2] - seconds[1])


def slow_down(seconds: float) -> None:
    """On a worker: each run of a built-in model sleeps, so that two cores can stand for many."""
    from tracker.running.cluster import host

    def asleep(model: Model, batch: Batch, window: int) -> Timed:
        time.sleep(seconds * len(batch.seeds))
        count = len(batch.seeds)
        return Results(
            np.zeros(count, np.int8), np.zeros(count, np.int64), np.zeros((count, 1))
        ), seconds * count

    host.run_timed = asleep


def busy_share(seconds: float, threads: int, span: float = 180) -> float:
    """The share of the whole command's time for which the threads were simulating."""
    with (
        TemporaryDirectory() as workspace,
        LocalCluster(n_workers=2, threads_per_worker=threads // 2, **LOCAL) as cluster,
        cluster.get_client() as client,
    ):
        client.run(slow_down, seconds)
        runs, began = min(int(span * threads / seconds), 10**7), time.perf_counter()
        tracker.simulate(model="sine", runs=runs, scheduler=client, workspace=workspace, progress=False)
        return runs * seconds / threads / (time.perf_counter() - began)


def full_store() -> None:
    fresh(*SAMPLE, "--starts", "10")  # fills Numba's cache
    with TemporaryDirectory() as full:
        filled = command(full, *FILL)
        stored = tracker.status(workspace=full)
        report(f"Storing {stored.runs:,} runs, in {stored.store_bytes / 1e9:.2f} GB", [filled])
        report("status", [command(full, "status") for _ in range(ROUNDS)])
        report("All of them, reused", [command(full, *FILL) for _ in range(ROUNDS)])
        command(full, *SAMPLE)
        report("informed_random, reused", [command(full, *SAMPLE) for _ in range(ROUNDS)])

        # In the stream that the ten million are in, but another world, so that every run is new.
        lines = [[*FILL[:-1], "20000", "--set", f"site_distance={151 + each}"] for each in range(ROUNDS)]
        pairs = [(command(full, *line), fresh(*line)) for line in lines]
        report(f"Adding {pairs[0][0].result['runs_simulated']:,} runs", [each for each, _ in pairs])
        print(
            f"  {spread([empty.seconds / each.seconds for each, empty in pairs])} of an empty store's speed"
        )
        report("check", [command(full, "check")])
        with TemporaryDirectory() as other:
            report("export to Parquet", [command(full, "export", f"{other}/runs.parquet")])
            report("merge into an empty workspace", [command(other, "merge", full)])
            report("merge again", [command(other, "merge", full)])
        report("prune", [command(full, "prune", "--yes")])

        for window in (0, 128):
            rates = []
            for seed in range(ROUNDS):
                with TemporaryDirectory() as empty, TemporaryDirectory() as copy:
                    shutil.copy(Path(full, "tracker.duckdb"), copy)
                    rates.append([writer_rate(each, window, seed) for each in (empty, copy)])
            empty_rate, full_rate = map(median, zip(*rates, strict=True))
            print(f"Writer, window {window}: {empty_rate:,.0f} runs/s when empty, {full_rate:,.0f} when full")


def cluster() -> None:
    print(f"Dask: {spread([batch_rate() for _ in range(ROUNDS)])} batches a second")
    for seconds, threads in [(0.001, 200), (1, 1_000), (60, 1_000)]:
        print(f"{threads:,} threads, {seconds} s a run: {busy_share(seconds, threads):.0%} busy", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["store", "cluster"]:
        {"store": full_store, "cluster": cluster}[part]()
