"""fit and invert"""

from typing import TYPE_CHECKING, Any

from tracker.showing.blocks import TABLE_ROWS, Picture, Summary, Table
from tracker.showing.summaries.phrases import cost, if_cut

if TYPE_CHECKING:
    from tracker.api.invert import Inversion
    from tracker.inverting.answers import Answer, Candidate
    from tracker.inverting.fits import Fit

_OPENINGS = {
    "on average": "For {}, on average:",
    "some runs": "Some runs can give {}, but perhaps no parameters do on average. The closest:",
    "unsure": "Unsure: too few runs to tell if {} is in reach. The closest:",
    "out of reach": "Out of reach: nothing in the dataset's ranges was found for {}. The closest:",
}


def fit(result: Fit) -> Summary:
    runs = f"{result.rows:,} {'deterministic' if result.deterministic else 'noisy'} runs"
    yield f"Fitted {result.method} to {runs} of {result.dataset} in {result.seconds:.0f} s."
    if result.figures:
        yield Table(["figure", "value"], [[name, f"{value:.3g}"] for name, value in result.figures.items()])
    yield f"Logged as MLflow run {result.mlflow_run_id}."


def invert(result: Inversion) -> Summary:
    if len(result.results) == 1:
        yield from _one_answer(result.results[0], result.runs_simulated + result.runs_reused)
    else:
        yield from _many_answers(result.results)
    if result.method != "default":
        yield f"The candidates are from {result.method}, and may miss. All else is from the default method."
    if result.runs_simulated or result.runs_reused:
        yield from cost(result)
    if result.picture:
        yield Picture("The demonstration beside the result", result.picture)
    if result.plot:
        yield Picture("The plot", result.plot)


def _one_answer(answer: Answer, runs: int) -> Summary:
    wanted = ", ".join(f"{name} = {value:.6g}" for name, value in answer.target.items())
    yield _OPENINGS[answer.verdict].format(wanted)
    checked = any(each.runs for each in answer.candidates)
    rows = [[str(rank), *_cells(each, checked)] for rank, each in enumerate(answer.candidates, start=1)]
    yield Table(["", *_headings(answer.candidates[0], checked)], rows)
    yield "± is one run's standard deviation, with the doubt in the prediction."
    if answer.candidates[0].spread != answer.candidates[0].standard_error:
        yield "In brackets is that doubt alone." + " A mean of n runs is off by about ± over √n." * checked
    if checked and (others := runs - sum(each.runs for each in answer.candidates)) > 0:
        yield f"Runs spent on points that did worse: {others:,}."
    if answer.unpinned:
        yield f"Not pinned down: {'; '.join(_span(*each) for each in answer.unpinned.items())}."
    best = " ".join(f"{name}={value}" for name, value in answer.candidates[0].parameters.items())
    yield f"The first in full: {best}"


def _many_answers(answers: list[Answer]) -> Summary:
    checked = any(each.candidates[0].runs for each in answers)
    rows = [
        [str(each.name), each.verdict, *_cells(each.candidates[0], checked), " ".join(each.unpinned)]
        for each in answers[:TABLE_ROWS]
    ]
    yield Table(["target", "verdict", *_headings(answers[0].candidates[0], checked), "not pinned"], rows, 2)
    yield from if_cut(len(answers))
    yield f"{sum(each.reachable for each in answers):,} of {len(answers):,} targets seem reachable."
    yield "This is the best candidate for each. --format csv or --json gives them all."


def _headings(candidate: Candidate, checked: bool) -> list[str]:
    simulated = [*(f"simulated {name}" for name in candidate.predicted), "runs"]
    predicted = [
        f"predicted {name}" if name in candidate.parameters else name for name in candidate.predicted
    ]
    return [*candidate.parameters, *predicted, *(simulated if checked else [])]


def _cells(candidate: Candidate, checked: bool) -> list[str]:
    predicted = [
        f"{_number(mean)} ± {_number(candidate.spread[name], 2)}"
        + f" ({_number(candidate.standard_error[name], 2)})" * (candidate.spread != candidate.standard_error)
        for name, mean in candidate.predicted.items()
    ]
    simulated = [
        _number((candidate.simulated or {}).get(name, "failed" * bool(candidate.runs)))
        for name in candidate.predicted
    ]
    return [
        *map(_number, candidate.parameters.values()),
        *predicted,
        *[*simulated, str(candidate.runs or "")] * checked,
    ]


def _number(value: Any, digits: int = 5) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def _span(name: str, values: list[Any]) -> str:
    is_range = len(values) == 2 and all(type(each) in (int, float) for each in values)
    return f"{name} ({(' to ' if is_range else ', ').join(_number(each, 3) for each in values)})"
