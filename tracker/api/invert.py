"""`tracker.invert`"""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from tracker import limits
from tracker.api.dataset import Dataset, check_plot, save_figure
from tracker.api.fit import choose_method, open_dataset, refusals
from tracker.inverting.examples import Examples
from tracker.inverting.simulator import Simulator, require_maker
from tracker.inverting.targets import one_target, read_targets
from tracker.learn.inverse.catalogue import DEFAULT
from tracker.locks import is_writable
from tracker.running.runner import Cost
from tracker.running.session import Session
from tracker.running.versions import edits_here
from tracker.showing.blocks import Result
from tracker.showing.summaries import demonstrations as summaries
from tracker.sim.inputs import TrackerError
from tracker.sim.registry import MODELS
from tracker.store.candidates import add_candidates
from tracker.store.database import Store
from tracker.store.datasets import IMPORTED
from tracker.tables.sheets import TableSource
from tracker.workspace import PathLike, Workspace

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from tracker.inverting.answers import Answer
    from tracker.learn.inverse.solver import Solver

log = logging.getLogger("tracker")

_NO_COST = Cost(0, 0, 0, 0, None)


@dataclass(frozen=True)
class Inversion(Cost, Result):
    dataset: str
    method: str
    mlflow_run_id: str  # of the fit
    fixed: Mapping[str, Any]  # the parameters that every run of the dataset shares
    results: list["Answer"]
    plot: str | None = None
    picture: str | None = None  # the demonstration beside a run of the best candidate

    describe = summaries.invert

    def to_table(self) -> "pa.Table":
        """A row for each candidate of each target."""
        from tracker.inverting.listing import candidates_table

        return candidates_table(self.results)

    def to_frame(self) -> "pd.DataFrame":
        """`to_table`, as a DataFrame."""
        return self.to_table().to_pandas()


def invert(
    name: str,
    target: Mapping[str, Any] | float | str | None = None,
    *,
    targets: TableSource | None = None,
    image: PathLike | None = None,
    candidates: int = 5,
    budget: int = 0,
    method: str = DEFAULT,
    parameters: Mapping[str, Any] | None = None,
    plot: PathLike | bool = True,
    out: PathLike | None = None,
    model: Any = None,
    workspace: PathLike | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    timeout: float | None = None,
    retry_failed: bool = False,
    progress: bool = True,
) -> Inversion:
    """Suggest parameters that make a behaviour. The dataset is fitted first if need be.

    Give one of `target={"output": value}`, `targets` (a CSV file or DataFrame) and `image`. `parameters`
    pins some of them. `budget` is simulator runs a target; your own model must then be given as `model`.
    """
    if sum(each is not None for each in (target, targets, image)) != 1:
        raise TrackerError("Give exactly one of --target name=value, --targets FILE.csv and --image FILE.")
    count = limits.whole_number("candidates", candidates, 1, limits.MAX_CANDIDATES)
    method, plot_file = choose_method(method), None if isinstance(plot, bool) else check_plot(plot)
    most = limits.MAX_RUNS_A_TARGET if method == DEFAULT else limits.MAX_PROPOSALS
    budget = limits.whole_number("budget", budget, 0, most)
    if out is not None:
        check_plot(out)
        if image is None:
            raise TrackerError("--out is for the picture that --image makes. For the plot, use --plot.")
    found, examples = open_dataset(name, workspace)
    pins, shown = examples.pins(parameters or {}), None
    if image is not None:
        from tracker.inverting.demonstration import Demonstration

        wanted = (shown := Demonstration.read(image, examples, pins)).targets
    elif targets is not None:
        wanted = read_targets(targets, found.outputs, found.inputs)
    else:
        wanted = one_target(cast("Mapping[str, Any]", target), found.outputs)
    limits.check_size(len(wanted.names), max(budget, 1), start_width=1, noun="targets")

    with ExitStack() as stack, refusals():
        simulator, store = None, Store(Workspace(workspace).store)
        if budget or shown or model is not None:
            running: dict[str, Any] = {
                "workers": workers,
                "scheduler": scheduler,
                "timeout": timeout,
                "retry_failed": retry_failed,
            }
            session = Session(
                "invert", workspace, _maker(found, model), seed=seed, progress=progress, **running
            )
            simulator = Simulator(stack.enter_context(session), examples)
            require_maker(session, examples)
        elif edits := edits_here(store, found.model, found.version):
            log.warning(
                f"{found.name} was swept before an edit to {' and '.join(edits)}, so this answer is for the "
                "model as it was. For the edited one, sweep again."
            )

        from tracker.inverting.answers import Question, answer

        solver, proposer, run_id = _fits(found, examples, method, progress)
        question = Question(wanted, pins, count, budget)
        results = answer(examples, solver, proposer, question, simulator if budget else None, progress)
        picture = None
        if shown and simulator:
            picture = save_figure(found, shown.beside(results[0], simulator), out, "-demonstration")
    cost = simulator.session.runner.cost() if simulator else _NO_COST
    about: dict[str, Any] = {"dataset": found.name, "method": method, "mlflow_run_id": run_id, **asdict(cost)}
    result = Inversion(**about, fixed=examples.fixed, results=results, picture=picture)
    if may_write := is_writable(store.path):
        with store.writing() as transaction:
            add_candidates(transaction, found.id, method, pins, results)
    if not (plot and (plot_file or may_write)):
        return result

    from tracker.inverting.figure import candidates_figure

    return replace(
        result, plot=save_figure(found, candidates_figure(examples, results), plot_file, "-candidates")
    )


def _maker(found: Dataset, model: Any) -> Any:
    """A workspace never causes code to be loaded, so only a built-in model is found by its name."""
    if found.model == IMPORTED:
        raise TrackerError(
            f"{found.name} was imported, so it has no simulator. Leave out --budget and --model."
        )
    if model is None and found.model not in MODELS:
        raise TrackerError(f"A budget needs the model that made {found.name}. Add: --model {found.model}")
    return found.model if model is None else model


def _fits(found: Dataset, examples: Examples, method: str, progress: bool) -> tuple["Solver", Any, str]:
    """The default method, the chosen one, and the latter's MLflow run."""
    from tracker.inverting.fits import fitted
    from tracker.tracking.backend import Backend

    backend = Backend(Workspace(found.workspace))
    chosen = fitted(backend, examples, method, progress)
    ours = chosen if method == DEFAULT else fitted(backend, examples, DEFAULT, progress)
    return cast("Solver", ours.method), chosen.method, chosen.mlflow_run_id
