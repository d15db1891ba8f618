"""Sweeps each model, gives each core a part of the study, and writes the report."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracker.cases import identify
from tracker.inverting.examples import read_examples
from tracker.learn.fitting import threads
from tracker.learn.inverse.method import Settings
from tracker.running.runner import Cost
from tracker.running.session import Session
from tracker.showing.blocks import Result
from tracker.showing.summaries import learning as summaries
from tracker.store.datasets import StoredDataset
from tracker.studies.demonstration.bench import Bench
from tracker.studies.demonstration.close_look import look_closely
from tracker.studies.demonstration.contest import hold_contest
from tracker.studies.demonstration.folds import cross_validate
from tracker.studies.demonstration.plan import CLOSE_LOOK, Plan
from tracker.studies.demonstration.report import write_report
from tracker.studies.jobs import run_jobs
from tracker.studies.pages import publish, report_path
from tracker.tracking.backend import Backend
from tracker.tracking.groups import grouping

# Rough costs, for the order of the jobs and the time left.
_CONTEST_EFFORT = {"flocking": 30, "eum": 15, CLOSE_LOOK: 20, "hub_swarm": 18, "aids": 5}
_FOLDS_EFFORT = {CLOSE_LOOK: 4, "arm": 2}
_CLOSE_LOOK_EFFORT = 19


@dataclass(frozen=True)
class DemonstrationStudy(Cost, Result):
    report: str
    mlflow_run_id: str  # the parent of its fits
    noise_floor: dict[str, float]  # by model
    output_difference: dict[str, dict[str, dict[int, float]]]  # medians, by model, method and budget

    describe = summaries.demonstration_study


@dataclass(frozen=True)
class _Job:
    work: Callable[[Bench], Any]
    effort: int
    dataset: StoredDataset
    plan: Plan
    settings: Settings
    tags: Mapping[str, str]
    workspace: Path
    seed: int

    def __call__(self) -> tuple[Any, dict[str, int]]:
        model = self.dataset.model
        with (
            Session("study", self.workspace, model, seed=self.seed, workers=1, progress=False) as session,
            threads(1),
        ):
            training, held = read_examples(session.store, self.dataset).split(self.plan.training_rows)
            found = self.work(Bench(session, self.plan, self.settings, self.tags, training, held))
        return found, session.runner.cost().counts


def run_study(
    session: Session,
    plan: Plan,
    learner_seed: int,
    sweep: Callable[[str, str, int], Any],
    target: Path | None,
) -> DemonstrationStudy:
    backend, key = Backend(session.workspace), identify(plan.name, session.seed, learner_seed)
    backend.check()
    path = target or report_path(session.workspace, plan.name, key)
    sweeps = {model: sweep(f"{plan.name}_study_{model}", model, plan.points) for model in plan.models}
    parts: list[tuple[Callable[[Bench], Any], str, int]] = [
        *((hold_contest, model, _CONTEST_EFFORT.get(model, 3)) for model in plan.models),
        *((cross_validate, model, _FOLDS_EFFORT.get(model, 1)) for model in plan.models),
        (look_closely, CLOSE_LOOK, _CLOSE_LOOK_EFFORT),
    ]
    with grouping(backend, "demonstration", f"{plan.name} study", str(key)) as group:
        common = (
            plan,
            Settings(learner_seed, plan.epochs),
            group.tags("fit"),
            session.workspace.folder,
            session.seed,
        )
        jobs = [_Job(work, effort, sweeps[model], *common) for work, model, effort in parts]
        found, costs = zip(*run_jobs(jobs, session, "Studying"), strict=True)
        contests, tables = dict(zip(plan.models, found, strict=False)), found[len(plan.models) : -1]
        medians = {
            model: {
                method: {budget: float(np.median(each)) for budget, each in by_budget.items()}
                for method, by_budget in contest.differences.items()
            }
            for model, contest in contests.items()
        }
        group.metrics({f"output_difference/{model}": each["default"][0] for model, each in medians.items()})
        publish(write_report(plan, session.seed, learner_seed, contests, tables, found[-1]), path, group)

    counts = Counter[str]()
    for each in (*costs, *(made.counts for made in sweeps.values())):
        counts.update(each)
    return DemonstrationStudy(
        **counts,
        runs_failed=0,
        commonest_failure=None,
        report=str(path),
        mlflow_run_id=group.run_id,
        noise_floor={model: float(np.median(contest.floor)) for model, contest in contests.items()},
        output_difference=medians,
    )
