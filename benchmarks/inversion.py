"""`fit` and `invert` as a user runs them: their times, a function of 20 parameters, and JPEGs of flocks.

Usage: inversion.py [WORKSPACE], where a workspace keeps the sweeps for next time.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import command
from PIL import Image
from twenty import RANGES, twenty

import tracker
from tracker.sim.registry import MODELS

ROWS, TARGETS, FLOCKS = 9_000, 1_000, 50
TWENTY = f"{Path(__file__).with_name('twenty.py')}:twenty"


def sweep(name, model, points, **options):
    made = tracker.sweep(
        name, model=model, points=points, plot=False, progress=False, workspace=workspace, **options
    )
    return made.to_frame()[made.outputs]


def exact(name, model, function, rows=ROWS, **options):
    """For a model with no noise, whose answers `function` can judge."""
    runs = sweep(name, model, rows, **options)
    targets = sweep(f"{name}_targets", model, TARGETS, seed=1, **options)
    targets.to_csv(scratch / "targets.csv", index=False)
    print(f"{name}: fit on {rows:,} rows in {command(workspace, 'fit', name).seconds:.1f} s")
    for budget in (0, 1):
        seconds, _, answers = command(
            workspace,
            "invert",
            name,
            "--targets",
            scratch / "targets.csv",
            "--budget",
            budget,
            "--model",
            model,
        )
        found = pd.DataFrame([function(each["candidates"][0]["parameters"]) for each in answers["results"]])
        differences = np.linalg.norm(
            (found.to_numpy() - targets.to_numpy()) / np.ptp(runs.to_numpy(), axis=0), axis=1
        )
        middle, high = np.quantile(differences, [0.5, 0.95])
        print(f"  budget {budget}: {seconds:.1f} s, median {middle:.1e}, p95 {high:.1e}")


def run(name, parameters, seed=0):
    return np.array(MODELS[name].simulate(MODELS[name].resolve(parameters), seed)[1])


def flocks():
    """Each picture is one frame at 0.3 to 3 times its size, and is judged against the run that it is from."""
    span, rng = np.ptp(sweep("flocks", "flocking", ROWS).to_numpy(), axis=0), np.random.default_rng(2)
    model, floor, differences = MODELS["flocking"], [], []
    for _ in range(FLOCKS):
        truth = model.resolve({name: rng.uniform(*bounds) for name, bounds in model.ranges.items()})
        shown, fresh, *others = rng.integers(2**62, size=12).tolist()
        side = round(497 * 0.3 * 10 ** rng.random())
        picture = Image.fromarray(model.pictures(truth, shown)[-1]).resize((side, side))
        picture.save(scratch / "flock.jpg", quality=int(rng.integers(60, 95)))
        [answer] = tracker.invert(
            "flocks", image=scratch / "flock.jpg", plot=False, workspace=workspace
        ).results
        target = run("flocking", truth, shown)
        floor += [np.linalg.norm((run("flocking", truth, seed) - target) / span) for seed in others]
        differences.append(
            np.linalg.norm((run("flocking", answer.candidates[0].parameters, fresh) - target) / span)
        )
    limit = np.quantile(floor, 0.9)
    print(f"JPEGs: {np.sum(differences <= limit)} of {FLOCKS} within {limit:.2f}, 90% of the floor")
    done = command(workspace, "invert", "flocks", "--image", scratch / "flock.jpg")
    print(f"  one command: {done.seconds:.1f} s")


with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    workspace = Path(sys.argv[1]) if sys.argv[1:] else scratch / "workspace"
    exact("sine", "sine", lambda point: run("sine", point))
    exact("arm", "arm", lambda point: run("arm", point))
    exact("arm_large", "arm", lambda point: run("arm", point), rows=10 * ROWS)
    exact("twenty", TWENTY, lambda point: twenty(**point), vary=RANGES)
    exact("twenty_large", TWENTY, lambda point: twenty(**point), rows=10 * ROWS, vary=RANGES)
    flocks()
