"""train, predict, study and compare"""

from itertools import groupby
from statistics import fmean
from typing import TYPE_CHECKING

from tracker.showing.blocks import TABLE_ROWS, Summary, Table
from tracker.showing.summaries.phrases import cost, if_cut

if TYPE_CHECKING:
    from tracker.api.compare import Comparison
    from tracker.api.predict import Prediction
    from tracker.studies.demonstration.run import DemonstrationStudy
    from tracker.studies.sampling.run import SamplingStudy
    from tracker.training.run import Training

# So that the comparison fits a terminal.
_SHORT_NAMES = {"trajectory": "traj.", "informed_random": "inform.", "near_extremes": "extr."}


def train(result: Training) -> Summary:
    columns = {"F1, sampled labels": (result.f1, result.f1_intervals)}
    if result.f1_precise and result.f1_precise_intervals:
        columns["F1, precise labels"] = result.f1_precise, result.f1_precise_intervals
    rows = [
        [test, *(_ranged(f1.get(test, fmean(f1.values())), bounds[test]) for f1, bounds in columns.values())]
        for test in result.f1_intervals
    ]
    yield Table(["test set", *columns], rows)
    if dropped := [f"{count:,} from {name}" for name, count in result.starts_dropped.items() if count]:
        yield f"Starts left out for a failed run: {', '.join(dropped)}. The scores cover only the rest."
    if errors := result.calibration_error:
        yield f"Calibration error: p_slow {errors['p_slow']:.3f}, p_success {errors['p_success']:.3f}."
    if worlds := result.unseen_worlds:
        yield f"Of {worlds['drawn']} unseen worlds, {worlds['scored']} time out in under 5% of runs."
        if worlds["scored"]:
            yield f"Their mean times are off by a median of {worlds['median_error']:.1%}."
    effort = f"{result.training_epochs} epochs in {result.training_seconds:.0f} s"
    yield f"Trained {result.name} for {effort}{' on the GPU' * (result.device != 'cpu')}."
    yield f"Its data is {result.training_runs:,} runs, of {result.training_steps:,} steps in all."
    if result.scoring_runs:
        yield f"The precise labels rest on {result.scoring_runs:,} other runs, which --no-precise skips."
    yield from cost(result)
    yield f"Logged as MLflow run {result.mlflow_run_id}."


def predict(result: Prediction) -> Summary:
    columns = {name: values[:TABLE_ROWS] for name, values in result.columns.items()}
    styles = {"mean_time": ".1f", "slow_threshold": ".0f", "p_slow": ".3f", "p_success": ".3f"}
    cells = [
        map(str, columns["start"]),
        *([format(each, style) for each in columns[name]] for name, style in styles.items()),
        ["yes" if each else "no" for each in columns["unfamiliar"]],
    ]
    header = ["start", "mean time", "slow above", "p_slow", "p_success", "unfamiliar"]
    yield Table(header, list(zip(*cells, strict=True)))
    yield from if_cut(len(result.columns["start"]))
    if flagged := result.columns["unfamiliar"].sum():
        yield f"{flagged:,} unlike the training data: check with `tracker simulate`."
    yield f"Predicted by MLflow run {result.mlflow_run_id}."


def sampling_study(result: SamplingStudy) -> Summary:
    learners = list(next(iter(result.f1.values())))
    rows = [[blend, *(f"{row[each]:.3f}" for each in learners)] for blend, row in result.f1.items()]
    yield Table(["mean F1", *learners], rows)
    yield from (f"Hypothesis {number}: {verdict}." for number, verdict in result.hypotheses.items())
    yield f"Ran {result.trainings_run} trainings and reused {result.trainings_reused}."
    yield from cost(result)
    yield f"The report is {result.report}"


def demonstration_study(result: DemonstrationStudy) -> Summary:
    methods = ["default", "nearest", "amf+", "rm_fm", "random"]
    yield "Median Output Difference, with no simulator run:"
    rows = [
        [model, f"{result.noise_floor[model]:.2g}", *(f"{row[each][0]:.2g}" for each in methods)]
        for model, row in result.output_difference.items()
    ]
    yield Table(["model", "noise floor", *methods], rows)
    yield from cost(result)
    yield f"The report is {result.report}"


def compare(result: Comparison) -> Summary:
    if not result.runs:
        yield "Nothing has been trained yet. Run `tracker train --blend combined3`."
    for tested_on, group in groupby(result.runs, lambda run: run.tested_on):
        runs = list(group)
        yield f"F1 on {tested_on}:"
        yield Table(
            ["trained on", "steps", *(_SHORT_NAMES.get(test, test) for test in runs[0].f1), "mean (95%)"],
            [
                [
                    run.name,
                    f"{run.training_steps / 1e6:.1f}M",
                    *(f"{f1:.3f}" for f1 in (run.f1_precise or run.f1).values()),
                    _ranged(run.mean_f1, run.mean_f1_interval),
                ]
                for run in runs
            ],
        )


def _ranged(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.3f} ({interval[0]:.3f}–{interval[1]:.3f})"
