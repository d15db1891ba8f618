"""`tracker sweep` as a whole command in an empty workspace: each built-in model, and users' functions."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from joblib import cpu_count
from measure import TRACKER, program

from tracker.sim.registry import MODELS

BUSY_SECONDS = 0.05
FUNCTIONS = f"""
import time

def trivial(rng, x=0.5):
    return {{"y": x + rng.random()}}

def busy(rng, x=0.5):
    end = time.process_time() + {BUSY_SECONDS}
    while time.process_time() < end:
        sum(range(1000))
    return {{"y": x + rng.random()}}
"""


def seconds(model: str, points: int, *options: str) -> float:
    with TemporaryDirectory() as folder:
        Path(folder, "functions.py").write_text(FUNCTIONS)
        line = ["sweep", "bench", f"--model={model}", f"--points={points}", "--workspace=runs", *options]
        return program(TRACKER, *line, folder=folder).seconds


def main() -> None:
    for name in MODELS:
        seconds(name, 2)  # compiles
        print(f"{name}: 10,000 runs in {seconds(name, 10_000):.1f} s", flush=True)
    for points in (10_000, 100_000, 1_000_000):
        taken = median(seconds("functions.py:trivial", points, "--vary=x=0:1") for _ in range(3))
        print(f"A trivial function: {points:,} runs in {taken:.1f} s, {points / taken:,.0f} a second")
    for points in (400, 2_000):
        share = points * BUSY_SECONDS / cpu_count() / seconds("functions.py:busy", points, "--vary=x=0:1")
        print(
            f"A function of {BUSY_SECONDS * 1000:.0f} ms: {points:,} runs fill {share:.0%} of the cores' time"
        )


if __name__ == "__main__":
    main()
