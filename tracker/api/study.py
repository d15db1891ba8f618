"""`tracker.study`"""

from typing import TYPE_CHECKING, Any, Unpack

from tracker import limits
from tracker.files import check_target
from tracker.running.session import Options, Session, StateSession
from tracker.sim.inputs import TrackerError, choose
from tracker.workspace import PathLike

if TYPE_CHECKING:
    from pathlib import Path

    from tracker.studies.demonstration.run import DemonstrationStudy
    from tracker.studies.sampling.run import SamplingStudy

STUDIES = ("sampling", "demonstration")


def study(
    name: str,
    *,
    quick: bool = False,
    learner_seed: int = 0,
    out: PathLike | None = None,
    **options: Unpack[Options],
) -> "SamplingStudy | DemonstrationStudy":
    """Run a paper's whole experiment, log it to MLflow as one group, and write an HTML report.

    Run again, it reuses every simulation. The sampling study also does only the trainings that are missing.
    """
    name = choose("study", name, STUDIES)
    learner_seed = limits.whole_number("learner_seed", learner_seed, 0, limits.MAX_SEED - 3)
    target = None if out is None else check_target(out, ".html")
    if name == "demonstration":
        return _demonstration(quick, learner_seed, target, options)
    with StateSession("study", **options) as session:
        if not session.model.built_in:
            raise TrackerError(
                "The study repeats a paper on hub_swarm. For your own model, use `tracker train`."
            )

        from tracker.studies.sampling.run import run_study

        return run_study(session, quick, learner_seed, target)


def _demonstration(quick: bool, seed: int, target: "Path | None", options: Options) -> "DemonstrationStudy":
    changed = any(options.get(each) for each in ("config", "parameters", "steps", "slow_threshold"))
    if changed or options.get("model", "hub_swarm") != "hub_swarm":
        raise TrackerError(
            "The demonstration study runs every built-in model as the paper has it. "
            "For another model or setting, use `tracker sweep` and `tracker invert`."
        )
    from tracker.api.sweep import sweep
    from tracker.studies.demonstration.plan import FULL, QUICK
    from tracker.studies.demonstration.run import run_study

    def swept(name: str, model: str, points: int) -> Any:
        chosen: Options = {**options, "model": model}
        return sweep(name, points=points, plot=False, **chosen)

    with Session("study", **options) as session:
        return run_study(session, QUICK if quick else FULL, seed, swept, target)
