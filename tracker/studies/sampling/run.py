"""Runs the trainings that the study still lacks, a process to a core, and writes its report."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from tracker.cases import identify
from tracker.limits import DEFAULT_WINDOW
from tracker.running.runner import Cost
from tracker.running.session import Options, StateSession
from tracker.sampling.conditions import slow_threshold
from tracker.sampling.datasets import Dataset
from tracker.sampling.graphs import materialise
from tracker.showing.blocks import Result
from tracker.showing.progress import progress_bar
from tracker.showing.summaries import learning as summaries
from tracker.studies.jobs import run_jobs
from tracker.studies.pages import publish, report_path
from tracker.studies.sampling.findings import Findings
from tracker.studies.sampling.hypotheses import judge
from tracker.studies.sampling.paper import BLENDS
from tracker.studies.sampling.plan import FULL, LEARNERS, PAPER, QUICK, TREES, Cell, Plan, make_plan
from tracker.studies.sampling.report import write_report
from tracker.tracking.backend import Backend
from tracker.tracking.groups import Group, grouping
from tracker.training.adaptive import training_set
from tracker.training.exam import Exam
from tracker.training.run import train_and_log

# A training's rough cost in runs of the paper's preset, whose own cost follows its runs.
_EFFORT, _TREE_EFFORT = 8000, 1000


@dataclass(frozen=True)
class SamplingStudy(Cost, Result):
    report: str
    mlflow_run_id: str  # the parent of its trainings
    trainings_run: int
    trainings_reused: int
    f1: dict[str, dict[str, float]]  # mean against precise labels, by blend and learner
    hypotheses: dict[int, str]  # the verdicts with the paper's preset

    describe = summaries.sampling_study


@dataclass(frozen=True)
class _Job:
    cell: Cell
    tags: Mapping[int, Mapping[str, str]]  # by seed
    dataset: Dataset
    exam: Exam
    options: Options

    @property
    def effort(self) -> int:
        return len(self.tags) * {PAPER: self.dataset.total_runs, TREES: _TREE_EFFORT}.get(
            str(self.cell.learner), _EFFORT
        )

    def __call__(self) -> None:
        with StateSession("study", **self.options) as session:
            session.window = self.cell.window
            lesson = self.cell.learner.lesson(session, self.dataset, self.exam)
            for seed, tags in self.tags.items():
                train_and_log(lesson, self.cell.learner, seed, tags)


def run_study(session: StateSession, quick: bool, first_seed: int, target: Path | None) -> SamplingStudy:
    plan, backend = make_plan(session, QUICK if quick else FULL, first_seed), Backend(session.workspace)
    backend.check()
    session.window = DEFAULT_WINDOW
    key = identify(session.world.id, session.seed, slow_threshold(session), quick, first_seed)
    name = "sampling" + ("-quick" if quick else "")
    path = target or report_path(session.workspace, name, key)

    with grouping(backend, session.model.name, f"{name} study", str(key)) as group:
        exam = Exam(session, plan.tests, precise=True)
        jobs = _prepare(session, plan, group, exam)
        run_jobs(jobs, session, "Training")
        findings = Findings(session, plan, group, exam)
        verdicts = judge(findings)
        publish(write_report(findings, verdicts, quick), path, group)

    trained = sum(len(job.tags) for job in jobs)
    return SamplingStudy(
        **asdict(session.runner.cost()),
        report=str(path),
        mlflow_run_id=group.run_id,
        trainings_run=trained,
        trainings_reused=len(plan.cells) * len(plan.seeds) - trained,
        f1={blend: {each: findings.scores(blend, each).mean for each in LEARNERS} for blend in BLENDS},
        hypotheses={each.number: each.verdicts[0].word for each in verdicts},
    )


def _prepare(session: StateSession, plan: Plan, group: Group, exam: Exam) -> list[_Job]:
    """Simulates all that the missing trainings need, with every core, before they start."""
    done, exams, jobs = group.members(), {DEFAULT_WINDOW: exam}, []
    with progress_bar("Preparing", len(plan.cells), "datasets", session.progress) as bar:
        for cell in plan.cells:
            if tags := {
                seed: group.tags(cell.key(seed)) for seed in plan.seeds if cell.key(seed) not in done
            }:
                session.window = cell.window
                dataset, tests = training_set(session, cell.request, with_origin=True), exam
                if cell.learner.arch == "gat":
                    if cell.window not in exams:
                        exams[cell.window] = exam.with_window(session)
                    tests = exams[cell.window]
                    tests.graphs(session)
                    materialise(session, dataset)
                # The paper's preset is slow enough for each seed to be a job. The others share their set-up.
                shares = [{seed: tags[seed]} for seed in tags] if str(cell.learner) == PAPER else [tags]
                jobs += [_Job(cell, share, dataset, tests, _options(session)) for share in shares]
            bar.update()
    session.window = DEFAULT_WINDOW
    return jobs


def _options(session: StateSession) -> Options:
    """For the same session in a process of its own."""
    return {
        "workspace": session.workspace.folder,
        "model": session.model.name,
        "parameters": session.world.parameters,
        "seed": session.seed,
        "slow_threshold": session.slow_threshold,
        "workers": 1,
        "progress": False,
    }
