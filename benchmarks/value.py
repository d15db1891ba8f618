"""The value learner on the test sets, through the installed command, and the speed of `predict`.

Usage: python benchmarks/value.py [PART ...], where a part is a key of TRAININGS. Default: all.
"""

import sys
import time
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import command

import tracker

TRAININGS = {
    "combined3": "--blend combined3",
    "adaptive": "--blend adaptive",
    "large": "--blend adaptive --budget 300M",
    "trajectory": "--blend trajectory",
    "worlds": "--vary agents=5:50 --vary site_distance=100:200 --vary site_qualities=0.1:1",
}
SEEDS = range(3)
COPIES = 200  # of the 500 `random` test starts


def train(name, workspace):
    """The first seed finds the workspace empty, so its time includes labelling the test sets."""
    words = ["train", "--arch", "value", *TRAININGS[name].split()]
    seconds, memory, results = zip(
        *(command(workspace, *words, f"--learner-seed={each}") for each in SEEDS), strict=True
    )
    print(f"{name}: {results[0]['training_steps']:,} steps, {seconds[0]:.0f} s, {max(memory):.1f} GB")
    print("  mean F1 by seed:", *(f"{fmean(each['f1_precise'].values()):.4f}" for each in results))
    for group in ("f1_precise", "calibration_error", "unfamiliar", "unseen_worlds"):
        if first := results[0][group]:
            print(
                f"  {group}:", {key: round(fmean(each[group][key] for each in results), 4) for key in first}
            )
    sys.stdout.flush()


def time_predictions(workspace):
    starts = tracker.sql(
        "SELECT position AS start, unnest(agents, recursive := true) FROM starts "
        "WHERE condition = 'random' AND split = 'test'",
        workspace=workspace,
    )
    frame = pd.concat([starts] * COPIES, ignore_index=True)
    frame["start"] = np.arange(len(frame)) // 10
    file, count = Path(workspace, "starts.csv"), len(frame) // 10
    frame.round(2).to_csv(file, index=False)
    tracker.predict(starts, workspace=workspace)  # loads the libraries
    for name, source in {"DataFrame": frame, "file": file}.items():
        rates = []
        for _ in range(5):
            began = time.perf_counter()
            tracker.predict(source, workspace=workspace).to_frame()
            rates.append(count / (time.perf_counter() - began))
        print(f"predict, {name}: {median(rates):,.0f} starts a second ({min(rates):,.0f}–{max(rates):,.0f})")
    print(f"predict, command: {command(workspace, 'predict', file).seconds:.1f} s for {count:,} starts")


if __name__ == "__main__":
    for part in sys.argv[1:] or TRAININGS:
        with TemporaryDirectory() as folder:
            train(part, folder)
            if part == "adaptive":
                time_predictions(folder)
