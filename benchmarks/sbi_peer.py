"""Our default beside sbi's neural posterior estimation, on the same rows and targets.

Each has one thread. sbi keeps its defaults, and its answer is the densest of 1,000 posterior samples.
Usage: sbi_peer.py [WORKSPACE [MODEL ...]], where a workspace keeps the sweeps for next time.
"""

import contextlib
import io
import sys
import tempfile
import time
import warnings
from pathlib import Path

import torch
from joblib import Parallel, delayed
from sbi.inference import NPE
from sbi.utils import BoxUniform

import tracker
from tracker.cases import SCORING
from tracker.inverting.examples import read_examples
from tracker.inverting.simulator import Simulator
from tracker.learn.fitting import threads
from tracker.learn.inverse.method import Settings
from tracker.learn.inverse.scores import median, output_differences, ratio
from tracker.learn.inverse.solver import Solver
from tracker.running.session import Session
from tracker.studies.demonstration.plan import FULL

SAMPLES = 1_000


def ours(rows, targets):
    return Solver.fitted(rows, Settings()).propose(targets, 5)[:, 0]


def peer(rows, targets):
    torch.manual_seed(0)
    x, y, targets = (torch.tensor(each, dtype=torch.float32) for each in (rows.x, rows.y, targets))
    prior = BoxUniform(torch.zeros(x.shape[1]), torch.ones(x.shape[1]))
    density = NPE(prior, show_progress_bars=False).append_simulations(x, y).train()
    # Straight from the network and in batches, which is quicker than sbi's posterior object.
    answers = []
    with torch.no_grad():
        for part in targets.split(20):
            samples = density.sample((SAMPLES,), part)
            scores = density.log_prob(samples, part).masked_fill(~prior.support.check(samples), -torch.inf)
            answers.append(samples[scores.argmax(dim=0), torch.arange(len(part))])
    return torch.cat(answers).clamp(0, 1).double().numpy()


def compare(model, workspace):
    with Session("bench", workspace, model, workers=1, progress=False) as session, threads(1):
        dataset = tracker.dataset(f"bench_{model}", workspace=workspace)
        training, held = read_examples(session.store, dataset).split(FULL.training_rows)
        targets, fresh = held.y[: FULL.targets], Simulator(session, training, SCORING)
        seconds, differences = [], []
        for method in (ours, peer):
            # sbi prints, warns, and writes logs to the current folder.
            with (
                tempfile.TemporaryDirectory() as folder,
                contextlib.chdir(folder),
                contextlib.redirect_stdout(io.StringIO()),
                warnings.catch_warnings(action="ignore"),
            ):
                began = time.perf_counter()
                x = method(training.rows, targets)
                seconds.append(time.perf_counter() - began)
            runs = 1 if held.deterministic else FULL.judging_runs
            differences.append(output_differences(x, targets, fresh, runs))
    errors, lead = [f"{median(each).value:.2g}" for each in differences], ratio(*differences)
    return (
        f"| {model} | {' | '.join(errors)} | {lead.value:.2g} ({lead.low:.2g}–{lead.high:.2g}) "
        f"| {seconds[0]:.1f} | {seconds[1]:.0f} | {seconds[0] / seconds[1]:.2f} |"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()
        models = sys.argv[2:] or FULL.models
        for model in models:
            tracker.sweep(f"bench_{model}", model=model, points=FULL.points, plot=False, workspace=workspace)
        print("| Model | Ours | sbi | Ratio (95%) | Ours, s | sbi, s | Ratio |\n" + "|---" * 7 + "|")
        for line in Parallel(2, return_as="generator")(delayed(compare)(each, workspace) for each in models):
            print(line, flush=True)
