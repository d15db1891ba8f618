"""A sweep of a plain function beside joblib's cache around it, as whole programs in an empty folder.

joblib runs both with and without a pool of processes, and the faster counts. Neither side draws a plot.
"""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measure import TRACKER, figure, header, program, row, spread

ROUNDS = 3
MODEL = """
import numpy as np

def run(seed, x=0.5, work=0):
    sum(range(work))
    return {"y": x + np.random.default_rng(seed).random()}
"""
PEER = """
import sys
import numpy as np
from joblib import Memory, Parallel, delayed
from model import run

points, work, processes = map(int, sys.argv[1:])
cached = Memory(f"cache-{processes}", verbose=0).cache(run)
xs = np.random.default_rng(0).random(points).tolist()
found = Parallel(processes)(delayed(cached)(seed, x, work) for seed, x in enumerate(xs))
print(np.mean([each["y"] for each in found]))
"""
SIZES = {"100 short runs": (100, 0), "20,000 short runs": (20_000, 0), "1,000 long runs": (1_000, 1_000_000)}


def one_round(points: int, work: int) -> list[tuple[float, float]]:
    """Our seconds and joblib's: the first time, and with every run stored."""
    ours = [TRACKER, "sweep", "d", "--model=model.py:run", "--vary=x=0:1", "--no-plot", "--workspace=runs"]
    with TemporaryDirectory() as folder:
        Path(folder, "model.py").write_text(MODEL)
        return [
            (
                program(*ours, f"--points={points}", f"--set=work={work}", folder=folder).seconds,
                min(
                    program(sys.executable, "-c", PEER, points, work, each, folder=folder).seconds
                    for each in (1, -1)
                ),
            )
            for _ in range(2)
        ]


def main() -> None:
    header("Seconds", "First time: ours", "joblib", "Ratio", "All reused: ours", "joblib", "Ratio")
    for title, size in SIZES.items():
        cells = []
        for pairs in zip(*(one_round(*size) for _ in range(ROUNDS)), strict=True):
            cells += [figure(median(each)) for each in zip(*pairs, strict=True)]
            cells.append(spread([theirs / ours for ours, theirs in pairs]))
        row(title, *cells)


if __name__ == "__main__":
    main()
